"""A digest of what a source file does, which is the same under every version of Python.

Comments, docstrings, annotations, the wording of errors and notices, and progress bars are left
out. The tree is spelt out here because `ast.dump` and `ast.unparse` differ between versions.
"""

import ast
import hashlib
from pathlib import Path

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
