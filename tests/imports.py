"""Which of simmt's files import which."""

import ast
from functools import cache

from tests.shared import ROOT

PACKAGE = ROOT / "src" / "simmt"


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import. Make it absolute."
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def file_of(module):
    path = PACKAGE.parent / module.replace(".", "/")
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def imported_files(path):
    """Those that it names, within simmt."""
    files = {file_of(name) for name in imports_of(path) if name.startswith("simmt")}
    return {file for file in files if file.exists()} - {path}


def reached_from(path):
    seen, waiting = set(), list(imported_files(path))
    while waiting:
        if (file := waiting.pop()) not in seen:
            seen.add(file)
            waiting += imported_files(file)
    return seen
