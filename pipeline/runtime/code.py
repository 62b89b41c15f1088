"""Which revision of simmt's code is running. `revisions.yaml` explains the terms."""

import ast
import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

import simmt
from simmt.common.atomic import atomic_folder
from simmt.pipeline.runtime.watch import edited_error, files_in

# A digest of what a source file does, which is the same under every version of Python.
#
# Comments, docstrings, annotations, the wording of errors and notices, and progress bars are left
# out. The tree is spelt out here because `ast.dump` and `ast.unparse` differ between versions.

IGNORED_FIELDS = ("annotation", "returns", "ctx", "kind", "msg")
MESSAGE_VARIABLES = ("remedy", "REMEDY", "what")
NO_CODE = object()


def source_digest(file: Path, with_messages: bool = False) -> str:
    content = file.read_bytes()
    if file.suffix == ".py" and not with_messages:
        content = ascii(_outline(ast.parse(content, file))).encode()
    return hashlib.sha256(content).hexdigest()


def _outline(node: object) -> object:
    match node:
        case list():
            return [outline for each in node if (outline := _outline(each)) is not NO_CODE]
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("notice") | ast.Attribute(attr="warn"))):
            return NO_CODE
        case ast.Assign([ast.Name(name)]) if name in MESSAGE_VARIABLES:
            return NO_CODE
        case ast.Raise(ast.Call(error)):
            return ["raise", _outline(error)]
        case ast.Call(ast.Name("progress"), [items, *_]):
            return _outline(items)
        case ast.JoinedStr(values):  # some versions of Python put empty strings between the parts
            parts = [each for each in values if getattr(each, "value", None) != ""]
            return ["f-string", _outline(parts)]
        case ast.Constant(value):
            return ["constant", value]
        case ast.AST():
            fields = [(k, _outline(v)) for k, v in ast.iter_fields(node) if k not in IGNORED_FIELDS]
            # A field that a newer Python adds is empty in code that an older one can run.
            return [type(node).__name__, *(each for each in fields if each[1] not in (None, []))]
    return node


PACKAGE = Path(simmt.__file__).parent
SOURCE_SUFFIXES = (".py", ".txt", ".yaml", ".js", ".css", ".jinja")
REVISIONS_FILE = Path(__file__).with_name("revisions.yaml")
# A note that never changes. A stage that runs no code of ours depends on it, so that its command
# reaches the shell only after the stage `code` has checked the names in params.yaml.
CHECKED = "checked"

_digest_of = cache(source_digest)


@dataclass(frozen=True)
class Code:
    """The source files behind one computation, or behind one part of the pipeline."""

    name: str
    sources: list[str]
    without: list[str] = field(default_factory=list)
    revision: int | None = None
    digest: str = ""
    released_keys: list[str] = field(default_factory=list)

    def files(self) -> list[Path]:
        found, left_out = (
            {file for place in places for file in files_in(PACKAGE / place)}
            for places in (self.sources, self.without)
        )
        return sorted(filter(_is_source, found - left_out))

    def current_digest(self) -> str:
        digests = [_digest_of(file, with_messages=self.revision is None) for file in self.files()]
        return hashlib.sha256("".join(digests).encode()).hexdigest()[:32]

    def identity(self) -> str:
        """The name of its revision, or the digest of code that nobody has declared."""
        current = self.current_digest()
        return f"{self.name}-{self.revision}" if current == self.digest else current


def _is_source(file: Path) -> bool:
    """What editors and notebooks leave beside the code is not."""
    is_hidden = any(part.startswith(".") for part in file.relative_to(PACKAGE).parts)
    return file.suffix in SOURCE_SUFFIXES and not is_hidden and file.is_file()


@cache
def code_units(kind: str) -> dict[str, Code]:
    """`kind` is "computations" or "parts"."""
    entries = YAML(typ="safe").load(REVISIONS_FILE)[kind]
    return {name: Code(name, **entry) for name, entry in entries.items()}


@cache
def code_keys(computation: str) -> list[str]:
    """What may stand for this code in a key of the work cache. New work is kept under the first."""
    code = code_units("computations")[computation]
    is_declared = code.current_digest() == code.digest
    check_unedited(code.files())
    return code.released_keys if is_declared and code.released_keys else [code.identity()]


def write_notes(folder: Path) -> None:
    """One small file for each part, which DVC watches in place of the source files."""
    with atomic_folder(folder) as partial:
        (partial / CHECKED).write_text(f"{CHECKED}-1\n")
        for name, code in code_units("parts").items():
            (partial / name).write_text(f"{code.identity()}\n")


def check_unedited(files: Iterable[Path]) -> None:
    """A file that was saved after this process began may not be the code that it runs."""
    now = time.time()  # a time beyond this is a file server's clock, not an edit
    if edited := [str(file) for file in files if simmt.IMPORTED_AT < file.stat().st_mtime <= now]:
        raise edited_error(edited)
