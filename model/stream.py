"""One sentence, translated as its words arrive."""

from dataclasses import dataclass

import torch

from simmt.common.errors import InputError
from simmt.model.decoding import Search
from simmt.model.folder import Model
from simmt.model.vocabulary import refuse_raw

MAX_WORDS = 1000  # or subwords


@dataclass(frozen=True)
class Translation:
    words: list[str]
    delays: list[int]  # how many source words had been read when each word was written

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Stream:
    """One sentence, translated as it arrives. Open it with `Translator.stream`."""

    def __init__(self, search: Search, model: Model, check_tokens: bool = False) -> None:
        self._search = search
        self._model, self._check_tokens = model, check_tokens
        self._source: list[int] = []
        self._last_word: list[str] = []
        self._finished = False

    @property
    def translation(self) -> Translation:
        """All that has been written so far."""
        (hypothesis,) = self._search.hypotheses
        words = self._model.target_vocabulary.decode(hypothesis.ids)
        return Translation(words, list(hypothesis.delays))

    @property
    def has_ended(self) -> bool:
        """Whether the model has ended its translation. It ignores any further words."""
        return not len(self._search.unfinished)

    def push(self, word: str) -> list[str]:
        """Give the next source token. Returns the target tokens that it releases."""
        if self._finished:
            raise InputError("This stream is finished. Open another for the next sentence.")
        if len(word.split()) != 1:
            raise InputError(f"{word!r} is not one token. Push tokens one at a time.")
        if self._check_tokens:
            refuse_raw(word.split(), self._model.source_vocabulary, ended=False)
        self._last_word = word.split()
        ids = self._model.source_vocabulary.encode(self._last_word)
        if len(self._source) + len(ids) > MAX_WORDS:
            unit = self._model.source_vocabulary.unit
            raise InputError(f"A sentence may have {MAX_WORDS:,} {unit}. Finish this one.")
        self._source += ids
        return self._release()

    def finish(self) -> list[str]:
        """End the source. Returns the rest of the translation."""
        if self._check_tokens:
            refuse_raw(self._last_word, self._model.source_vocabulary)
        self._finished = True
        return self._release()

    @torch.inference_mode()
    def _release(self) -> list[str]:
        before = len(self._search.hypotheses[0].delays)
        if len(self._search.unfinished):
            self._search.offer([self._source], self._finished)
            self._search.advance()
        return self.translation.words[before:]
