"""The paper's preprocessing, equal to the Perl scripts of Moses (October 2020)."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.textfiles import check_lengths
from simmt.pipeline.corpus import scripts
from simmt.pipeline.corpus.token_signs import MOSES_MARK, looks_tokenised, refuse_subwords

PAPER_LANGS = ("cs", "de", "en", "fr")
INNER_HYPHEN = re.compile(r"(?<=[^\W_])-(?=[^\W_])")
# Most captions are words in Latin letters, with hyphens, commas and a last stop. No language has a
# rule of its own for those, so they are spared some seventy substitutions.
WORD = "[0-9a-z\xdf-\xf6\xf8-\u017f]+"
PLAIN_LINE = re.compile(rf"{WORD}(?:(?:,? |-){WORD})*\.?")


def check_lang(lang: str) -> None:
    """Moses would silently treat a name such as `German` as a language with no rules."""
    if not re.fullmatch("[a-z]{2,3}([-_][A-Za-z0-9]+)*", lang):
        raise InputError(f"{lang!r} is not a language code. Use one such as en, de, fr or pt-BR.")


def _without_region(lang: str) -> str:
    return lang.replace("_", "-").partition("-")[0]


@cache
def _tools(lang: str) -> tuple[Any, Any]:
    # Its tables for Chinese and Japanese take seconds to build, and single characters need none.
    tokenizer = MosesTokenizer("und" if lang in scripts.UNSPACED else lang)
    if lang not in PAPER_LANGS:  # Moses would cut a word at each mark that it does not know
        symbol, padded = tokenizer.PAD_NOT_ISALNUM
        tokenizer.PAD_NOT_ISALNUM = re.compile(f"{symbol.pattern}(?<!{scripts.joining()})"), padded
    return MosesPunctNormalizer(lang, perl_parity=True), tokenizer


def tokenize(line: str, lang: str) -> list[str]:
    """Lower-case, normalise punctuation, and tokenise with hyphen splitting and escaping."""
    lang = _without_region(lang)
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


def tokenize_lines(lines: Sequence[str], lang: str, name: str) -> list[str]:
    """The tokens of each line of the file `name`, joined by spaces. None is tokenised twice."""
    refuse_subwords(lines, name)
    if is_tokenised := looks_tokenised(lines):
        notice(
            f"{name} looks tokenised already, so its tokens and escapes are kept. "
            "Only raw text is sure to give the paper's tokens."
        )

    def tokens(line: str) -> list[str]:
        if is_tokenised and MOSES_MARK.search(line):
            return INNER_HYPHEN.sub(" @-@ ", scripts.lower(line, _without_region(lang))).split()
        return tokenize(line, lang)

    tokenised = [" ".join(tokens(line)) for line in lines]
    check_lengths(tokenised, name)
    return tokenised


def readable(tokens: list[str], lang: str) -> str:
    """Tokens as a sentence. Only the first letter's case can be restored."""
    lang = _without_region(lang)
    text: str = MosesDetokenizer(lang).detokenize(tokens)
    return scripts.capitalise(scripts.remove_spaces(text, lang), lang)
