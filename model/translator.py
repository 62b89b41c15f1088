"""Translating with a trained model, in batches or word by word."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from simmt.common.errors import InputError
from simmt.model.decoding import Hypothesis, Predictor, Search
from simmt.model.folder import Model, read_model
from simmt.model.inputs import RegionBatch, pad_regions, pad_words
from simmt.model.kernels.one_sentence import OneSentenceNetwork
from simmt.model.policies import Policy, chosen_policy
from simmt.model.provenance import check_same_detector
from simmt.model.vocabulary import EOS, Vocabulary

MAX_WORDS = 1000  # or pieces of words
BATCH_SENTENCES = 128
BATCH_WORDS = 4096

Sentence = str | Sequence[str]  # Moses tokens, in a list or joined by spaces


@dataclass(frozen=True)
class Translation:
    words: list[str]
    delays: list[int]  # how many source words had been read when each word was written

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Translator:
    """Reads and writes Moses tokens. It reads the whole sentence first, unless it is given `wait_k`
    or the name of a `policy`, such as "wait-1-to-2-65".

    A model that sees images needs `regions`: for each sentence a [regions, width] array, an entry
    of a `FeatureStore`, or None where there is no image. A text-only model ignores them.
    An entry of a store that another detector made is refused.
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], device: str | torch.device = "cpu"
    ) -> "Translator":
        return cls(read_model(Path(folder), torch.device(device)))

    @property
    def source_lang(self) -> str:
        return self._model.source_lang

    @property
    def target_lang(self) -> str:
        return self._model.target_lang

    @property
    def features(self) -> dict[str, Any] | None:
        """The detector settings and weights digest of its features; None if it is text-only."""
        return self._model.features

    @torch.inference_mode()
    def translate(
        self,
        sentences: Sequence[Sentence],
        wait_k: int | None = None,
        regions: Sequence[Any] | None = None,
        *,
        policy: str | None = None,
    ) -> list[Translation]:
        decode = self._model.target_vocabulary.decode
        hypotheses = self._search(sentences, chosen_policy(wait_k, policy), regions, None)
        return [Translation(decode(each.ids), each.delays) for each in hypotheses]

    @torch.inference_mode()
    def score(
        self,
        sentences: Sequence[Sentence],
        translations: Sequence[Sentence],
        wait_k: int | None = None,
        regions: Sequence[Any] | None = None,
        *,
        policy: str | None = None,
    ) -> list[float]:
        """Each translation's natural log-probability, its end included."""
        _check_count(sentences, translations, "translations")
        targets = _encode(translations, self._model.target_vocabulary)
        hypotheses = self._search(sentences, chosen_policy(wait_k, policy), regions, targets)
        return [each.log_probability for each in hypotheses]

    @torch.inference_mode()
    def attention(self, sentences: Sequence[Sentence], regions: Sequence[Any]) -> list[Tensor]:
        """For each sentence, its words' attention over its regions: [words, regions].

        That of a word in pieces is its last piece's, which alone has seen all of it.
        """
        network, vocabulary = self._model.network, self._model.source_vocabulary
        sources = _encode(sentences, vocabulary)
        found = {}
        for rows, batch in self._batches(sources, regions):
            source = pad_words([[*sources[row], EOS] for row in rows], network.device)
            attention = network.encode(source, network.fusion.prepare(batch)).attention
            if attention is None:
                raise InputError("This model has no attention over regions. Load one that has.")
            for row, weights, real in zip(rows, attention.cpu(), batch.mask.cpu(), strict=True):
                last_pieces = [end - 1 for end in vocabulary.word_ends(sources[row])]
                found[row] = weights[last_pieces][:, real]
        return [found[row] for row in range(len(sources))]

    @torch.inference_mode()
    def stream(
        self, wait_k: int | None = None, regions: Any = None, *, policy: str | None = None
    ) -> "Stream":
        """Start one sentence. `regions` are those of its one image."""
        ((_, batch),) = self._batches([[]], None if regions is None else [regions])
        search = Search(self._model, self._stream_network, batch, chosen_policy(wait_k, policy))
        return Stream(search, self._model)

    @cached_property
    def _stream_network(self) -> Predictor:
        network = self._model.network
        return OneSentenceNetwork(network) if network.device.type == "cpu" else network

    def _search(
        self,
        sentences: Sequence[Sentence],
        policy: Policy,
        regions: Sequence[Any] | None,
        targets: list[list[int]] | None,
    ) -> list[Hypothesis]:
        network = self._model.network
        sources = _encode(sentences, self._model.source_vocabulary)
        found: dict[int, Hypothesis] = {}
        for rows, batch in self._batches(sources, regions):
            search = Search(self._model, network, batch, policy)
            search.offer([sources[row] for row in rows], ended=True)
            forced = [[*targets[row], EOS] for row in rows] if targets else None
            search.advance(pad_words(forced, network.device) if forced else None)
            found.update(zip(rows, search.hypotheses, strict=True))
        return [found[row] for row in range(len(sources))]

    def _batches(
        self, sources: list[list[int]], regions: Sequence[Any] | None
    ) -> Iterator[tuple[list[int], RegionBatch]]:
        """Rows of similar length, with their regions."""
        network = self._model.network
        width = network.config.feature_width
        if width and regions is None:
            raise InputError("This model needs an image. Pass its features as `regions`.")
        if not width or regions is None:
            regions = [None] * len(sources)
        _check_count(sources, regions, "images")
        order = sorted(range(len(sources)), key=lambda row: -len(sources[row]))
        while order:
            size = min(BATCH_SENTENCES, BATCH_WORDS // (len(sources[order[0]]) + 1))
            rows, order = order[:size], order[size:]
            images = [regions[row] for row in rows]
            for image in images:
                if self.features and (origin := getattr(image, "provenance", None)):
                    check_same_detector(self.features, origin)
            yield rows, pad_regions(images, width, network.device)


class Stream:
    """One sentence, translated as it arrives. Open it with `Translator.stream`."""

    def __init__(self, search: Search, model: Model) -> None:
        self._search = search
        self._model = model
        self._source: list[int] = []
        self._finished = False

    @property
    def translation(self) -> Translation:
        """All that has been written so far."""
        (hypothesis,) = self._search.hypotheses
        words = self._model.target_vocabulary.decode(hypothesis.ids)
        return Translation(words, list(hypothesis.delays))

    def push(self, word: str) -> list[str]:
        """Give the next source token. Returns the target tokens that it releases."""
        if self._finished:
            raise InputError("This stream is finished. Open another for the next sentence.")
        if len(word.split()) != 1:
            raise InputError(f"{word!r} is not one token. Push tokens one at a time.")
        ids = self._model.source_vocabulary.encode(word.split())
        if len(self._source) + len(ids) > MAX_WORDS:
            unit = self._model.source_vocabulary.unit
            raise InputError(f"A sentence may have {MAX_WORDS:,} {unit}. Finish this one.")
        self._source += ids
        return self._release()

    def finish(self) -> list[str]:
        """End the source. Returns the rest of the translation."""
        self._finished = True
        return self._release()

    @torch.inference_mode()
    def _release(self) -> list[str]:
        before = len(self._search.hypotheses[0].delays)
        if len(self._search.unfinished):
            self._search.offer([self._source], self._finished)
            self._search.advance()
        return self.translation.words[before:]


def _encode(sentences: Sequence[Sentence], vocabulary: Vocabulary) -> list[list[int]]:
    if isinstance(sentences, str):
        raise InputError("Pass a list of sentences, not one string.")
    encoded = [vocabulary.encode(s.split() if isinstance(s, str) else s) for s in sentences]
    for number, ids in enumerate(encoded, start=1):
        if len(ids) > MAX_WORDS:
            raise InputError(
                f"Sentence {number} has {len(ids):,} {vocabulary.unit}; "
                f"the limit is {MAX_WORDS:,}. Split it."
            )
    return encoded


def _check_count(sentences: Sequence[object], others: Sequence[object], what: str) -> None:
    if len(sentences) != len(others):
        raise InputError(
            f"{len(sentences)} sentences came with {len(others)} {what}. Give one each."
        )
