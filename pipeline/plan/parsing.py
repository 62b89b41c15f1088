"""Reading `params.yaml` into typed values, and finding all its mistakes in one pass."""

import dataclasses
import difflib
import re
import reprlib
import typing
from collections.abc import Iterable, Iterator, Mapping, Sequence, ValuesView
from contextlib import contextmanager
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
MAX_DEPTH, MAX_VALUES = 50, 100_000  # of a block
UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")  # as pydantic calls it
LIKENESS = 0.6  # from which a word counts as a misspelling of another
KEY_LIKENESS = 0.5  # from which a key is worth suggesting

# Names become parts of paths, stage names and commands.
NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]*$"
Name = Annotated[str, StringConstraints(pattern=NAME)]
# In place of pydantic's words, by the problem's pattern or else its type.
REMEDIES = {
    NAME: "Use only A-Z, a-z, 0-9 and, after the first, - and _",
    "list_type": "Write a list such as [A, B], or [] for none",
    **dict.fromkeys(
        ("dict_type", "model_type", "dataclass_type"),
        "Write keys such as {KEY: VALUE}, or {} for none",
    ),
}
Parsed = TypeVar("Parsed")
Problem = Mapping[str, Any]  # one of pydantic's errors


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
    check_outline(values)
    return dict(values)


def check_outline(values: object) -> None:
    """Refuse a file in which no other mistake can be looked for."""
    if not isinstance(values, Mapping) or "version" not in values:
        raise InputError(f"{PARAMS_FILE} has no version. Start it with `version: {VERSION}`.")
    if not isinstance(version := values["version"], int):
        raise InputError(f"{PARAMS_FILE}: version is {version!r}. Write `version: {VERSION}`.")
    if values["version"] > VERSION:
        raise InputError(f"{PARAMS_FILE} is for a newer simmt. Upgrade simmt.")
    # An alias can put a block inside itself, or repeat it a billion times.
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


def nearest(word: object, known: Iterable[str], likeness: float = LIKENESS) -> str | None:
    """The known word that was probably meant."""
    spelt = {each.lower(): each for each in known}
    found = difflib.get_close_matches(str(word).lower(), spelt, n=1, cutoff=likeness)
    return spelt[found[0]] if found else None


class Misspelt(ValueError):
    """A validator's way to refuse a word and to name those that it would take."""

    def __init__(self, message: str, known: Iterable[str]) -> None:
        super().__init__(message)
        self.known = list(known)


class Mistakes:
    """The mistakes in one file. Reading goes on after each, so that the user sees them all at once.

    A misspelt word is read as the word that was probably meant, and anything else that is wrong is
    dropped. Checks ask `hides` before they blame the user for what was dropped.
    """

    def __init__(self, naming_blocks: Iterable[str] = ()) -> None:
        """Other keys refer to the entries of `naming_blocks` by name."""
        self.messages: dict[str, None] = {}
        self._naming_blocks, self._lacks_names = set(naming_blocks), False
        self._mended: set[str] = set()  # dotted keys
        self._dropped: set[str] = set()

    def add(self, *messages: str) -> None:
        self.messages |= dict.fromkeys(messages)

    def raise_all(self) -> None:
        if self.messages:
            raise InputError("\n".join(f"{PARAMS_FILE}: {each}" for each in self.messages))

    @contextmanager
    def noting(self, key: str) -> Iterator[None]:
        """Note an error in what the dotted key stands for, and go on."""
        try:
            yield
        except InputError as error:
            self.add(*(line.removeprefix(f"{PARAMS_FILE}: ") for line in str(error).splitlines()))
            self._dropped.add(key)

    def hides(self, *keys: str) -> bool:
        """Whether something was dropped at, in or around one of these dotted keys."""
        return any(overlap(key, dropped) for key in keys for dropped in self._dropped)

    def covers(self, key: str) -> bool:
        """Whether this dotted key was misspelt or dropped."""
        return self.hides(key) or any(overlap(key, each) for each in self._mended)

    def known(self, key: str, name: str, names: Iterable[str], block: str = "") -> str | None:
        """The one of `names` that `key` refers to. `block` is where the user would add another."""
        if name in (names := list(names)):
            return name
        self._dropped.add(key)
        entries = (each.rpartition(".")[2] for each in self._dropped - {key})
        if any(f"-{entry}-" in f"-{name}-" for entry in entries) or self._lacks_names:
            return None  # its entry or its block is there, and has a mistake of its own
        if meant := nearest(name, names):
            self.add(f"{key} names {name}, which does not exist. Did you mean {meant}?")
        elif block or not names:
            self.add(f"{key} names {name}. Add it to {block or PARAMS_FILE}, or remove it.")
        else:
            self.add(f"{key} names {name}, which does not exist. Choose from {', '.join(names)}.")
        return meant

    def parse(self, kind: type[Parsed], values: object, where: str = "") -> Parsed | None:
        """`values`, found at the dotted key `where`, as a `kind`. None if too little is left."""
        held, changed = {where: _copy(values)}, set[str]()
        while where in held:
            try:
                parsed: Parsed = TypeAdapter(kind).validate_python(held[where])
            except ValidationError as error:
                self._mend(kind, held, error.errors(), changed)
            else:
                self.add(*_truths_for_numbers(held[where], parsed, where))
                return parsed
        return None

    def _mend(
        self, kind: object, held: dict[str, Any], problems: Sequence[Problem], changed: set[str]
    ) -> None:
        """Note each problem, unless a change has caused it, and take it out of the values."""
        # A key that is missing may only be misspelt, so it waits until all else is mended.
        problems = [each for each in problems if each["type"] != "missing"] or problems
        places: dict[tuple[Any, ...], Problem] = {}
        for problem in problems:  # a union has one for each of its members
            path = _path_in(held, problem["loc"])
            if problem["type"] == "missing":
                path += (problem["loc"][-1],)
            if path not in places or problem["type"] == "literal_error":
                places[path] = problem
        edits = {}
        for path, problem in places.items():
            message, meant = _describe(kind, problem, key := _dotted(path))
            if any(overlap(key, each) for each in changed):
                meant = None
            else:
                self.add(message)
            place = path[:-1] if problem["type"] == "missing" else path
            edits[place] = problem["type"] in UNKNOWN_KEY, meant
        # From the end, so that a list's indices stay right and an entry outlasts its keys.
        for path in sorted(edits, key=len)[::-1]:
            changed.add(self._edit(held, path, *edits[path]))

    def _edit(self, held: Any, path: tuple[Any, ...], is_key: bool, meant: str | None) -> str:
        """Returns the dotted key that has changed."""
        *parents, last = path
        for part in parents:
            held = held[part]
        if meant is None or (is_key and meant in held):
            del held[last]
            self._dropped.add(_dotted(path))
            self._lacks_names |= _dotted(path) in self._naming_blocks
        elif is_key:
            held[meant] = held.pop(last)
            self._mended.add(_dotted(path))
            self._mended.add(_dotted(path := (*parents, meant)))
        else:
            held[last] = meant
            self._mended.add(_dotted(path))
        return _dotted(path)


