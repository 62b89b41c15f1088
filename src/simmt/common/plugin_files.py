"""The files that decide what a plugin does: its own, those that it imports, and those it names.

They are found without running it, so that they can be in a result's key. The pipeline stops a
plugin that opens any other.
"""

import ast
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import simmt
from simmt.common.folders import files_in, full_path
from simmt.common.plugins import file_digest, plugin_files

SOFTWARE = (
    *(Path(top, sub) for top in (sys.prefix, sys.base_prefix, "/usr") for sub in ("lib", "share")),
    *map(Path, (*site.getsitepackages(), site.getusersitepackages(), "/etc", "/proc", "/sys")),
    Path(sysconfig.get_path("stdlib")),
    Path(simmt.__file__).parent,
)
# Elsewhere in a workspace, a word such as "data" or a log's name would pass for an input.
FOLDERS = ("plugins", "data/weights", "data/resources")
# Compiled libraries open these unseen, so one counts wherever the user has put it under data.
UNSEEN_SUFFIXES, NOT_OWN = (".safetensors", ".h5", ".onnx"), ("data/derived", "data/imported")


def plugin_fingerprints(values: object, workspace: Path) -> dict[str, str]:
    """The digest of each file of the plugins that are named anywhere in these nested values."""
    if not (digests := {name: file_digest(workspace / name) for name in plugin_files(values)}):
        return {}
    root = full_path(workspace)
    readable = (place for place in named_places(values, root) if os.access(place, os.R_OK))
    for file in sorted({f for place in readable for f in filter(os.path.isfile, files_in(place))}):
        name = file.relative_to(root) if file.is_relative_to(root) else file
        digests.setdefault(str(name), digest_of(file))
    return digests


def named_places(values: object, workspace: Path) -> list[Path]:
    """Those plugins' modules, and the files and folders that they name, existing or not."""
    root = full_path(workspace)
    if not (waiting := [root / name for name in plugin_files(values)]):
        return []
    found = {*_named(_options_in(values), root)}
    seen = set(waiting)
    while waiting:
        imports, strings = _mentions((module := waiting.pop()).read_bytes())
        found.update(_named(strings, root, module.parent))
        waiting += (new := {*_modules(imports, module.parent, root)} - seen)
        seen |= new
    return sorted(found | seen)


def digest_of(file: Path) -> str:
    status = file.stat()
    return _digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _digest(file: Path, *_: int) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _options_in(values: object) -> Iterator[str]:
    """Every string, but those of keys that simmt itself loads or watches."""
    if isinstance(values, str | Path):
        yield str(values)
    elif isinstance(values, Mapping):
        if values.get("detector") and not plugin_files(values["detector"]):
            return
        for key, inner in values.items():
            yield from () if key == "hub" else _options_in(inner)
    elif isinstance(values, list | tuple):
        for inner in values:
            yield from _options_in(inner)


@cache
def _mentions(source: bytes) -> tuple[list[str], list[str]]:
    """The dotted names that it imports, and its strings."""
    imports, strings = [], []
    with suppress(SyntaxError, ValueError):  # loading it names the line
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Import(names):
                    imports += [each.name for each in names]
                case ast.ImportFrom(module, names):
                    imports += [f"{module or ''}.{each.name}".lstrip(".") for each in names]
                case ast.Constant(str(text)):
                    strings.append(text)
    return imports, strings


def _modules(names: Iterable[str], beside: Path, root: Path) -> Iterator[Path]:
    """The user's own, which are all but those of the installed libraries."""
    folders = [beside, root, *(full_path(Path(each)) for each in sys.path if each)]
    own = [each for each in folders if not any(map(each.is_relative_to, SOFTWARE))]
    for parts in (name.split(".") for name in names):
        for count in range(1, len(parts) + 1) if parts[0] != simmt.__name__ else ():
            for stem in (folder.joinpath(*parts[:count]) for folder in own):
                yield from filter(os.path.isfile, (Path(f"{stem}.py"), stem / "__init__.py"))


def _named(strings: Iterable[str], root: Path, beside: Path | None = None) -> Iterator[Path]:
    """Those of these paths that count as inputs."""
    for text in (each for each in strings if each.strip("./") and each.isprintable()):
        for place in {full_path(folder / text) for folder in (root, beside or root)}:
            if place.is_relative_to(root):
                counts = any(place.is_relative_to(root / each) for each in FOLDERS)
                if place.suffix in UNSEEN_SUFFIXES and place.is_relative_to(root / "data"):
                    counts = not any(place.is_relative_to(root / each) for each in NOT_OWN)
            else:
                is_broad = root.is_relative_to(place) or len(place.parts) < 3
                counts = not (is_broad or any(map(place.is_relative_to, SOFTWARE)))
            # The folder of all plugins is named to import from it.
            if counts and place != root / FOLDERS[0]:
                yield place
