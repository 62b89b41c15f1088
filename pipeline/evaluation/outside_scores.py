"""Scores made elsewhere: `data/resources/scores/METRIC[.ANYTHING].json`, as COMET writes them.

A score is found by the text that it is of, so it can never be given to a later translation.
"""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from simmt.common.errors import InputError
from simmt.common.textfiles import read_text
from simmt.pipeline.corpus.image_files import CLUTTER
from simmt.pipeline.metrics import METRIC_NAMES
from simmt.pipeline.metrics.sentence_metric import Sentence
from simmt.pipeline.plan import paths

FILE_NAME = re.compile(r"([a-z0-9][a-z0-9_-]*)(?:\..*)?\.(jsonl?)(?:\.gz)?")
ROUNDING = 0.02  # a network's score of one sentence differs a little from batch to batch
REMEDY = "Give what `comet-score --to_json` writes, or objects with src, mt, ref and score."


class Entry(BaseModel, allow_inf_nan=False):
    src: str
    mt: str
    ref: str | None = None  # None for a metric that needs no reference
    score: float = Field(validation_alias=AliasChoices("COMET", "score"), strict=True)


class OutsideScores:
    """Those of one metric."""

    def __init__(self) -> None:
        self._scores: dict[Sentence, float] = {}

    def get(self, sentence: Sentence) -> float | None:
        return self._scores.get(sentence, self._scores.get(sentence._replace(reference="")))

    def read(self, path: Path, by_lines: bool) -> None:
        for where, value in _values(path, by_lines):
            try:
                entry = Entry.model_validate(value)
            except ValidationError as error:
                key = ".".join(map(str, (problem := error.errors()[0])["loc"]))
                reason = f"{key}: {problem['msg']}" if key else "It is no object"
                raise InputError(f"{path}, {where}: {reason}. {REMEDY}") from None
            sentence = plain_sentence(entry.src, entry.mt, entry.ref or "")
            first = self._scores.setdefault(sentence, entry.score)
            if not math.isclose(first, entry.score, rel_tol=ROUNDING, abs_tol=ROUNDING):
                raise InputError(
                    f"{path}, {where} scores {entry.score:g}, but the same sentence scored "
                    f"{first:g} before. Begin the files of another metric with another name."
                )


def plain_sentence(*texts: str) -> Sentence:
    """With single spaces, since other tools strip their lines."""
    return Sentence(*(" ".join(text.split()) for text in texts))


def outside_scores(workspace: Path) -> dict[str, OutsideScores]:
    metrics: dict[str, OutsideScores] = {}
    for path in sorted((folder := workspace / paths.OUTSIDE_SCORES).rglob("[!.]*")):
        if path.is_dir() or CLUTTER.fullmatch(path.name):
            continue
        if not (name := FILE_NAME.fullmatch(path.name.lower())):
            raise InputError(
                f"Cannot tell which metric {path} holds. Name it {folder}/METRIC.json or "
                f"METRIC.ANYTHING.json, or .jsonl for an object a line. {REMEDY}"
            )
        if name[1] in METRIC_NAMES:
            raise InputError(f"{path} has the name of one of simmt's own scores. Rename it.")
        metrics.setdefault(name[1], OutsideScores()).read(path, by_lines=name[2] == "jsonl")
    return metrics


def _values(path: Path, by_lines: bool) -> Iterator[tuple[str, object]]:
    """Each entry, after the words that say where it is."""
    text = read_text(path)
    if by_lines:
        lines = ((n, line) for n, line in enumerate(text.split("\n"), start=1) if line.strip())
        yield from ((f"line {n}", _parsed(line, path, n)) for n, line in lines)
        return
    whole = _parsed(text, path, 1)
    # COMET gives a list for each file that it scored.
    for name, entries in whole.items() if isinstance(whole, dict) else [("the list", whole)]:
        if not isinstance(entries, list):
            raise InputError(f"{path} has no list of sentences under {name}. {REMEDY}")
        yield from ((f"entry {n} of {name}", each) for n, each in enumerate(entries, start=1))


def _parsed(text: str, path: Path, first_line: int) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{path}, line {line} is not valid JSON. Mend it, or end the name in .jsonl if each "
            "line is one object, and in .json if not."
        ) from None
