"""Keeping a decoder's costly results in the work cache."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.numpy
from pydantic import TypeAdapter

from simmt.common.atomic import atomic_file
from simmt.pipeline.runtime.cache import WorkCache, content_key
from simmt.pipeline.runtime.code import code_keys

# By the ending of a piece's file, how it is read and written.
FORMATS: dict[str, tuple[Callable[[bytes], Any], Callable[[Any], bytes]]] = {
    "json": (json.loads, lambda value: json.dumps(value).encode()),
    "safetensors": (safetensors.numpy.load, safetensors.numpy.save),
}
Arrays = dict[str, Any]


def cached(
    cache: WorkCache,
    what: str,
    computation: str,
    inputs: tuple[object, ...],
    compute: Callable[[], object],
    kind: Any,
    sentences: int,
) -> Any:
    """`kind` is what the piece holds, unless it is damaged: an entry for each of the `sentences`,
    or a tuple of such."""
    ending = "safetensors" if kind is Arrays else "json"
    load, dump = FORMATS[ending]

    def read(piece: Path) -> Any:
        found = TypeAdapter(kind).validate_python(load(piece.read_bytes()))
        parts = found if isinstance(found, tuple) else (found,)
        if any(len(part) != sentences for part in parts):
            raise ValueError("It is not of this split.")
        return found

    def make(piece: Path, _: object) -> Any:
        with atomic_file(piece) as partial:
            partial.write_bytes(dump(made := compute()))
        return made

    keys = [content_key(code, *inputs) for code in code_keys(computation)]
    pieces = {key: f"translations/{key[:2]}/{key}.{ending}" for key in keys}
    return cache.obtain(what, pieces, read, make).value
