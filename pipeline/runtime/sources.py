"""What each of simmt's source files does and imports, found without running it.

Files are named as within the package, such as `model/network.py`.
"""

import ast
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source, resolve_name
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

import simmt
from simmt.common.atomic import write_text

PACKAGE = Path(simmt.__file__).parent
INIT = "__init__.py"
DATA_SUFFIXES = (".txt", ".yaml", ".js", ".css", ".jinja")
# Parsing would cost every stage tenths of a second, so its results lie beside Python's bytecode.
PARSED_FILE = Path(cache_from_source(__file__)).with_name("sources.json")

IGNORED_FIELDS = ("annotation", "returns", "ctx", "kind", "msg")
MESSAGE_VARIABLES = ("remedy", "REMEDY", "what")
NO_CODE = object()


def files_reached(roots: Iterable[str], is_left_out: Callable[[str], bool]) -> list[str]:
    """The roots, all that they import, and the data files beside those modules.

    Imports inside functions count too. What only a left-out module imports is not reached.
    """
    found, waiting = set(), list(roots)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += (each for each in imported_by(module) if not is_left_out(each))
    _keep_parsed()
    data = (file for folder in {*map(dirname, found)} for file in _data_in(folder))
    return sorted(found | {file for file in data if not is_left_out(file)})


def imported_by(module: str) -> set[str]:
    return {home for _, name in _parsed(module).imports if (home := _home_of(name))}


def digest_of(file: str, with_messages: bool) -> str:
    if with_messages or not file.endswith(".py"):
        return hashlib.sha256((PACKAGE / file).read_bytes()).hexdigest()
    return _parsed(file).digest


def outline_digest(tree: ast.Module) -> str:
    """A digest of what the code does, which is the same under every version of Python.

    Comments, docstrings, annotations, the wording of errors and notices, and progress bars are
    left out.
    """
    return hashlib.sha256(ascii(_outline(tree)).encode()).hexdigest()


def _outline(node: object) -> object:
    """The tree is spelt out here because `ast.dump` and `ast.unparse` differ between versions."""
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


def _imports(tree: ast.Module, package: str) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((each.asname or each.name, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((each.asname or each.name, f"{module}.{each.name}") for each in node.names)


@cache
def _home_of(name: str) -> str | None:
    """The module that a dotted name is, or that defines it.

    A package that only hands a name on is passed over, with all else that it imports.
    """
    parent, _, last = name.rpartition(".")
    if module := _module(name):
        return module
    if (module := _module(parent)) and module.endswith(INIT):
        handed_on = dict(_parsed(module).imports).get(last, name)
        return module if handed_on == name else _home_of(handed_on)
    return module


def _module(name: str) -> str | None:
    top, *parts = name.split(".")
    files = ("/".join([*parts, INIT]), "/".join(parts) + ".py") if top == simmt.__name__ else ()
    # By the listings, since some file systems would take `Plan.py` for `plan.py`.
    return next((file for file in files if file in _modules()), None)


@cache
def _modules() -> set[str]:
    def within(folder: str) -> Iterator[str]:
        for entry in _entries(folder):
            yield from within(entry) if _is_package(entry) else [entry]

    return {file for file in within("") if file.endswith(".py")}


def _data_in(folder: str) -> Iterator[str]:
    for entry in _entries(folder):
        if entry.endswith(DATA_SUFFIXES):
            yield entry
        elif not entry.endswith(".py") and (PACKAGE / entry).is_dir() and not _is_package(entry):
            yield from _data_in(entry)


def _is_package(entry: str) -> bool:
    return "." not in entry and (PACKAGE / entry / INIT).exists()


@cache
def _entries(folder: str) -> list[str]:
    """Less what Python, editors and notebooks leave beside the code."""
    names = os.listdir(PACKAGE / folder)  # noqa: PTH208
    return [f"{folder}/{n}".lstrip("/") for n in names if n[0] != "." and n != "__pycache__"]


class Parsed(NamedTuple):
    content: str  # a digest of the file and of this parser
    digest: str
    imports: list[tuple[str, str]]  # each name as the module uses it, and in full


_newly_parsed: dict[str, Parsed] = {}
_PARSER = hashlib.sha256(Path(__file__).read_bytes()).digest()


@cache
def _parsed(module: str) -> Parsed:
    source = (PACKAGE / module).read_bytes()
    content = hashlib.sha256(_PARSER + source).hexdigest()
    if (known := _parsed_before().get(module)) and known.content == content:
        return known
    tree, package = ast.parse(source, module), ".".join([simmt.__name__, *module.split("/")[:-1]])
    ours = [each for each in _imports(tree, package) if each[1].startswith(simmt.__name__)]
    _newly_parsed[module] = Parsed(content, outline_digest(tree), ours)
    return _newly_parsed[module]


@cache
def _parsed_before() -> dict[str, Parsed]:
    try:
        return {name: Parsed(*each) for name, each in json.loads(PARSED_FILE.read_bytes()).items()}
    except (OSError, ValueError, TypeError):
        return {}


def _keep_parsed() -> None:
    if _newly_parsed:
        _parsed_before().update(_newly_parsed)
        _newly_parsed.clear()
        with suppress(OSError):  # an installation may be read-only
            write_text(PARSED_FILE, json.dumps(_parsed_before()))
