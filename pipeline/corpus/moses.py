"""The paper's preprocessing of files, which may be tokenised already."""

import re
from collections.abc import Sequence

from sacremoses import MosesDetokenizer

from simmt.common import scripts
from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.moses import tokenize as tokenize
from simmt.common.moses import without_region
from simmt.common.textfiles import check_lengths
from simmt.pipeline.corpus.token_signs import (
    MOSES_MARK,
    is_moses_output,
    looks_tokenised,
    refuse_subwords,
)

INNER_HYPHEN = re.compile(r"(?<=[^\W_])-(?=[^\W_])")
ESCAPES = str.maketrans({"'": "&apos;", '"': "&quot;"})


def check_lang(lang: str) -> None:
    """Moses would silently treat a name such as `German` as a language with no rules."""
    if not re.fullmatch("[a-z]{2,3}([-_][A-Za-z0-9]+)*", lang):
        raise InputError(f"{lang!r} is not a language code. Use one such as en, de, fr or pt-BR.")


def tokenize_lines(
    lines: Sequence[str], lang: str, name: str, *, tokenised: bool = False, first: int = 1
) -> list[str]:
    """The tokens of each line of the file `name`, joined by spaces.

    They depend only on that line, and on whether the user says that it is `tokenised` already.
    `first` is the number of the first line, if the file comes in parts.
    """
    refuse_subwords(lines, name, first)

    def tokens(line: str) -> list[str]:
        line = line.translate(ESCAPES) if tokenised else line
        # The rules would take escapes apart, but do no harm to other tokens.
        if MOSES_MARK.search(line) and (tokenised or is_moses_output(line)):
            return INNER_HYPHEN.sub(" @-@ ", scripts.lower(line, without_region(lang))).split()
        return tokenize(line, lang)

    if (
        first == 1
        and not tokenised
        and (looks_tokenised(lines) or any(map(is_moses_output, lines)))
    ):
        _notice_tokens(lines, name)
    made = [" ".join(tokens(line)) for line in lines]
    check_lengths(made, name, first)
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
    lang = without_region(lang)
    text: str = MosesDetokenizer(lang).detokenize(tokens)
    return scripts.capitalise(scripts.remove_spaces(text, lang), lang)
