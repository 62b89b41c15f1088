"""Which revision of simmt's code is running. `revisions.yaml` explains the terms."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import simmt
from simmt.common.atomic import write_text
from simmt.pipeline.runtime.sources import PACKAGE, digest_of, files_reached
from simmt.pipeline.runtime.watch import edited_error

REVISIONS_FILE = Path(__file__).with_name("revisions.yaml")
# A version file that never changes. A stage that runs no code of ours depends on it, so that its
# command reaches the shell only after the stage `code` has checked the names in params.yaml.
CHECKED = "checked"


@dataclass(frozen=True)
class Code:
    """The source files behind one computation, or behind one part of the pipeline."""

    name: str
    left_out: tuple[str, ...]
    roots: list[str]
    revision: int | None = None
    digest: str = ""
    released_keys: list[str] = field(default_factory=list)

    @cached_property
    def sources(self) -> list[str]:
        return files_reached(self.roots, lambda file: file.startswith(self.left_out))

    def files(self) -> list[Path]:
        return [PACKAGE / file for file in self.sources]

    def current_digest(self) -> str:
        digests = [digest_of(file, with_messages=self.revision is None) for file in self.sources]
        return hashlib.sha256("".join(digests).encode()).hexdigest()[:32]

    def identity(self) -> str:
        """The name of its revision, or the digest of code that nobody has declared."""
        current = self.current_digest()
        return f"{self.name}-{self.revision}" if current == self.digest else current


@cache
def code_units(kind: str) -> dict[str, Code]:
    """`kind` is "computations" or "parts"."""
    revisions = _revisions()
    around = revisions["around_computations"] if kind == "computations" else []
    left_out = (*revisions["plumbing"], *around)
    return {name: Code(name, left_out, **entry) for name, entry in revisions[kind].items()}


@cache
def _revisions() -> Any:
    return YAML(typ="safe").load(REVISIONS_FILE)


@cache
def code_keys(computation: str) -> list[str]:
    """What may stand for this code in a key of the work cache. New work is kept under the first."""
    code = code_units("computations")[computation]
    is_declared = code.current_digest() == code.digest
    check_unedited(code.files())
    return code.released_keys if is_declared and code.released_keys else [code.identity()]


def notes() -> dict[str, str]:
    """One version file for each part, which DVC watches in place of the source files."""
    parts = code_units("parts").items()
    return {CHECKED: f"{CHECKED}-1\n"} | {name: f"{code.identity()}\n" for name, code in parts}


def write_notes(folder: Path) -> None:
    for name, text in notes().items():
        write_text(folder / name, text)


def check_unedited(files: Iterable[Path]) -> None:
    """A file that was saved after this process began may not be the code that it runs."""
    now = time.time()  # a time beyond this is a file server's clock, not an edit
    if edited := [str(file) for file in files if simmt.IMPORTED_AT < file.stat().st_mtime <= now]:
        raise edited_error(edited)
