"""Reading blocks of `params.yaml` into typed objects."""

import difflib
import reprlib
import typing
from collections.abc import Iterable, Mapping, Sequence, ValuesView
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from simmt.common.errors import InputError
from simmt.common.plugins import FORM, is_plugin, load_plugin
from simmt.common.textfiles import read_bytes

VERSION = 1
PARAMS_FILE = Path("params.yaml")
OPTIONAL_KEYS = ("teachers", "added_text", "evaluate.phrase_based")  # dvc.yaml has their defaults
BLOCKS = (
    *("version", "langs", "seeds", "inputs", "demo", "corpus", "images", "align", "vocabulary"),
    *("features", "model", "fusion", "train", "text_systems", "image_systems", "fine_tune"),
    *("pretrained", "teachers", "added_text", "probes", "evaluate"),
)
MAX_DEPTH, MAX_VALUES = 50, 100_000  # of a block

# Names become parts of paths, stage names and commands.
NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]*$"
Name = Annotated[str, StringConstraints(pattern=NAME)]
Parsed = TypeVar("Parsed")


class Params(BaseModel):
    """A block in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def read_params(path: Path = PARAMS_FILE) -> dict[str, Any]:
    if not path.exists():
        raise InputError(f"There is no {path} here. Change to a workspace, or run `simmt init`.")
    try:
        # DVC reads this file too, so take no more than it does, and change no character.
        text = read_bytes(path).decode()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which DVC needs. Save it as UTF-8.") from None
    try:
        values = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError, KeyError, RecursionError) as error:
        reason = str(error).replace("<unicode string>", str(path))
        raise InputError(f"{path} is not valid YAML. Mend it:\n{reason}") from None
    check_blocks(values)
    return dict(values)


def check_blocks(values: object) -> None:
    if not isinstance(values, Mapping) or "version" not in values:
        raise InputError(f"{PARAMS_FILE} has no version. Start it with `version: {VERSION}`.")
    if not isinstance(version := values["version"], int):
        raise InputError(f"{PARAMS_FILE}: version is {version!r}. Write `version: {VERSION}`.")
    if values["version"] > VERSION:
        raise InputError(f"{PARAMS_FILE} is for a newer simmt. Upgrade simmt.")
    _refuse_endless(values)
    if unknown := [str(key) for key in values if key not in BLOCKS]:
        raise InputError(f"{PARAMS_FILE}: {_unknown_key(unknown[:1], BLOCKS)}")
    # DVC spells a seed into commands and paths as it is written.
    for seed in values["seeds"] if isinstance(values.get("seeds"), list) else ():
        if isinstance(seed, bool | float | str):
            raise InputError(f"{PARAMS_FILE}: seeds has {seed!r}. Write plain whole numbers.")


def _refuse_endless(values: Mapping[str, Any]) -> None:
    """An alias can put a block inside itself, or repeat it a billion times."""
    for block, content in values.items():
        level, count = [content], 0
        for _ in range(MAX_DEPTH):
            inner = (each.values() if isinstance(each, Mapping) else each for each in level)
            nested = (each for each in inner if isinstance(each, list | tuple | ValuesView))
            level = list(islice(chain.from_iterable(nested), MAX_VALUES - count + 1))
            if (count := count + len(level)) > MAX_VALUES:
                break
        if level:
            raise InputError(
                f"{PARAMS_FILE}: {block} contains itself through an alias (*NAME), or holds over "
                f"{MAX_VALUES:,} values or {MAX_DEPTH} levels. Write out what the alias stands for."
            )


def value_at(values: Any, key: str) -> Any:
    """The value of a dotted key, or None."""
    for part in key.split("."):
        values = values.get(part) if isinstance(values, Mapping) else None
    return values


def parse(kind: type[Parsed], values: object, where: str = "") -> Parsed:
    """`values`, found at the dotted key `where`, as a `kind`."""
    try:
        parsed = TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        lines = [_describe(kind, problem, where) for problem in error.errors()]
        raise InputError("\n".join(f"{PARAMS_FILE}: {line}" for line in lines)) from None
    _refuse_truth_as_number(values, parsed, where)
    return parsed


def plugin_object(entry: Mapping[str, Any], base: type, where: str, workspace: Path) -> Any:
    """An instance of the user's class that `entry` names, whose fields are its other keys."""
    fields = dict(entry)
    if not is_plugin(name := fields.pop("name", None)):
        raise InputError(f"{PARAMS_FILE}: {where}.name is {name!r}. Write it as {FORM}.")
    return parse(load_plugin(name, base, workspace), fields, where)


def _refuse_truth_as_number(value: object, parsed: object, key: str) -> None:
    """pydantic would take `limit: true` for 1."""
    if isinstance(value, bool) and type(parsed) in (int, float):
        raise InputError(f"{PARAMS_FILE}: {key} is {str(value).lower()}. Give a number.")
    fields = parsed if isinstance(parsed, Mapping) else getattr(parsed, "__dict__", {})
    for name, inner in value.items() if isinstance(value, Mapping) else ():
        _refuse_truth_as_number(inner, fields.get(name), f"{key}.{name}".removeprefix("."))


def _describe(kind: object, problem: Mapping[str, Any], where: str) -> str:
    keys = [*filter(None, where.split(".")), *map(str, problem["loc"])]
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return _unknown_key(keys, _keys_at(kind, problem["loc"][:-1]))
    if problem["type"] == "missing":
        return f"{'.'.join(keys)} is missing. Add it."
    if problem["type"] == "value_error":
        return f"{'.'.join(keys)}: {problem['ctx']['error']}".removeprefix(": ")
    is_name = problem.get("ctx", {}).get("pattern") == NAME
    remedy = "Use only A-Z, a-z, 0-9 and, after the first, - and _" if is_name else problem["msg"]
    return f"{'.'.join(keys)} is {reprlib.repr(problem['input'])}. {remedy}."


def _unknown_key(keys: Sequence[str], known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(keys[-1], list(known), n=1, cutoff=0)
    return f"unknown key {'.'.join(keys)}." + "".join(f" Did you mean {key}?" for key in nearest)


def _keys_at(kind: Any, location: Sequence[object]) -> Iterable[str]:
    """The fields of the block that `location` leads to."""
    if typing.get_origin(kind) is Annotated:
        return _keys_at(typing.get_args(kind)[0], location)
    if arguments := [each for each in typing.get_args(kind) if each is not type(None)]:
        is_container = typing.get_origin(kind) in (dict, list)
        return _keys_at(arguments[-1], location[1:] if is_container else location)
    if issubclass(kind, BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
    else:
        fields = typing.get_type_hints(kind)
    return _keys_at(fields[str(location[0])], location[1:]) if location else fields
