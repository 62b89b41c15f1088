"""Translating raw text into proper text, in batches or as it arrives."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.model.policies import Policy
from simmt.model.text.reader import End, Reader, Word
from simmt.model.text.stream import TextStream
from simmt.model.text.writer import Piece, TextTranslation, Writer
from simmt.model.translator import Folder, Translator, check_count

Sentences = list[tuple[list[Word], End]]


class TextTranslator:
    """`Translator`'s methods and arguments, on text as people write it.

    Policies and delays still count Moses tokens, so a comma is a word.
    """

    def __init__(self, translator: Translator) -> None:
        self.tokenised = translator
        self.source_lang, self.target_lang = translator.source_lang, translator.target_lang
        self.features = translator.features

    @classmethod
    def load(
        cls,
        folder: Folder | Sequence[Folder],
        device: str | torch.device = "cpu",
        *,
        workspace: Folder = ".",
        trust_code: bool = False,
    ) -> "TextTranslator":
        loaded = cls(Translator.load(folder, device, workspace=workspace, trust_code=trust_code))
        loaded._sentences("Mr. O'Neil")  # sacremoses loads now, and not in the middle of a stream
        return loaded

    @cached_property
    def has_attention(self) -> bool:
        """Whether source words attend over regions."""
        width = self.tokenised.model.network.config.feature_width
        try:
            return bool(width and self.tokenised.attention([["."]], [np.zeros((1, width))]))
        except InputError:
            return False

    def translate(
        self,
        texts: Sequence[str],
        wait_k: int | None = None,
        regions: Sequence[Any] | None = None,
        *,
        policy: str | Policy | None = None,
        beam: int = 1,
    ) -> list[TextTranslation]:
        """The sentences of a text are translated one by one, all with the text's regions."""
        split = [self._sentences(text) for text in _listed(texts)]
        if regions is not None and self.features:
            check_count(texts, regions, "images")
        rows = [(row, words) for row, each in enumerate(split) for words, _ in each if words]
        sources = [[word.token for word in words] for _, words in rows]
        images = None if regions is None or not self.features else [regions[r] for r, _ in rows]
        made = iter(self.tokenised.translate(sources, wait_k, images, policy=policy, beam=beam))
        translations = []
        for sentences in split:
            writer, pieces = Writer(self.target_lang), list[Piece]()
            for words, end in sentences:
                for word in words:
                    writer.read(word)
                if words:
                    sentence = next(made)
                    for token, delay in zip(sentence.words, sentence.delays, strict=True):
                        pieces += writer.write(token, delay)
                pieces += writer.end(end)
            translations.append(TextTranslation(pieces))
        return translations

    def score(
        self,
        texts: Sequence[str],
        translations: Sequence[str],
        wait_k: int | None = None,
        regions: Sequence[Any] | None = None,
        *,
        policy: str | Policy | None = None,
    ) -> list[float]:
        """Each translation's natural log-probability, as one sentence. Case does not count."""
        targets = [tokenize(text, self.target_lang) for text in _listed(translations)]
        return self.tokenised.score(self._tokens(texts), targets, wait_k, regions, policy=policy)

    def attention(self, texts: Sequence[str], regions: Sequence[Any]) -> list[Tensor]:
        """For each text, its words' attention over its regions: [words, regions]."""
        return self.tokenised.attention(self._tokens(texts), regions)

    def measures(
        self, texts: Sequence[str], regions: Sequence[Any]
    ) -> list[dict[str, list[float]]]:
        """For each text, the fusion's own numbers for each word, such as its `gate`."""
        return self.tokenised.measures(self._tokens(texts), regions)

    def stream(
        self, wait_k: int | None = None, regions: Any = None, *, policy: str | Policy | None = None
    ) -> TextStream:
        """`regions` are those of the one picture that all its sentences describe."""
        attends = regions is not None and len(regions) and self.has_attention
        return TextStream(
            Reader(self.source_lang),
            Writer(self.target_lang),
            lambda: self.tokenised.stream(wait_k, regions, policy=policy),
            (lambda tokens: self.tokenised.attention([tokens], [regions])[0]) if attends else None,
        )

    def _sentences(self, text: str) -> Sentences:
        sentences: Sentences = []
        words: list[Word] = []
        for item in Reader(self.source_lang).read(text, ended=True):
            if isinstance(item, Word):
                words.append(item)
            else:
                sentences.append((words, item))
                words = []
        return sentences

    def _tokens(self, texts: Sequence[str]) -> list[list[str]]:
        return [tokenize(text, self.source_lang) for text in _listed(texts)]


def _listed(texts: Sequence[str]) -> Sequence[str]:
    if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
        raise InputError('Pass a list of strings, such as ["A dog runs."].')
    return texts
