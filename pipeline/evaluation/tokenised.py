"""Noticing raw text where Moses tokens belong, which would silently score far too low."""

import re
from collections.abc import Sequence
from pathlib import Path

from simmt.common.errors import InputError

ATTACHED_STOP = re.compile(r"\w[.!?]\s*$")


def looks_raw(lines: Sequence[str]) -> bool:
    """Most lines start with a capital, or end in a stop that is part of a word."""
    raw = sum(line.lstrip()[:1].isupper() or bool(ATTACHED_STOP.search(line)) for line in lines)
    return 2 * raw > len(lines)


def check_tokenised(lines: Sequence[str], references: Sequence[str], path: Path, lang: str) -> None:
    if looks_raw(lines) and not looks_raw(references):
        raise InputError(
            f"{path} looks like raw text, but its reference is tokenised. "
            f"Pass it through `simmt tokenize --lang {lang}`."
        )
