"""Files of lines as the paper's tokens, which they may be already, and tokens as text again."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from simmt.common import scripts
from simmt.common.errors import InputError
from simmt.common.moses import tokenize, without_region
from simmt.common.textfiles import check_lengths
from simmt.model.text.reader import words_of
from simmt.model.text.recaser import Recaser
from simmt.model.text.typesetter import spell
from simmt.pipeline.plan import paths

MOSES_MARK = re.compile(r"@-@|&(?:amp|apos|quot|lt|gt|#91|#93|#124);")
TOKENISED = re.compile(r" \.\s*$| @-@ |(?<!\S)&(?:apos|quot);|&apos; ")
RAW = re.compile(r"\w[.!?]\s*$|\w, ")
# Moses leaves none of these: a bare special character, or an escape inside a word.
UNTOUCHED = re.compile(r"""['"<>|[\]]|\(\w|\w\)|\S&(?!apos;)|&(?!apos;)#?\w+;\S|\w&apos;\w""")
SUBWORD = re.compile(r"\w@@ |(?<!\S)\u2581\w")  # of BPE and of SentencePiece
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
    Tokens that were not declared are refused where that changes the result.
    `first` is the number of the first line, if the file comes in parts.
    """
    refuse_subwords(lines, name, first)
    made = [_tokens(line, lang, tokenised) for line in lines]
    if not tokenised and looks_tokenised(lines):
        for number, (line, tokens) in enumerate(zip(lines, made, strict=True), first):
            is_tokens = MOSES_MARK.search(line) or is_moses_output(line.translate(ESCAPES))
            if is_tokens and tokens != _tokens(line, lang, tokenised=True):
                raise InputError(
                    f"{name} looks tokenised already, and line {number} would be split again: "
                    f"{line[:80]!r}. Give the raw text, or say that it is tokenised, with "
                    "--tokenised or with corpus.tokenised in params.yaml."
                )
    check_lengths(made, name, first)
    return made


def _tokens(line: str, lang: str, tokenised: bool) -> str:
    line = line.translate(ESCAPES) if tokenised else line
    # The rules would take escapes apart, but do no harm to other tokens.
    if MOSES_MARK.search(line) and (tokenised or is_moses_output(line)):
        lower = scripts.lower(line, without_region(lang))
        return " ".join(INNER_HYPHEN.sub(" @-@ ", lower).split())
    return " ".join(tokenize(line, lang))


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
    """Delays and scores count words, so subwords would change both."""
    if has_subwords(lines):
        first = next(n for n, line in enumerate(lines, start) if SUBWORD.search(line))
        raise InputError(
            f"{name}, line {first}: the text is split into subwords (@@ or \u2581). "
            "Join them into words."
        )


class Detokeniser:
    """The same tokens give the same text, whichever system or person wrote them."""

    def __init__(self, root: Path, lang: str, source_lang: str) -> None:
        file = root / paths.recaser(lang)
        self.recaser = Recaser.load(file) if file.exists() else None
        self._lang, self._source_lang = lang, source_lang

    def spell(self, tokens: Sequence[str], source: str = "") -> str:
        """A name that the recaser does not know gets the capitals that it has in the `source`."""
        return spell(tokens, self._lang, self.recaser, _capitalised(source, self._source_lang))


@cache
def _capitalised(source: str, lang: str) -> dict[str, str]:
    """The first word's capital says nothing."""
    return {word.token: word.text for word in words_of(source, lang)[1:] if word.has_capitals}


def readable(tokens: list[str], lang: str) -> str:
    """Tokens as a sentence. Only the first letter's case can be restored."""
    from sacremoses import MosesDetokenizer  # slow to load

    lang = without_region(lang)
    text: str = MosesDetokenizer(lang).detokenize(tokens)
    return scripts.capitalise(scripts.remove_spaces(text, lang), lang)
