"""`invented` and `aligned_lag` must see what the measures of latency cannot."""

import numpy as np
import pytest

from simmt.common.textfiles import read_lines
from simmt.pipeline.evaluation.faithfulness import WordLinks
from simmt.pipeline.metrics.latency import corpus_latency
from simmt.pipeline.metrics.means import aligned_lag, invented
from tests.shared import SHARED, needs_shared


def mean(statistics):
    total, count = statistics.sum(axis=0)
    return total / count


def test_the_two_formulas():
    links, delays = [[1, 0, 3], [], [0]], [[1, 2, 2], [], [1]]
    assert invented(links).tolist() == [[100, 3], [0, 0], [100, 1]]
    assert aligned_lag(links, delays).tolist() == [[-1, 2], [0, 0], [0, 0]]


@pytest.fixture(scope="module")
def toy():
    rng = np.random.default_rng(0)
    sources = [[*rng.choice(list("abcdefgh"), 4, replace=False)] for _ in range(200)]
    return WordLinks(sources, [[w.upper() for w in (s[1], s[0], *s[2:])] for s in sources])


def test_words_are_linked_across_a_change_of_order_and_only_once(toy):
    assert toy([list("abcd")] * 2, ["B A C D", "A B H C C"])[0] == [2, 1, 3, 4]
    (links,) = toy([list("abcd")], ["A B H C C D"])
    assert links[:3] == [1, 2, 0] and sorted(links[3:5]) == [0, 3]


def test_odd_input_changes_no_later_answer(toy):
    before = toy([list("abxd")], ["B A Y D"])
    odd = [[], ["a"], ["NULL", "|||"], ["a"] * 1000, [f"new{n}" for n in range(50)]]
    lines = ["A", "", "NULL <s>", "A " * 2010, " ".join(f"NEW{n}" for n in range(50))]
    assert [*map(len, toy(odd, lines))] == [1, 0, 2, 2010, 50]
    assert toy([list("abxd")], ["B A Y D"]) == before
    assert WordLinks([[]], [["a"]])([["a"]], ["a"]) == [[0]]


@needs_shared
def test_filler_is_exposed_though_it_lowers_average_lagging():
    def text(name):
        return [line.split() for line in read_lines(SHARED / f"reference/moses/{name}.gz")]

    link = WordLinks(text("train.en")[:6000], text("train.cs")[:6000])
    sources, honest = text("val.en"), text("val.cs")

    def measured(filler):
        made = [[*filler, *words] for words in honest]
        delays = [
            [min(n, len(s)) for n in range(1, len(t) + 1)]
            for s, t in zip(sources, made, strict=True)
        ]
        links = link(sources, [*map(" ".join, made)])
        lagging = corpus_latency(delays, [*map(len, sources)], [*map(len, honest)])["al"]
        return np.array([mean(invented(links)), mean(aligned_lag(links, delays)), lagging])

    for filler in (["muž", "a"], ["a", "je"]):
        more_invented, later, by_al = measured(filler) - measured([])
        assert more_invented > 7 and later > 1.4 and by_al < 0
