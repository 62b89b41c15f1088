"""Write docs/params.md from the types of `params.yaml`.

    ./run python tools/params_page.py

A key's meaning is its field's comment, at the end of its line or else directly above it. A block's
is the first paragraph of its class's docstring. In both, `See` and a page's path become a link.
"""

import ast
import dataclasses
import inspect
import re
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel

from simmt.common.atomic import write_text
from simmt.features.settings import DEFAULT_WEIGHTS, DETECTORS_OF_KEY, ExtractorSettings
from simmt.model.config import FUSION_TRAITS
from simmt.pipeline.plan.plan import REQUIRED, params_type
from simmt.pipeline.plan.training import FusionParams
from simmt.pipeline.systems import KINDS

PAGE = Path(__file__).parent.parent / "docs/params.md"
# These blocks end the page, in the order in which they build on each other.
LAST = (
    *("text_systems", "image_systems", "pretrained", "fine_tune", "teachers", "added_text"),
    *("probes", "evaluate", "demo"),
)


class Key(NamedTuple):
    name: str
    kind: Any
    default: object  # ... if it is required
    owner: type  # the class that declares it


def keys_of(block: type) -> list[Key]:
    if issubclass(block, BaseModel):
        fields = [
            (name, each.annotation, ... if each.is_required() else each.default)
            for name, each in block.model_fields.items()
        ]
    else:
        fields = [(each.name, each.type, each.default) for each in dataclasses.fields(block)]
    return [
        Key(
            name,
            kind,
            default,
            next(c for c in block.__mro__ if name in inspect.get_annotations(c)),
        )
        for name, kind, default in fields
    ]


def leaves(kind: Any) -> list[Any]:
    """The types of the values, inside any containers and unions."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (None, Literal):
        return [] if kind in (..., type(None)) else [kind]
    inner = arguments[:1] if origin is Annotated else arguments[1:] if origin is dict else arguments
    return [leaf for each in inner for leaf in leaves(each)]


def block_in(key: Key) -> type | None:
    classes = (each for each in leaves(key.kind) if isinstance(each, type))
    return next(
        (c for c in classes if issubclass(c, BaseModel) or dataclasses.is_dataclass(c)), None
    )


def comment_on(owner: type, name: str) -> str:
    lines = inspect.getsourcelines(owner)[0]
    (number,) = (n for n, line in enumerate(lines) if re.match(rf"    {name}(:| =) ", line))
    comment = lines[number].partition("  # ")[2]
    if not comment:
        while lines[number := number - 1].startswith("    # "):
            comment = lines[number].removeprefix("    #") + comment
    return comment


def is_generated(block: type) -> bool:
    """`params_type` derives a class of the same name, to add the kinds' blocks."""
    return block.__name__ == block.__mro__[1].__name__


def introduction(block: type) -> str:
    source = inspect.getsource(block.__mro__[1] if is_generated(block) else block)
    docstring = ast.get_docstring(typing.cast(ast.ClassDef, ast.parse(source).body[0])) or ""
    return prose(docstring.partition("\n\n")[0], block.__name__)


def meaning(key: Key) -> str:
    block = block_in(key)
    if not is_generated(key.owner):
        comment = comment_on(key.owner, key.name)
    elif not block:
        (kind,) = (each for each in KINDS if f"evaluate.{key.name}" in each.blocks)
        comment = comment_on(kind, "blocks")
    else:
        comment = ""
    return introduction(block) if block and not comment else prose(comment, key.name)


def prose(text: str, subject: str) -> str:
    if not (text := " ".join(text.split()).removesuffix(".")):
        raise ValueError(f"Nothing says what {subject} means. Give it a comment or a docstring.")
    linked = re.sub(r"\. See docs/(([\w-]+\.md)(#[\w-]+)?)", r" ([\2](\1))", text)
    return f"{linked[0].upper()}{linked[1:]}."


def listed(words: Iterable[object]) -> str:
    return ", ".join(f"`{each}`" for each in words)


def default_of(key: Key) -> str:
    """With its choices, if it has only a few."""
    value = key.default
    if (key.owner, key.name) == (ExtractorSettings, "weights"):
        return listed(DEFAULT_WEIGHTS.values())
    if value is ...:
        text = "required"
    elif value in (None, [], {}) or block_in(key):
        text = ""
    elif isinstance(value, list | tuple):
        text = f"`[{', '.join(map(str, value))}]`"
    else:
        text = f"`{str(value).lower() if isinstance(value, bool) else value}`"
    kind, *others = leaves(key.kind)
    if others or typing.get_origin(kind) is not Literal:
        return text
    choices = typing.get_args(kind)
    if value in choices:
        return f"{text} (or {listed(each for each in choices if each != value)})"
    return f"{text} (takes {listed(choices)})".strip()


def row(label: str, key: Key, more: str = "") -> str:
    return " ".join(f"{label} | {default_of(key)} | {meaning(key)} {more}".split())


def fusion_rows() -> Iterator[str]:
    """Each option once, with the fusions that have it."""
    options = {name: keys_of(traits.options_type) for name, traits in FUSION_TRAITS.items()}
    for key in dict.fromkeys(key for keys in options.values() for key in keys):
        users = [name for name in options if key in options[name]]
        others = [name for name in options if name not in users]
        which = ", ".join(users) if len(users) < len(others) else f"all but {', '.join(others)}"
        yield row(f"`{key.name}` ({which})", key)


class Page:
    """It describes a key that several blocks share in the first of them."""

    def __init__(self) -> None:
        self._described: set[tuple[type, str]] = set()

    def text(self) -> str:
        root = params_type(KINDS)
        keys = [k._replace(default=...) if k.name in REQUIRED else k for k in keys_of(root)]
        plain = (row(f"`{key.name}`", key) for key in keys if not block_in(key))
        parts = ["<!-- Written by tools/params_page.py -->", "# Every key of params.yaml"]
        parts += [introduction(root), table(plain)]
        for key in sorted(keys, key=lambda k: LAST.index(k.name) if k.name in LAST else -1):
            if block := block_in(key):
                opening = f"{introduction(block)} {self._shared(block)}".strip()
                rows = [*self._rows(block), *(fusion_rows() if block is FusionParams else ())]
                parts += [f"## `{key.name}`", opening, table(rows)]
        return "\n\n".join(parts) + "\n"

    def _shared(self, block: type) -> str:
        names = [key.name for key in keys_of(block) if (key.owner, key.name) in self._described]
        return f"Keys as above: {listed(names)}." if names else ""

    def _rows(self, block: type, prefix: str = "") -> Iterator[str]:
        for key in keys_of(block):
            if (key.owner, key.name) in self._described:
                continue
            self._described.add((key.owner, key.name))
            path, inner = prefix + key.name, block_in(key)
            if inner in (None, FusionParams):  # a system's `fusion` only changes the shared block
                users = DETECTORS_OF_KEY.get(key.name) if key.owner is ExtractorSettings else None
                yield row(f"`{path}` ({', '.join(users)})" if users else f"`{path}`", key)
            else:
                path += ".NAME" if typing.get_origin(key.kind) is dict else ""
                yield row(f"**`{path}`**", key, self._shared(inner))
                yield from self._rows(inner, f"{path}.")


def table(rows: Iterable[str]) -> str:
    return "\n".join(["Key | Default | Meaning", "---|---|---", *rows])


if __name__ == "__main__":
    write_text(PAGE, Page().text())
