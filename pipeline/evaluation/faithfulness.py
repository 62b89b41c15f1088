"""`invented` and `aligned_lag`, from the links of word aligners that know no system."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from simmt.model.policies import is_fixed, plain_k
from simmt.pipeline.corpus.selection import selected_references, selected_sources, selected_text
from simmt.pipeline.evaluation.tables import REFERENCE
from simmt.pipeline.metrics.means import MeanOf, aligned_lag, invented
from simmt.pipeline.metrics.metric import REMEMBERED_PAIRS, Floats
from simmt.pipeline.plan import TRAIN, Plan, Split
from simmt.pipeline.systems.outputs import Output
from simmt.pipeline.systems.phrase_based.thot import escaped_words, has_thot

Text = Sequence[Sequence[str]]

PASSES = 4
MOST_PAIRS = 100_000  # more would only slow the stage
UNKNOWN = "UNKNOWN_WORD"  # Thot's own. It would learn any other new word, and so change its answers


class WordLinks:
    """Two words are linked if fast_align (Dyer et al. 2013) links them in both directions.

    One direction alone finds a partner for almost any filler, such as an article that the target
    language has no word for.
    """

    def __init__(self, sources: Text, targets: Text) -> None:
        pairs = [pair for pair in zip(sources, targets, strict=True) if all(pair)]
        pairs = pairs[:: len(pairs) // MOST_PAIRS + 1]
        ours, theirs = ([escaped_words(" ".join(pair[n])) for pair in pairs] for n in (0, 1))
        self._known = [{word for words in side for word in words} for side in (ours, theirs)]
        self._forward, self._backward = _trained(ours, theirs), _trained(theirs, ours)
        self._remembered = lru_cache(REMEMBERED_PAIRS)(self._links)  # policies often agree

    def __call__(self, sources: Text, lines: Sequence[str]) -> list[list[int]]:
        """For each word of each line, its source word's place from 1, or 0 if it has none."""
        pairs = zip(sources, lines, strict=True)
        return [self._remembered(" ".join(source), line) for source, line in pairs]

    def _links(self, *lines: str) -> list[int]:
        source, target = (
            [word if word in known else UNKNOWN for word in escaped_words(line)]
            for line, known in zip(lines, self._known, strict=True)
        )
        if not (source and target and all(self._known)):
            return [0] * len(target)
        forward = self._forward.get_best_alignment(source, target)[1].to_numpy()
        backward = self._backward.get_best_alignment(target, source)[1].to_numpy()
        places = np.arange(1, len(source) + 1)[:, None]
        links: list[int] = ((forward & backward.T) * places).max(axis=0).tolist()
        return links


def _trained(given: Text, made: Text) -> Any:
    from thot.alignment import FastAlignModel  # which some machines lack

    model = FastAlignModel()
    model.variational_bayes = True
    for pair in zip(given, made, strict=True):
        model.add_sentence_pair(*pair)
    model.start_training()
    for _ in range(PASSES):
        model.train()
    model.end_training()
    return model


class Faithfulness:
    """Of the outputs of one language, and of its references."""

    def __init__(self, plan: Plan, lang: str) -> None:
        self.plan, self.lang = plan, lang
        self._sources = cache(selected_sources)  # whole, even for a system that sees them masked

    def statistics(self, split: Split, output: Output) -> dict[str, Floats]:
        if not (split.source_lang and has_thot()):
            return {}
        links = self._links(self._sources(split), output.lines)
        lags = {} if output.delays is None else {"aligned_lag": aligned_lag(links, output.delays)}
        return {"invented": invented(links)} | lags

    def of_references(self, split: Split) -> Iterator[tuple[str, str, float]]:
        """Rows of choice, metric and value. Their lag is that of writing them under each wait-k."""
        if not has_thot():
            return
        sources = self._sources(split)
        links = self._links(sources, selected_references(self.lang, split)[0])
        yield REFERENCE, "invented", _mean(invented(links))
        for policy in self.plan.params.evaluate.policies:
            if is_fixed(policy):
                k = plain_k(policy)
                delays = [
                    [min((k or len(source)) + n, len(source)) for n in range(len(words))]
                    for source, words in zip(sources, links, strict=True)
                ]
                yield f"{REFERENCE} {policy}", "aligned_lag", _mean(aligned_lag(links, delays))

    @cached_property
    def _links(self) -> WordLinks:
        train = self.plan.splits[TRAIN]
        return WordLinks(selected_sources(train), selected_text(self.lang, train))


def _mean(statistics: Floats) -> float:
    return float(MeanOf("").from_totals(statistics.sum(axis=0)))
