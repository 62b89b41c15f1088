"""A file of translations: one a line, or SimulEval's instances.log, or the output of fairseq."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.textfiles import (
    check_lengths,
    filled_length,
    parallel_lines,
    read_text,
    split_lines,
)
from simmt.pipeline.corpus.token_signs import has_subwords

Item = TypeVar("Item")

JSON_OBJECT = re.compile(r'\s*\{\s*"\w+"\s*:')
FAIRSEQ_LINE = re.compile(r"([HD])-(\d{1,9})\s+-?(?:\d[\d.e+-]*|inf|nan)(?:\s(.*))?")
END = "</s>"  # older SimulEval logs it as a word


@dataclass(frozen=True)
class TranslationFile:
    path: Path
    lines: list[str]
    is_numbered: bool = False  # then an empty sentence at the end is no stray blank line
    delays: list[list[int]] | None = None
    source_lengths: Sequence[int] = ()  # in the words that the delays count

    @property
    def least_count(self) -> int:
        return len(self.lines) if self.is_numbered else filled_length(self.lines)

    def parallel_to(self, reference: Path, count: int) -> list[str]:
        if not self.is_numbered:
            return parallel_lines(self.lines, self.path, count, reference)
        if len(self.lines) != count:
            raise InputError(
                f"{self.path} has {len(self.lines):,} sentences but {reference} has {count:,}. "
                "Give the output of one whole run on that reference's source."
            )
        return self.lines


def read_translations(path: Path) -> TranslationFile:
    lines = split_lines(read_text(path), str(path))
    if JSON_OBJECT.match(next(filter(str.strip, lines), "")):
        found = _read_simuleval(lines, path)
    elif matches := [*filter(None, map(FAIRSEQ_LINE.fullmatch, lines))]:
        found = _read_fairseq(matches, path)
    else:
        found = TranslationFile(path, lines)
    check_lengths(found.lines, str(path))
    return found


def _read_fairseq(matches: list[re.Match[str]], path: Path) -> TranslationFile:
    """H lines hold tokens. D lines hold them after fairseq has undone subwords or tokenisation."""
    tokens, decoded = ([each for each in matches if each[1] == kind] for kind in "HD")
    if decoded and (not tokens or has_subwords([each[3] or "" for each in tokens])):
        tokens = decoded
    # With --nbest, a sentence has several lines in a row, and the first is the best.
    best = [(n, next(group)[3] or "") for n, group in groupby(tokens, lambda each: int(each[2]))]
    return TranslationFile(path, _in_order(best, path), is_numbered=True)


def _read_simuleval(lines: list[str], path: Path) -> TranslationFile:
    numbered = [
        _instance(line, f"{path}, line {n}") for n, line in enumerate(lines, 1) if line.strip()
    ]
    instances = _in_order(numbered, path)
    sentences = [unicodedata.normalize("NFC", each["prediction"]).split() for each in instances]
    sentences = [words[:-1] if words[-1:] == [END] else words for words in sentences]
    texts = [" ".join(words) for words in sentences]
    if not all(map(_counts_words, instances)):
        notice(f"{path} lacks a delay in source words for each word, so latency is left out.")
        return TranslationFile(path, texts, is_numbered=True)
    delays = [
        each["delays"][: len(words)] for each, words in zip(instances, sentences, strict=True)
    ]
    return TranslationFile(path, texts, True, delays, [each["source_length"] for each in instances])


def _instance(line: str, place: str) -> tuple[int, dict[str, Any]]:
    try:
        instance = json.loads(line)
        json.dumps(instance, ensure_ascii=False).encode()  # JSON can spell half a character
    except (ValueError, RecursionError):
        instance = None
    match instance:
        case {"index": int(index), "prediction": str()} if index >= 0:
            return index, instance
    raise InputError(
        f"{place} is not a whole JSON object with an index and a prediction, as in SimulEval's "
        "instances.log. Give such a log, or plain text with one translation a line."
    )


def _counts_words(instance: dict[str, Any]) -> bool:
    """The delays of speech are milliseconds, which SimulEval writes with a decimal point."""
    match instance:
        case {"delays": list(delays), "source_length": int(length)}:
            return (
                len(delays) == len(instance["prediction"].split())
                and 0 <= length < 2**31
                and all(isinstance(delay, int) and 0 <= delay <= length for delay in delays)
            )
    return False


def _in_order(numbered: list[tuple[int, Item]], path: Path) -> list[Item]:
    ordered = sorted(numbered, key=lambda pair: pair[0])
    for expected, (number, _) in enumerate(ordered):
        if number != expected:
            fault = f"sentence {number} twice" if number < expected else f"no sentence {expected}"
            raise InputError(
                f"{path} has {fault}, counting from 0. Give the output of one whole run."
            )
    return [item for _, item in ordered]