def parse(kind: type[Parsed], values: object, where: str) -> Parsed:
    """As `Mistakes.parse`, for values that are wanted whole or not at all."""
    parsed = (mistakes := Mistakes()).parse(kind, values, where)
    mistakes.raise_all()
    return typing.cast(Parsed, parsed)


def plugin_object(entry: Mapping[str, Any], base: type, where: str, workspace: Path) -> Any:
    """An instance of the user's class that `entry` names, whose fields are its other keys."""
    fields = dict(entry)
    if not is_plugin(name := fields.pop("name", None)):
        raise InputError(f"{PARAMS_FILE}: {where}.name is {name!r}. Write it as {FORM}.")
    return parse(load_plugin(name, base, workspace), fields, where)


def _copy(values: object) -> Any:
    """In plain dicts and lists, with each alias written out."""
    if isinstance(values, Mapping):
        return {key: _copy(value) for key, value in values.items()}
    return [*map(_copy, values)] if isinstance(values, list | tuple) else values


def _dotted(path: Iterable[object]) -> str:
    return ".".join(map(str, path)).removeprefix(".")


def overlap(key: str, other: str) -> bool:
    """Whether two dotted keys are the same, or one lies in the other."""
    return f"{key}.".startswith(f"{other}.") or f"{other}.".startswith(f"{key}.")


def _path_in(held: dict[str, Any], location: Sequence[Any]) -> tuple[Any, ...]:
    """As much of pydantic's location as is there: it also names types, and what is missing."""
    ((where, values),) = held.items()
    path = [where]
    for part in location:
        parts = range(len(values)) if isinstance(values, list) else values
        if not isinstance(values, dict | list) or part not in parts:
            break
        path.append(part)
        values = values[part]
    return tuple(path)


def _describe(kind: object, problem: Problem, key: str) -> tuple[str, str | None]:
    """The message, and the word that was probably meant."""
    context, given = problem.get("ctx", {}), problem["input"]
    if problem["type"] in UNKNOWN_KEY:
        *parents, word = problem["loc"]
        known = list(_keys_at(kind, parents))
        known += ["name"] if key.endswith(f"fusion.{word}") else []  # beside its options
        guess = nearest(word, known, KEY_LIKENESS)
        remedy = f"Did you mean {guess}?" if guess else f"Choose from {', '.join(known)}."
        return f"unknown key {key}. {remedy if known else 'Remove it.'}", nearest(word, known)
    if problem["type"] == "missing":
        return f"{key} is missing. Add it.", None
    if problem["type"] == "value_error":
        message, known = f"{key}: {context['error']}", getattr(context["error"], "known", [])
    else:
        remedy = REMEDIES.get(context.get("pattern", problem["type"])) or problem["msg"]
        message = f"{key} is {'empty' if given is None else reprlib.repr(given)}. {remedy}."
        known = re.findall("'(.+?)'", context.get("expected", ""))
    meant = nearest(given, known) if isinstance(given, str) else None
    return f"{message} Did you mean {meant}?" if meant else message, meant


def _truths_for_numbers(value: object, parsed: object, key: str) -> Iterator[str]:
    """pydantic would take `limit: true` for 1."""
    if isinstance(value, bool) and type(parsed) in (int, float):
        yield f"{key} is {str(value).lower()}. Give a number."
    fields = parsed if isinstance(parsed, Mapping) else getattr(parsed, "__dict__", {})
    for name, inner in value.items() if isinstance(value, Mapping) else ():
        yield from _truths_for_numbers(inner, fields.get(name), _dotted((key, name)))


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
        hints = typing.get_type_hints(kind)
        fields = {each.name: hints[each.name] for each in dataclasses.fields(kind)}
    return _keys_at(fields[str(location[0])], location[1:]) if location else fields
