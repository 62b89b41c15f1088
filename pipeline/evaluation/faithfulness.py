"""`invented` and `aligned_lag` for the outputs of one language, and for its references."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from simmt.pipeline.corpus.selection import selected_references, selected_sources, selected_text
from simmt.pipeline.evaluation.outputs import Output
from simmt.pipeline.evaluation.word_links import WordLinks
from simmt.pipeline.metrics.faithfulness import aligned_lag, invented
from simmt.pipeline.metrics.means import MeanOf
from simmt.pipeline.metrics.quality.metric import Floats
from simmt.pipeline.plan import TRAIN, Plan, Split
from simmt.pipeline.reranking.phrase_based.library import has_thot

REFERENCE = "reference"  # its `choice` among the yardsticks


class Faithfulness:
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
            if k := re.fullmatch(r"full|wait-(\d+)", policy):
                delays = [
                    [min(int(k[1] or len(source)) + n, len(source)) for n in range(len(words))]
                    for source, words in zip(sources, links, strict=True)
                ]
                yield f"{REFERENCE} {policy}", "aligned_lag", _mean(aligned_lag(links, delays))

    @cached_property
    def _links(self) -> WordLinks:
        train = self.plan.splits[TRAIN]
        return WordLinks(selected_sources(train), selected_text(self.lang, train))


def _mean(statistics: Floats) -> float:
    return float(MeanOf("").from_totals(statistics.sum(axis=0)))
