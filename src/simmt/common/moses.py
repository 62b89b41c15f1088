"""The paper's preprocessing of one line, equal to the Perl scripts of Moses (October 2020)."""

import re
from functools import cache
from typing import Any

from simmt.common import scripts

PAPER_LANGS = ("cs", "de", "en", "fr")
# Most captions are words in Latin letters, with hyphens, commas and a last stop. No language has a
# rule of its own for those, so they are spared some seventy substitutions.
WORD = "[0-9a-z\xdf-\xf6\xf8-\u017f]+"
PLAIN_LINE = re.compile(rf"{WORD}(?:(?:,? |-){WORD})*\.?")
# The decoder's -t puts the source span after each phrase, and -tt adds links and scores to it.
SEGMENTATION = re.compile(r"(?<!\S)\|\d+-\d+(?:,[^|]*)?\|(?!\S)")


def without_region(lang: str) -> str:
    return lang.replace("_", "-").partition("-")[0]


@cache
def _tools(lang: str) -> tuple[Any, Any]:
    from sacremoses import MosesPunctNormalizer, MosesTokenizer  # slow to load

    # Its tables for Chinese and Japanese take seconds to build, and single characters need none.
    tokenizer = MosesTokenizer("und" if lang in scripts.UNSPACED else lang)
    if lang not in PAPER_LANGS:  # Moses would cut a word at each mark that it does not know
        symbol, padded = tokenizer.PAD_NOT_ISALNUM
        tokenizer.PAD_NOT_ISALNUM = re.compile(f"{symbol.pattern}(?<!{scripts.joining()})"), padded
    return MosesPunctNormalizer(lang, perl_parity=True), tokenizer


def tokenize(line: str, lang: str) -> list[str]:
    """Lower-case, normalise punctuation, and tokenise with hyphen splitting and escaping."""
    lang = without_region(lang)
    if PLAIN_LINE.fullmatch(line := scripts.lower(line, lang)):
        return line.replace("-", " @-@ ").replace(",", " ,").replace(".", " .").split()
    return _tokenize_by_rules(line, lang)


def _tokenize_by_rules(line: str, lang: str) -> list[str]:
    normalizer, tokenizer = _tools(lang)
    # Perl sees the line's end, and its rules for a closing quote depend on that.
    normalised = scripts.add_spaces(normalizer.normalize(line + "\n"), lang)
    text = tokenizer.tokenize(normalised, aggressive_dash_splits=True, escape=True, return_str=True)
    tokens: list[str] = text.split()
    # sacremoses keeps an abbreviation's stop even at the end of a line; Moses splits it off.
    if tokens and len(last := tokens[-1]) > 1 and last.endswith(".") and not last.endswith(".."):
        tokens[-1:] = [last[:-1], "."]
    return tokens


@cache
def abbreviations(lang: str) -> frozenset[str]:
    """The words, lower-cased, after which Moses takes a stop for no sentence's end."""
    return frozenset(each.split()[0].lower() for each in _tools(lang)[1].NONBREAKING_PREFIXES)
