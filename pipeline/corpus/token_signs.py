"""Telling raw text from tokens and from subwords."""

import re
from collections.abc import Sequence

from simmt.common.errors import InputError

MOSES_MARK = re.compile(r"@-@|&(?:amp|apos|quot|lt|gt|#91|#93|#124);")
TOKENISED = re.compile(r" \.\s*$| @-@ |(?<!\S)&(?:apos|quot);|&apos; ")
RAW = re.compile(r"\w[.!?]\s*$|\w, ")
# Moses leaves none of these: a bare special character, or an escape inside a word.
UNTOUCHED = re.compile(r"""['"<>|[\]]|\(\w|\w\)|\S&(?!apos;)|&(?!apos;)#?\w+;\S|\w&apos;\w""")
SUBWORD = re.compile(r"\w@@ |(?<!\S)\u2581\w")  # of BPE and of SentencePiece


def count_lines(sign: re.Pattern[str], lines: Sequence[str]) -> int:
    return sum(bool(sign.search(line)) for line in lines)


def looks_tokenised(lines: Sequence[str]) -> bool:
    """More lines show a tokeniser's work than have punctuation attached to a word."""
    return count_lines(TOKENISED, lines) > max(count_lines(RAW, lines), len(lines) // 100)


def is_moses_output(line: str) -> bool:
    """The line has Moses' own marks and no sign of raw text. No other line has a say in this."""
    # Text from the web has `&amp;` too, so that counts only in a lower-cased line.
    marked = MOSES_MARK.search(line if line == line.lower() else line.replace("&amp;", ""))
    return bool(marked) and not (RAW.search(line) or UNTOUCHED.search(line))


def has_subwords(lines: Sequence[str]) -> bool:
    return count_lines(SUBWORD, lines) > len(lines) // 100


def refuse_subwords(lines: Sequence[str], name: str, start: int = 1) -> None:
    """Delays and scores count words, so pieces of words would change both."""
    if has_subwords(lines):
        first = next(n for n, line in enumerate(lines, start) if SUBWORD.search(line))
        raise InputError(
            f"{name}, line {first}: the text is split into subwords (@@ or \u2581). "
            "Join them into words."
        )
