"""The paper's preprocessing, equal to the Perl scripts of Moses (October 2020)."""

import re
from functools import cache
from typing import Any

from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer

from simmt.common.errors import InputError


def check_lang(lang: str) -> None:
    """Moses would silently treat a name such as `German` as a language with no rules."""
    if not re.fullmatch("[a-z]{2,3}", lang):
        raise InputError(f"{lang!r} is not a language code. Use one such as en, de, fr or cs.")


@cache
def _tools(lang: str) -> tuple[Any, Any]:
    return MosesPunctNormalizer(lang, perl_parity=True), MosesTokenizer(lang)


def tokenize(line: str, lang: str) -> list[str]:
    """Lower-case, normalise punctuation, and tokenise with hyphen splitting and escaping."""
    normalizer, tokenizer = _tools(lang)
    # Perl sees the line's end, and its rules for a closing quote depend on that.
    normalised = normalizer.normalize(line.lower() + "\n")
    text = tokenizer.tokenize(normalised, aggressive_dash_splits=True, escape=True, return_str=True)
    tokens: list[str] = text.split()
    # sacremoses keeps an abbreviation's stop even at the end of a line; Moses splits it off.
    if tokens and len(last := tokens[-1]) > 1 and last.endswith(".") and not last.endswith(".."):
        tokens[-1:] = [last[:-1], "."]
    return tokens


def readable(tokens: list[str], lang: str) -> str:
    """Tokens as a sentence. Only the first letter's case can be restored."""
    text: str = MosesDetokenizer(lang).detokenize(tokens)
    return text[:1].upper() + text[1:]
