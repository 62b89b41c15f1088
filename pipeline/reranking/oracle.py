"""The candidates that score best against the references: a ceiling for reranking."""

from collections.abc import Sequence

import numpy as np

from simmt.pipeline.metrics.quality import Metric
from simmt.pipeline.metrics.significance import TIE
from simmt.pipeline.reranking.nbest import NBestLists, merit, totals_of


def oracle(lists: NBestLists, metric: Metric, references: Sequence[Sequence[str]]) -> list[str]:
    """A candidate a sentence, such that changing any one of them cannot better the corpus score.

    That is the very best choice for TER and CIDEr-D, whose sentences do not interact. For BLEU,
    Meteor and chrF it is a local optimum, so the true ceiling may be a little higher.
    """
    statistics = lists.statistics(metric, *references)
    ranks = np.zeros(len(lists), dtype=np.intp)
    has_changed = True
    while has_changed:
        has_changed, totals = False, totals_of(statistics, ranks)
        for sentence, own in enumerate(statistics):
            options = totals - own[ranks[sentence]] + own
            merits = merit(metric, options)
            if merits.max() > merits[ranks[sentence]] + TIE:
                ranks[sentence] = merits.argmax()
                has_changed, totals = True, options[ranks[sentence]]
    return lists.texts(ranks)
