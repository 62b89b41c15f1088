"""How far a translation lags behind its source, in words, by SimulEval's definitions.

In the formulas, d_i (i from 1) is the number of source words read when target word i is written,
and X, Y and R are the lengths of source, hypothesis and reference. None counts an end token.
The functions for one sentence need all three lengths to be positive.
"""

from collections.abc import Sequence
from itertools import groupby, takewhile
from statistics import fmean

from simmt.common.errors import InputError
from simmt.pipeline.metrics import Family, names_of
from simmt.pipeline.metrics.means import tallied
from simmt.pipeline.metrics.metric import Floats


def average_lagging(delays: Sequence[int], source_length: int, reference_length: int) -> float:
    """AL = the mean over i <= tau of d_i - (i - 1) X / R.

    tau is the first i with d_i >= X, or Y if the translation ends before the source does.
    """
    lags = []
    for written, delay in enumerate(delays):
        lags.append(delay - written * source_length / reference_length)
        if delay >= source_length:
            break
    return fmean(lags)


def length_adaptive_average_lagging(
    delays: Sequence[int], source_length: int, reference_length: int
) -> float:
    """LAAL = AL with max(Y, R) for R, so that writing too many words earns nothing."""
    return average_lagging(delays, source_length, max(len(delays), reference_length))


def average_proportion(delays: Sequence[int], source_length: int, reference_length: int) -> float:
    """AP = sum(d) / (X R). It can exceed 1 when the hypothesis is longer than the reference."""
    return sum(delays) / (source_length * reference_length)


def differentiable_average_lagging(delays: Sequence[int], source_length: int) -> float:
    """DAL = the mean over all i of g_i - (i - 1) X / Y.

    g_1 = d_1 and g_i = max(d_i, g_(i-1) + X / Y): writing a word takes time too.
    """
    pace = source_length / len(delays)
    lags: list[float] = []
    for written, delay in enumerate(delays):
        # In terms of lags, the recurrence says that a lag is never made up.
        lag = delay - written * pace
        lags.append(max(lag, lags[-1]) if lags else lag)
    return fmean(lags)


def yet_another_average_lagging(
    delays: Sequence[int], source_length: int, reference_length: int
) -> float | None:
    """YAAL = LAAL over only the words that were written before the source had all been read.

    None if there is no such word (Polák et al. 2025).
    """
    early = [*takewhile(lambda delay: delay < source_length, delays)]
    pace = source_length / max(len(delays), reference_length)
    return fmean(delay - written * pace for written, delay in enumerate(early)) if early else None


def average_token_delay(delays: Sequence[int]) -> float:
    """ATD = the mean time from the end of a source word to the end of its target word.

    Each word takes one unit of time, and is paired with a source word in order. A run of words at
    one delay that outnumbers its source pushes all later pairs back (Kano et al. 2023).
    """
    waits: list[int] = []
    ended = read_before = 0
    for delay, run in groupby(delays):
        surplus = max(0, len(waits) - read_before)
        for _ in run:
            ended = max(ended, delay) + 1
            waits.append(ended - min(len(waits) + 1 - surplus, delay))
        read_before = delay
    return fmean(waits)


def latency_statistics(
    delays: Sequence[Sequence[int]], source_lengths: Sequence[int], reference_lengths: Sequence[int]
) -> dict[str, Floats]:
    """Of YAAL and ATD, as means over the sentences for which each is defined."""
    rows = enumerate(zip(delays, source_lengths, reference_lengths, strict=True))
    known = {row: sentence for row, sentence in rows if all(sentence)}
    lags = ((row, yet_another_average_lagging(*sentence)) for row, sentence in known.items())
    waits = ((row, average_token_delay(each)) for row, (each, _, _) in known.items())
    return {
        "yaal": tallied(len(delays), ((row, lag) for row, lag in lags if lag is not None)),
        "atd": tallied(len(delays), waits),
    }


def corpus_latency(
    delays: Sequence[Sequence[int]], source_lengths: Sequence[int], reference_lengths: Sequence[int]
) -> dict[str, float]:
    """Each metric's mean over the sentences that have a source, a hypothesis and a reference.

    Empty if there is no such sentence.
    """
    if not len(delays) == len(source_lengths) == len(reference_lengths):
        raise InputError(
            f"There are delays for {len(delays):,} sentences, but {len(source_lengths):,} sources "
            f"and {len(reference_lengths):,} references. They must match line by line."
        )
    rows = [
        (
            average_lagging(sentence, source, reference),
            length_adaptive_average_lagging(sentence, source, reference),
            average_proportion(sentence, source, reference),
            differentiable_average_lagging(sentence, source),
        )
        for sentence, source, reference in zip(
            delays, source_lengths, reference_lengths, strict=True
        )
        if len(sentence) and source and reference
    ]
    if not rows:
        return {}
    return dict(zip(names_of(Family.LATENCY), map(fmean, zip(*rows, strict=True)), strict=True))
