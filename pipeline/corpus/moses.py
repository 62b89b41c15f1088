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
from simmt.pipeline.corpus.token_signs import (
    MOSES_MARK,
    is_moses_output,
    looks_tokenised,
    refuse_subwords,
)

PAPER_LANGS = ("cs", "de", "en", "fr")
INNER_HYPHEN = re.compile(r"(?<=[^\W_])-(?=[^\W_])")
ESCAPES = str.maketrans({"'": "&apos;", '"': "&quot;"})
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


def tokenize_lines(
    lines: Sequence[str], lang: str, name: str, *, tokenised: bool = False
) -> list[str]:
    """The tokens of each line of the file `name`, joined by spaces.

    They depend only on that line, and on whether the user says that it is `tokenised` already.
    """
    refuse_subwords(lines, name)

    def tokens(line: str) -> list[str]:
        line = line.translate(ESCAPES) if tokenised else line
        # The rules would take escapes apart, but do no harm to other tokens.
        if MOSES_MARK.search(line) and (tokenised or is_moses_output(line)):
            return INNER_HYPHEN.sub(" @-@ ", scripts.lower(line, _without_region(lang))).split()
        return tokenize(line, lang)

    if not tokenised and (looks_tokenised(lines) or any(map(is_moses_output, lines))):
        _notice_tokens(lines, name)
    made = [" ".join(tokens(line)) for line in lines]
    check_lengths(made, name)
    return made


def _notice_tokens(lines: Sequence[str], name: str) -> None:
    again = [
        number
        for number, line in enumerate(lines, start=1)
        if MOSES_MARK.search(line) and not is_moses_output(line)
    ]
    outcome = (
        f"Line {again[0]} was taken for raw text, so its escapes were tokenised again "
        f"({len(again):,} such lines in all)."
        if again
        else "Its escapes are kept, but only raw text is sure to give the paper's tokens."
    )
    notice(
        f"{name} looks tokenised already, in whole or in part. {outcome} If it is tokenised, say "
        "so with --tokenised, or with corpus.tokenised in params.yaml."
    )


def readable(tokens: list[str], lang: str) -> str:
    """Tokens as a sentence. Only the first letter's case can be restored."""
    lang = _without_region(lang)
    text: str = MosesDetokenizer(lang).detokenize(tokens)
    return scripts.capitalise(scripts.remove_spaces(text, lang), lang)
