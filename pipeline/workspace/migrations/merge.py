"""Merging simmt's changes to `dvc.yaml` with the user's, given the release that both began from."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from simmt.common.errors import InputError
from simmt.pipeline.runtime.dvc_files import PIPELINE_FILE

STAGES = "stages"
Place = tuple[str, ...]  # a key of the top level, or STAGES and a stage's name


class Section(NamedTuple):
    above: list[str]  # comments and empty lines
    lines: list[str]


NO_SECTION = Section([], [])


class Pipeline:
    """A `dvc.yaml` to edit.

    ruamel.yaml ties a comment to the value before it, which may go. So the comments above a stage
    are set aside, and are put back above it.
    """

    def __init__(self, text: str) -> None:
        self.sections = _sections(text)
        bare = (line for section in self.sections.values() for line in section.lines)
        self.values = round_trip().load("".join(bare)) or CommentedMap()
        self.stages = self.values.setdefault(STAGES, CommentedMap())

    def merge(self, released: "Pipeline", shipped: "Pipeline") -> Iterator[str]:
        """Make the changes that lead from `released` to `shipped`, and name the user's own."""
        stages, old, new = self.stages, released.stages, shipped.stages
        if taken := [name for name in stages if name in new and name not in old]:
            raise InputError(
                f"simmt needs the name `{taken[0]}` for a stage. Rename yours in {PIPELINE_FILE}."
            )
        for name, stage in stages.items():
            if name not in old:
                yield f"Your stage {name} is kept."
            elif keys := [k for k in {**old[name], **stage} if old[name].get(k) != stage.get(k)]:
                outcome = "is kept" if name in new else "is dropped, as that stage is gone"
                yield f"Your change to the {' and '.join(keys)} of the stage {name} {outcome}."
        for name in new:
            if name in old and name not in stages:
                yield f"simmt's stage {name} is not in your {PIPELINE_FILE}, and was not added."
        for name in old.keys() & stages.keys() - new.keys():
            del stages[name]
        for place in self.sections.keys() & shipped.sections.keys() - {(STAGES,)}:
            if self.sections[place].lines == released.sections.get(place, NO_SECTION).lines:
                own, today = (stages, new) if len(place) == 2 else (self.values, shipped.values)
                own[place[-1]] = today[place[-1]]
        _merged(self.values, released.values, shipped.values)

    def text(self, released: "Pipeline", shipped: "Pipeline") -> str:
        """What is as simmt ships it is also laid out so, and has simmt's present comments."""
        sections = *released.sections.values(), *shipped.sections.values()
        simmts = {line for section in sections for line in section.above}
        self.stages.fa.set_block_style()
        as_shipped, lines = _sections(dump(shipped.values)), []
        for place, section in _sections(dump(self.values)).items():
            above = self.sections.get(place, NO_SECTION).above
            if place in shipped.sections:
                own = [line for line in above if line.strip() and line not in simmts]
                above = shipped.sections[place].above + own
            elif len(place) == 1:  # the file's heading may stand above a key of the user's
                above = [line for line in above if not line.strip() or line not in simmts]
            is_as_shipped = section == as_shipped.get(place)
            lines += above + (shipped.sections[place] if is_as_shipped else section).lines
        return "".join(lines)


@cache
def simmts_pipeline(text: str) -> Pipeline:
    """A released or the shipped one, which a merge only reads."""
    return Pipeline(text)


def _merged(own: Any, old: Any, new: Any) -> Any:
    """Where both changed one value, the user's stays. Lists and mappings are changed in place."""
    if old == new or own == new:
        return own
    if isinstance(own, CommentedMap) and isinstance(new, dict):
        old = old or {}
        for number, key in enumerate(new):
            if key in own:
                own[key] = _merged(own[key], old.get(key), new[key])
            elif key not in old:
                own.insert(_after(list(new)[:number], list(own)), key, new[key])
        for key in old.keys() & own.keys() - new.keys():
            if own[key] == old[key]:
                del own[key]
        return own
    if isinstance(own, list) and isinstance(new, list):
        old = old or []
        for gone in (item for item in old if item not in new):
            with suppress(ValueError):
                own.remove(gone)
        for number, item in enumerate(new):
            if item not in old and item not in own:
                own.insert(_after(new[:number], own), item)
        return own
    return new if own == old else own


def _after(earlier: list[Any], items: list[Any]) -> int:
    return next((items.index(each) + 1 for each in reversed(earlier) if each in items), 0)


@cache
def _sections(text: str) -> dict[Place, Section]:
    values, lines = round_trip().load(text) or CommentedMap(), text.splitlines(keepends=True)
    starts: dict[int, tuple[Place, int]] = {}
    for parent, mapping in (((), values), ((STAGES,), values.get(STAGES) or CommentedMap())):
        for key in mapping:
            line, column = mapping.lc.key(key)
            starts.setdefault(line, ((*parent, key), column))
    sections, end = {}, len(lines)
    for line, (place, column) in sorted(starts.items(), reverse=True):
        # What is indented further may be the end of a command.
        is_comment = re.compile(rf"\s*$| {{0,{column}}}#").match
        above = list(takewhile(is_comment, reversed(lines[:line])))[::-1]
        sections[place], end = Section(above, lines[line:end]), line - len(above)
    return dict(reversed(sections.items()))


def comments(text: str) -> list[str]:
    return re.findall("#.*", text)


def round_trip() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10_000
    return yaml


def dump(document: Any, sequence: int = 4, offset: int = 2) -> str:
    yaml, stream = round_trip(), io.StringIO()
    yaml.indent(mapping=2, sequence=sequence, offset=offset)
    yaml.dump(document, stream)
    return stream.getvalue()
