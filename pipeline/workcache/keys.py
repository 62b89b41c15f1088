"""Digests of values, files and code."""

import ast
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from simmt.pipeline.common.loaded_code import PACKAGE, check_unedited

DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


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
    paths = [PACKAGE / place for place in places]
    files = [file for p in paths for file in (sorted(p.rglob("*.py")) if p.is_dir() else [p])]
    key = content_key([_bare_source(file) for file in files])
    check_unedited(files)
    return key


def _bare_source(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, DOCUMENTED) and ast.get_docstring(node):
            del node.body[0]
    return ast.unparse(tree)
