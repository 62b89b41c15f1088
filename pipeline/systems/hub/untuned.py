"""A pretrained translator as it is: on raw text, and with no training on prefixes."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from simmt.common.moses import tokenize
from simmt.features.hub import TRANSLATOR_FILES, TRANSLATOR_WEIGHTS
from simmt.model.folder import Model
from simmt.model.hub.network import UNWANTED, HubEncoded, HubNetwork
from simmt.model.hub.vocabulary import FIRST_PIECE, WORD_END, HubVocabulary
from simmt.model.network import Encoded, Prediction
from simmt.model.stream import Translation
from simmt.model.text.reader import words_of
from simmt.model.translator import Translator
from simmt.model.vocabulary import EOS, PAD
from simmt.pipeline.plan.hub import HubModel
from simmt.pipeline.runtime.cache import content_key, files_key
from simmt.pipeline.training.pretrained import Pretrained

STOPS = set(".!?")
APART = "\N{SNOWMAN}"  # no piece joins it to what follows


class HubTranslation(NamedTuple):
    text: str  # cased and detokenised
    tokens: list[str]
    delays: list[int]  # of each token, in source tokens


class AsTyped(HubVocabulary):
    """It reads each token's text, with any space before it, and writes from space to space."""

    def _spelling(self, word: str) -> list[int]:
        if word.startswith(" "):
            return self.pieces_of(word.lstrip())
        return self.pieces_of(APART + word)[len(self.pieces_of(APART)) :]

    def _word(self, text: str) -> str:
        return text


class Untuned(HubNetwork):
    """It takes each prefix for a whole sentence, so it must be kept from ending with one."""

    stops: Tensor  # the ids that have a sentence's last mark

    def prefixes(self, source: Tensor, read: Tensor) -> Tensor:
        is_next = torch.arange(source.shape[1], device=read.device) == read[:, None]
        return super().prefixes(source, read).masked_fill(is_next & (source != PAD), EOS)

    def predict(
        self, target: Tensor, encoded: Encoded, read: Tensor, past: list[Any] | None
    ) -> Prediction:
        assert isinstance(encoded, HubEncoded)
        prediction = super().predict(target, encoded, read, past)
        logits = prediction.logits
        goes_on = encoded.source.gather(1, read - 1)[:, 0] != EOS
        logits[goes_on, EOS] += UNWANTED
        last_piece = encoded.source.gather(1, (read - 2).clamp(min=0))[:, 0]
        is_early = goes_on & ~torch.isin(last_piece, self.stops)
        # A word that it would have put a stop to is complete.
        ends = logits[:, WORD_END].logaddexp(logits[:, self.stops].logsumexp(dim=1))
        is_inside = is_early & (target[:, -1] >= FIRST_PIECE)
        logits[is_inside, WORD_END] = ends[is_inside]
        logits[:, self.stops] += UNWANTED * is_early[:, None]
        return prediction


class HubTranslator:
    """The network is loaded when it is first needed, as its translations may all be cached."""

    def __init__(
        self, model: HubModel, langs: tuple[str, str], workspace: Path, device: torch.device
    ) -> None:
        self._pretrained, self._codes = Pretrained(model, langs, workspace), model.codes
        self._device = device
        self.source_lang, self.target_lang = langs

    @cached_property
    def key(self) -> str:
        patterns, folder = (*TRANSLATOR_FILES, *TRANSLATOR_WEIGHTS), self._pretrained.folder
        files = sorted(file for pattern in patterns for file in folder.glob(pattern))
        return content_key(files_key(files), self.source_lang, self.target_lang, self._codes)

    def translate(
        self, lines: Sequence[str], wait_k: int | None = None, beam: int = 1
    ) -> list[HubTranslation]:
        sources = [as_typed(line, self.source_lang) for line in lines]
        return [*map(self._tokenised, self._translator.translate(sources, wait_k, beam=beam))]

    def _tokenised(self, made: Translation) -> HubTranslation:
        delays: list[int] = []
        tokens = tokenize(text := " ".join(filter(None, made.words)), self.target_lang)
        for count, delay in enumerate(made.delays, start=1):
            written = tokenize(" ".join(made.words[:count]), self.target_lang)
            delays += [delay] * (len(written) - len(delays))
        return HubTranslation(text, tokens, (delays + delays[-1:] * len(tokens))[: len(tokens)])

    @cached_property
    def _translator(self) -> Translator:
        network, tokenizer = self._pretrained.network(Untuned), self._pretrained.tokenizer
        vocabulary = AsTyped(tokenizer, network.config.target_size)
        pieces = enumerate(vocabulary.open_subwords, start=FIRST_PIECE)
        stops = [each for each, piece in pieces if STOPS & set(piece)]
        network.register_buffer("stops", torch.tensor(stops, dtype=torch.long))
        langs = self.source_lang, self.target_lang
        return Translator(Model(network.to(self._device), vocabulary, vocabulary, *langs))


def as_typed(line: str, lang: str) -> list[str]:
    """The raw text of each of its Moses tokens."""
    return [" " * (w.spaced or not n) + w.text for n, w in enumerate(words_of(line, lang))]
