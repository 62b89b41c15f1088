"""Translations from another tool: reading them, and checking that they can be scored.

A file has one a line, or is SimulEval's instances.log or the output of fairseq. Lines that were not
prepared as their reference was, or are not in its order, would score far too low.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.scripts import UNSPACED_CHARACTER, lower
from simmt.common.textfiles import (
    check_lengths,
    filled_length,
    parallel_lines,
    read_text,
    split_lines,
)
from simmt.pipeline.corpus.tokens import count_lines, has_subwords, looks_tokenised, refuse_subwords

JSON_OBJECT = re.compile(r'\s*\{\s*"\w+"\s*:')
FAIRSEQ_LINE = re.compile(r"([HD])-(\d{1,9})\s+-?(?:\d[\d.e+-]*|inf|nan)(?:\s(.*))?")
END = "</s>"  # older SimulEval logs it as a word

ATTACHED_STOP = re.compile(r"\w[.!?\u0964\u3002\uff01\uff1f]\s*$")  # Indic and CJK stops too
ODD_SPACE = re.compile(r"\S[^\S \t\r\f]+\S")
COLUMNS = re.compile(r"\S *\t\s*\S|\|\|\|")
# What one side may have many times as often as the other only if it was prepared in another way.
# Those of tokens count from 1 % of the lines. The rest, which chance gives too, count from half.
TOKEN_SIGNS = {
    "was tokenised twice": re.compile(r"&amp; (?:apos|quot) ;|@ - @"),
    "has quotes that are not escaped": re.compile("['\"]"),
    "has punctuation joined to words": re.compile(r"[^\W\d][,!?](?!\S)|[^\W\d]\.\s*$"),
    "has words that are not split into characters": re.compile(f"{UNSPACED_CHARACTER}{{2}}"),
}
LINE_SIGNS = {
    "has a number at one end, like a column of ids or scores": re.compile(r"^\W*\d|\d\W?\s*$"),
    "has tags or markup": re.compile(r"<(?!unk>)/?\w+>|[_#{|]|\[\w+\]"),
    "ends its sentences with a stop": re.compile(r"[.!?\u0964\u3002]\s*$"),
}
LEAST_LINES = 3

SAMPLE_LINES = 1000
CLOSE = 0.6  # a cosine that different sentences seldom reach
CHANCE = 0.03  # the share of lines that unrelated captions misplace

Item = TypeVar("Item")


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


def like_reference(lines: list[str], references: Sequence[str], path: Path, lang: str) -> list[str]:
    """The lines to score. What differs from the reference is mended, refused or noticed."""
    refuse_columns(lines, path)
    cased = 0 if _count_cased(references) else _count_cased(lines)
    if cased:
        lines = [lower(line, re.split("[-_]", lang)[0]) for line in lines]
    check_tokenised(lines, references, path, lang)
    if cased:
        notice(
            f"{path} has capitals ({cased:,} lines) and its reference has none, so it is scored "
            "in lower case."
        )
    check_order(lines, references, path)
    return lines


def like_raw_reference(
    lines: list[str], references: Sequence[str], path: Path, lang: str
) -> list[str]:
    """The lines as they are, since their case and their spaces are being scored."""
    refuse_columns(lines, path)
    refuse_subwords(lines, str(path))
    notice_tokens(lines, path)
    if not _count_cased(lines) and _is_most(_count_cased(references), references):
        notice(f"{path} has no capitals, unlike its reference, and with --raw they count.")
    check_order(lines, references, path)
    return lines


def refuse_columns(lines: Sequence[str], path: Path) -> None:
    if _is_most(count_lines(COLUMNS, lines), lines):
        first = next(n for n, line in enumerate(lines, start=1) if COLUMNS.search(line))
        raise InputError(
            f"{path}, line {first} has several columns, as most of its lines do, and all would "
            "count as words. Keep only the sentences, or give fairseq's output as it was printed."
        )


def notice_tokens(lines: Sequence[str], path: Path) -> None:
    if looks_tokenised(lines):
        notice(f"{path} looks tokenised, but --raw is for text as people write it. Remove --raw.")


def check_tokenised(lines: Sequence[str], references: Sequence[str], path: Path, lang: str) -> None:
    if looks_raw(lines) and not looks_raw(references):
        raise InputError(
            f"{path} looks like raw text, but its reference is tokenised. "
            f"Pass it through `simmt tokenize --lang {lang}`."
        )
    refuse_subwords(lines, str(path))
    for name, side, other_name, other in (
        (str(path), lines, "its reference", references),
        (f"The reference of {path}", references, "that file", lines),
    ):
        if count := count_lines(ODD_SPACE, side):
            notice(
                f"{name} has no-break or other odd spaces ({count:,} lines), at which Meteor does "
                "not part words. Replace them with plain ones."
            )
        for difference, count in _differences(side, other).items():
            notice(
                f"{name} {difference} ({count:,} lines), unlike {other_name}, which lowers the "
                f"scores. Pass just the raw sentences once through `simmt tokenize --lang {lang}`."
            )


def _differences(side: Sequence[str], other: Sequence[str]) -> dict[str, int]:
    """What `side` has far more often than `other`, and in how many lines."""
    few, half = len(side) // 100, max(len(side) // 2, LEAST_LINES - 1)
    counts = [("has capitals", _count_cased(side), _count_cased(other), few)]
    for signs, allowed in ((TOKEN_SIGNS, few), (LINE_SIGNS, half)):
        counts += [
            (name, count_lines(sign, side), count_lines(sign, other), allowed)
            for name, sign in signs.items()
        ]
    return {name: own for name, own, others, allowed in counts if own > max(allowed, 5 * others)}


def looks_raw(lines: Sequence[str]) -> bool:
    """Most lines start with a capital, or end in a stop that is part of a word."""
    raw = sum(line.lstrip()[:1].isupper() or bool(ATTACHED_STOP.search(line)) for line in lines)
    return _is_most(raw, lines)


def _is_most(count: int, lines: Sequence[str]) -> bool:
    return 2 * count > sum(bool(line.strip()) for line in lines)


def _count_cased(lines: Sequence[str]) -> int:
    return sum(line != line.lower() for line in lines)


def check_order(lines: Sequence[str], references: Sequence[str], path: Path) -> None:
    misplaced = misplaced_lines(lines, references)
    if len(misplaced) > max(1, CHANCE * len(lines) / _stride(lines)):
        row, other = next(iter(misplaced.items()))
        notice(
            f"{path} seems to be in another order than its reference: line {row + 1} is much more "
            f"like the reference's line {other + 1} than its own, and so are others. "
            "If lines were sorted, lost or added, the scores are too low. Restore their order."
        )


def misplaced_lines(lines: Sequence[str], references: Sequence[str]) -> dict[int, int]:
    """Lines that are close to another line's reference and far from their own, with that line.

    Closeness is the cosine between sets of words, in which rare words weigh most.
    """
    holders = defaultdict(list)
    for row, reference in enumerate(references):
        for word in set(reference.lower().split()):
            holders[word].append(row)
    rows_with = {word: np.array(rows) for word, rows in holders.items()}

    def weight(word: str) -> float:
        return float(np.log((len(references) + 1) / len(rows_with.get(word, [0]))) ** 2)

    sizes = np.full(len(references), 1e-9)
    for word, rows in rows_with.items():
        sizes[rows] += weight(word)
    found: dict[int, int] = {}  # by reference, since a poor system says the same thing many times
    for row in range(0, len(lines), _stride(lines)):
        words, shared = sorted(set(lines[row].lower().split())), np.zeros(len(references))
        for word in filter(rows_with.__contains__, words):
            shared[rows_with[word]] += weight(word)
        cosines = shared / np.sqrt(sizes * (sum(map(weight, words)) or 1))
        if cosines.max() > max(CLOSE, 3 * cosines[row]):
            found.setdefault(int(cosines.argmax()), row)
    return {row: other for other, row in found.items()}


def _stride(lines: Sequence[str]) -> int:
    return max(1, len(lines) // SAMPLE_LINES)
