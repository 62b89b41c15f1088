"""Translations that were not prepared as their reference was, and would score far too low."""

import re
from collections.abc import Sequence
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.scripts import UNSPACED_CHARACTER, lower
from simmt.pipeline.corpus.token_signs import count_lines, looks_tokenised, refuse_subwords
from simmt.pipeline.evaluation.line_order import check_order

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


def looks_raw(lines: Sequence[str]) -> bool:
    """Most lines start with a capital, or end in a stop that is part of a word."""
    raw = sum(line.lstrip()[:1].isupper() or bool(ATTACHED_STOP.search(line)) for line in lines)
    return _is_most(raw, lines)


def _is_most(count: int, lines: Sequence[str]) -> bool:
    return 2 * count > sum(bool(line.strip()) for line in lines)


def _count_cased(lines: Sequence[str]) -> int:
    return sum(line != line.lower() for line in lines)


def refuse_columns(lines: Sequence[str], path: Path) -> None:
    if _is_most(count_lines(COLUMNS, lines), lines):
        first = next(n for n, line in enumerate(lines, start=1) if COLUMNS.search(line))
        raise InputError(
            f"{path}, line {first} has several columns, as most of its lines do, and all would "
            "count as words. Keep only the sentences, or give fairseq's output as it was printed."
        )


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
