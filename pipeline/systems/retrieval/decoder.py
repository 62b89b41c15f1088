"""Of the descriptions that a describer proposes, taking the nearest to the source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from simmt.model.folder import Model
from simmt.model.inputs import pad_regions, pad_words
from simmt.model.vocabulary import EOS, PAD
from simmt.pipeline.corpus.selection import selected_references, selected_sources, selected_text
from simmt.pipeline.metrics import open_ranking_metric, paraphrases_in
from simmt.pipeline.plan import TRAIN, Split, paths
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.systems.composite import CompositeDecoder
from simmt.pipeline.systems.decoder import About, SplitInput, cached
from simmt.pipeline.systems.nbest import Candidate, NBestLists, oracle
from simmt.pipeline.systems.outputs import Output

BATCH = 256
Text = Sequence[Sequence[str]]


class RetrievalDecoder(CompositeDecoder):
    def about(self) -> About:
        summary = (
            f"Of {self.entry.candidates} descriptions by {self.entry.describer}, the nearest to "
            f"the source as {self.entry.encoder} encodes it."
        )
        return About(summary, is_unconstrained=True)  # it has learnt from the descriptions

    def policies(self, split: Split) -> list[str]:
        return ["full"] if split.source_lang else []

    def candidates(self, given: SplitInput) -> list[list[str]]:
        unread = replace(given, sources=[[] for _ in given.sources])
        return self.member(self.entry.describer).n_best(unread, self.entry.candidates)

    def translate(self, given: SplitInput, policy: str) -> Output:
        describer, encoder = map(self.member, (self.entry.describer, self.entry.encoder))
        lists = self.candidates(given)

        @torch.inference_mode()
        def compute() -> list[str]:
            wanted = _source_vectors(encoder.model, given.sources) @ self._map
            chosen = []
            for place, captions in zip(wanted, lists, strict=True):
                found = self._caption_vectors([each.split() for each in captions])
                chosen.append(
                    captions[int(functional.cosine_similarity(found, place[None]).argmax())]
                )
            return chosen

        what = f"the translation of {given.split.name} by {self.name}"
        inputs = (
            describer.key,
            encoder.key,
            content_key(self._train),
            self.entry.ridge,
            given.key,
            lists,
        )
        cache = self.machine.cache
        lines = cached(cache, what, "retrieval", inputs, compute, list[str], len(lists))
        return self.after_reading_all(given, lines)

    def proper(self, given: SplitInput, output: Output) -> list[str]:
        return self.member(self.entry.describer).spelt(output.lines)

    @cached_property
    def _train(self) -> tuple[Text, Text]:
        train = self.plan.splits[TRAIN]
        return selected_sources(train), selected_text(self.lang, train)

    @cached_property
    def _map(self) -> Tensor:
        """From a source's vector to its translation's, by ridge regression."""
        sources = _source_vectors(self.member(self.entry.encoder).model, self._train[0])
        square = sources.T @ sources + self.entry.ridge * torch.eye(sources.shape[1])
        solved: Tensor = torch.linalg.solve(
            square, sources.T @ self._caption_vectors(self._train[1])
        )
        return solved

    def _caption_vectors(self, captions: Text) -> Tensor:
        """What all captions share would hide what tells them apart, so it is taken away."""
        return _mean_embeddings(self.member(self.entry.describer).model, captions) - self._centre

    @cached_property
    def _centre(self) -> Tensor:
        model = self.member(self.entry.describer).model
        return _mean_embeddings(model, self._train[1]).mean(dim=0)


class CeilingDecoder(RetrievalDecoder):
    """It looks at the references, so it shows only what a perfect choice would reach."""

    def about(self) -> About:
        summary = f"The best of the {self.entry.candidates} descriptions, chosen by the reference."
        return replace(super().about(), summary=summary, is_ranked=False)

    def translate(self, given: SplitInput, policy: str) -> Output:
        lists = [[Candidate(text, (), 0) for text in each] for each in self.candidates(given)]
        paraphrases = paraphrases_in(self.plan.root / paths.RESOURCES, self.lang)
        metric = open_ranking_metric(self.lang, paraphrases)
        best = oracle(NBestLists((), lists), metric, selected_references(self.lang, given.split))
        return self.after_reading_all(given, best)


def _mean_embeddings(model: Model, captions: Text) -> Tensor:
    table, encode = model.network.target_embedding.weight.cpu(), model.target_vocabulary.encode
    return torch.stack([table[[*encode(words), EOS]].mean(dim=0) for words in captions]).double()


def _source_vectors(model: Model, sources: Text) -> Tensor:
    """The mean of the encoder's states, and a 1 for the map's constant."""
    network, means = model.network, []
    for start in range(0, len(sources), BATCH):
        ids = [[*model.source_vocabulary.encode(s), EOS] for s in sources[start : start + BATCH]]
        source = pad_words(ids, network.device)
        no_regions = network.prepare(pad_regions([None] * len(ids), 0, network.device))
        states, real = network.encode(source, no_regions).states, (source != PAD)[..., None]
        means.append(((states * real).sum(dim=1) / real.sum(dim=1)).cpu())
    return functional.pad(torch.cat(means), (0, 1), value=1).double()
