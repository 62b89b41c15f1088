"""Finished lines of Moses tokens as people write them, with no model at hand."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from simmt.common import scripts
from simmt.common.moses import without_region
from simmt.model.text.reader import ends_sentence, unescape, words_of
from simmt.model.text.recaser import Recaser
from simmt.model.text.typesetter import Typesetter
from simmt.pipeline.plan import paths


class ProperText:
    """The same tokens give the same text, whichever system or person wrote them."""

    def __init__(self, root: Path, lang: str, source_lang: str) -> None:
        file = root / paths.recaser(lang)
        self.recaser = Recaser.load(file) if file.exists() else None
        self._lang, self._source_lang = without_region(lang), source_lang

    def spell(self, tokens: Sequence[str], source: str = "") -> str:
        """A name that the recaser does not know gets the capitals that it has in the `source`."""
        names = _capitalised(source, self._source_lang)
        typesetter, text, wants_capital = Typesetter(self._lang), "", True
        for place, token in enumerate(tokens):
            word = self._form(token, tokens[:place], names)
            if wants_capital and word == word.lower():
                word = scripts.capitalise(word, self._lang)
            wants_capital &= not any(map(str.isalnum, word))
            wants_capital |= bool(ends_sentence(word, "X", self._lang))
            text += typesetter.set(word, is_hyphen=token == "@-@")
        return text

    def _form(self, token: str, before: Sequence[str], names: dict[str, str]) -> str:
        if token in names and not (self.recaser and self.recaser.knows_well(token)):
            return names[token]
        word = self.recaser.form(token, before, self._lang) if self.recaser else unescape(token)
        return word or token


@cache
def _capitalised(source: str, lang: str) -> dict[str, str]:
    """The first word's capital says nothing."""
    return {word.token: word.text for word in words_of(source, lang)[1:] if word.has_capitals}
