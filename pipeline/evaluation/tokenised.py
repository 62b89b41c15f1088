"""Noticing raw text where Moses tokens belong, which would silently score far too low."""

import re
from collections.abc import Sequence
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.pipeline.corpus.token_signs import count_lines, refuse_subwords

ATTACHED_STOP = re.compile(r"\w[.!?\u0964\u3002\uff01\uff1f]\s*$")  # Indic and CJK stops too
ODD_SPACE = re.compile(r"\S[^\S \t\r\f]+\S")
# Signs of another tokenisation, if the reference has none.
MISMATCHES = {
    "was tokenised twice": re.compile(r"&amp; (?:apos|quot) ;|@ - @"),
    "has quotes that are not escaped as in its reference": re.compile("['\"]"),
}


def looks_raw(lines: Sequence[str]) -> bool:
    """Most lines start with a capital, or end in a stop that is part of a word."""
    raw = sum(line.lstrip()[:1].isupper() or bool(ATTACHED_STOP.search(line)) for line in lines)
    return 2 * raw > sum(bool(line.strip()) for line in lines)


def check_tokenised(lines: Sequence[str], references: Sequence[str], path: Path, lang: str) -> None:
    if looks_raw(lines) and not looks_raw(references):
        raise InputError(
            f"{path} looks like raw text, but its reference is tokenised. "
            f"Pass it through `simmt tokenize --lang {lang}`."
        )
    refuse_subwords(lines, str(path))
    for name, side in ((path, lines), (f"The reference of {path}", references)):
        if count := count_lines(ODD_SPACE, side):
            notice(
                f"{name} has no-break or other odd spaces ({count:,} lines), at which Meteor does "
                "not part words. Replace them with plain ones."
            )
    for mismatch, sign in MISMATCHES.items():
        count = count_lines(sign, lines)
        if count > len(lines) // 100 and not count_lines(sign, references):
            notice(
                f"{path} {mismatch} ({count:,} lines), which lowers its scores. "
                f"Pass the raw translation once through `simmt tokenize --lang {lang}`."
            )
