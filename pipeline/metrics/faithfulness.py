"""Measures that see through filler, from links between a translation and its whole source.

Latency takes each word's delay at face value, so a system that writes anything while it waits looks
quick. `links` gives, for each target word, the last source word that it translates, counted from 1,
or 0 if there is none.
"""

from collections.abc import Sequence

from simmt.pipeline.metrics.means import tallied
from simmt.pipeline.metrics.quality.metric import Floats

Links = Sequence[Sequence[int]]


def invented(links: Links) -> Floats:
    """The statistics of the percentage of words that have no link."""
    return tallied(len(links), ((n, 100 * (not to)) for n, each in enumerate(links) for to in each))


def aligned_lag(links: Links, delays: Sequence[Sequence[int]]) -> Floats:
    """Those of the mean, over linked words, of the source words that were read beyond the link."""
    lags = (
        (row, delay - to)
        for row, sentence in enumerate(zip(links, delays, strict=True))
        for to, delay in zip(*sentence, strict=False)  # a log from elsewhere may count its end too
        if to
    )
    return tallied(len(links), lags)
