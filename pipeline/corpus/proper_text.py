"""Finished lines of Moses tokens as people write them, with no model at hand."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from simmt.model.text.reader import words_of
from simmt.model.text.recaser import Recaser
from simmt.model.text.spelling import spell
from simmt.pipeline.plan import paths


class ProperText:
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
