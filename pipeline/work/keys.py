"""Digests of values, files and code."""

import ast
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import simmt


def content_key(*parts: object) -> str:
    """A digest of bytes and JSON values."""
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        digest.update(len(data).to_bytes(8) + data)
    return digest.hexdigest()[:32]


def files_key(paths: Iterable[Path]) -> str:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return content_key(digests)


def code_key(*places: str) -> str:
    """A digest of files and folders of the simmt package, blind to comments and layout."""
    package = Path(simmt.__file__).parent
    sources = []
    for place in places:
        path = package / place
        for file in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
            sources.append(_bare_source(file))
    return content_key(sources)


def _bare_source(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.unparse(tree)
