"""Translations from another tool: reading them, and checking that they can be scored.

A file has one a line, or is SimulEval's instances.log or the output of fairseq. Lines that were not
prepared as their reference was, or are not in its order, would score far too low. They are
refused, but only on signs that a weak system does not give.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.moses import SEGMENTATION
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
}
STOP = re.compile(r"[.!?\u0964\u3002]\s*$")
LEAST_LINES = 3

SAMPLE_LINES = 1000
CLOSE = 0.6  # a cosine that different sentences seldom reach
CHANCE = 0.03  # the share of lines that unrelated captions misplace

# What to do about a refusal that is mistaken.
IN_COMMAND = "To score the file as it is, add --unchecked."
IN_WORKSPACE = "To score the file as it is, list its system in evaluate.unchecked."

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
        found = TranslationFile(path, [SEGMENTATION.sub("", line) for line in lines])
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
    # SimulEval 1.0 counts the source's end as one more word that is read.
    delays = [
        [min(delay, each["source_length"]) for delay in each["delays"][: len(words)]]
        for each, words in zip(instances, sentences, strict=True)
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
                and all(isinstance(delay, int) and 0 <= delay <= length + 1 for delay in delays)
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


def like_reference(
    lines: list[str],
    references: Sequence[str],
    path: Path,
    lang: str,
    override: str = IN_COMMAND,
    is_checked: bool = True,
) -> list[str]:
    """The tokens to score, in lower case if the reference is. Any other difference is refused."""
    cased = 0 if _count_cased(references) else _count_cased(lines)
    if cased:
        lines = [lower(line, re.split("[-_]", lang)[0]) for line in lines]
    if is_checked:
        refuse_subwords(lines, str(path))
        faults = chain(
            _columns(lines, path),
            _other_tokens(lines, references, path, lang),
            _other_order(lines, references, path),
        )
        _refuse(faults, override)
    if cased:
        notice(
            f"{path} has capitals ({cased:,} lines) and its reference has none, so it is scored "
            "in lower case."
        )
    return [" ".join(line.split()) for line in lines]


def check_raw(lines: Sequence[str], references: Sequence[str], path: Path) -> None:
    """Nothing is mended, since the case and the spaces of raw text are being scored."""
    refuse_subwords(lines, str(path))
    check_kind(lines, path, is_raw=True)
    _refuse(_other_order(lines, references, path), IN_COMMAND)
    if not _count_cased(lines) and _is_most(_count_cased(references), references):
        notice(f"{path} has no capitals, unlike its reference, and with --raw they count.")


def check_kind(lines: Sequence[str], path: Path, is_raw: bool) -> None:
    """Whether the file is raw text or tokens, as the command was told."""
    faults = [*_columns(lines, path)]
    if is_raw and looks_tokenised(lines):
        faults.append(
            f"{path} looks tokenised, but --raw is for text as people write it. Give such text "
            "in every file, or give tokens in every file and remove --raw."
        )
    if not is_raw and _looks_raw(lines):
        faults.append(
            f"{path} looks like raw text. Add --raw for sacreBLEU's cased scores, or pass every "
            "file through `simmt tokenize` for the paper's."
        )
    _refuse(faults, IN_COMMAND)


def _refuse(faults: Iterable[str], override: str) -> None:
    if fault := next(iter(faults), None):
        raise InputError(f"{fault} {override}")


def _columns(lines: Sequence[str], path: Path) -> Iterator[str]:
    if _is_most(count_lines(COLUMNS, lines), lines):
        first = next(n for n, line in enumerate(lines, start=1) if COLUMNS.search(line))
        yield (
            f"{path}, line {first} has several columns, as most of its lines do, and all would "
            "count as words. Keep only the sentences, or give fairseq's output as it was printed."
        )


def _other_tokens(
    lines: Sequence[str], references: Sequence[str], path: Path, lang: str
) -> Iterator[str]:
    tokenize = f"`simmt tokenize --lang {lang}`"
    if _looks_raw(lines) and not _looks_raw(references):
        yield (
            f"{path} looks like raw text, but its reference is tokenised. "
            f"Pass it through {tokenize}."
        )
    pairs = [pair for pair in zip(lines, references, strict=True) if all(map(str.strip, pair))]
    for name, other_name, sides in (
        (str(path), "its reference", pairs),
        (f"The reference of {path}", "that file", [(b, a) for a, b in pairs]),
    ):
        for difference, count in _differences(sides):
            yield (
                f"{name} {difference} ({count:,} lines), unlike {other_name}, so the scores would "
                f"be too low. Pass just the raw sentences once through {tokenize}."
            )


def _differences(pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[str, int]]:
    """What the first of each pair has far more often than the second, and in how many lines."""
    # A poor system says the same thing many times, which is one sign and not many.
    side, other = [*{own for own, _ in pairs}], [theirs for _, theirs in pairs]
    few = max(len(pairs) // 100, min(len(pairs) // 2, LEAST_LINES - 1))
    half = max(len(pairs) // 2, LEAST_LINES - 1)
    counts = [("has capitals", _count_cased(side), _count_cased(other), few)]
    for signs, allowed in ((TOKEN_SIGNS, few), (LINE_SIGNS, half)):
        counts += [
            (name, count_lines(sign, side), count_lines(sign, other), allowed)
            for name, sign in signs.items()
        ]
    # A weak system loses the stop with the sentence's end, so only like ends count.
    ends = [pair for pair in pairs if _last_word(pair[0]) == _last_word(pair[1])]
    stops = count_lines(STOP, [own for own, _ in ends]), count_lines(STOP, other)
    counts.append(("ends its sentences with a stop", *stops, max(half // 2, LEAST_LINES - 1)))
    return ((name, own) for name, own, others, allowed in counts if own > max(allowed, 5 * others))


def _last_word(line: str) -> list[str]:
    return re.findall(r"\w+", line)[-1:]


def _looks_raw(lines: Sequence[str]) -> bool:
    """Most lines start with a capital, or end in a stop that is part of a word."""
    raw = sum(line.lstrip()[:1].isupper() or bool(ATTACHED_STOP.search(line)) for line in lines)
    return _is_most(raw, lines) and not looks_tokenised(lines)


def _is_most(count: int, lines: Sequence[str]) -> bool:
    return 2 * count > sum(bool(line.strip()) for line in lines)


def _count_cased(lines: Sequence[str]) -> int:
    return sum(line != line.lower() for line in lines)


def _other_order(lines: Sequence[str], references: Sequence[str], path: Path) -> Iterator[str]:
    rows = [row for row, line in enumerate(lines) if line.strip() and references[row].strip()]
    rows = rows[:: max(1, len(rows) // SAMPLE_LINES)]
    misplaced = _misplaced({row: lines[row] for row in rows}, references)
    if len(misplaced) > max(1, min(len(rows) // 2, LEAST_LINES - 1), CHANCE * len(rows)):
        row, other = next(iter(misplaced.items()))
        yield (
            f"{path} seems to be in another order than its reference: line {row + 1} is much more "
            f"like the reference's line {other + 1} than its own, and so are others. "
            "If lines were sorted, lost or added, restore their order."
        )


def _misplaced(lines: Mapping[int, str], references: Sequence[str]) -> dict[int, int]:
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

    def cosines_of(line: str) -> NDArray[np.float64]:
        words, shared = sorted(set(line.lower().split())), np.zeros(len(references))
        for word in filter(rows_with.__contains__, words):
            shared[rows_with[word]] += weight(word)
        cosines: NDArray[np.float64] = shared / np.sqrt(sizes * (sum(map(weight, words)) or 1))
        return cosines.round(6)

    # Where the references are much alike, any fluent line is close to one of them.
    likeness = [np.delete(cosines_of(references[row]), row).max(initial=0) for row in lines]
    close = max(CLOSE, np.quantile(likeness or [np.float64(0)], 1 - CHANCE, method="higher"))
    found: dict[int, int] = {}  # by reference, since a poor system says the same thing many times
    for row, line in lines.items():
        cosines = cosines_of(line)
        if cosines.max() > max(close, 3 * cosines[row]):
            found.setdefault(int(cosines.argmax()), row)
    return {row: other for other, row in found.items()}
