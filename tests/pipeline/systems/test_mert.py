"""The line search against brute force, and MERT and the oracle on top of it."""

from fractions import Fraction
from itertools import combinations, pairwise, product

import numpy as np
import pytest

from simmt.common.errors import InputError
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.systems.mert import line_search, mert
from simmt.pipeline.systems.nbest import Candidate, NBestLists, oracle

METRICS = {name: open_metric(name, "cs") for name in ("bleu", "meteor", "ter", "chrf", "cider")}


def sentence(rng):
    return " ".join(rng.choice([*"abcd"], size=rng.integers(3, 9)))


def random_lists(rng, sentences, longest, draw):
    """Lists of unequal lengths, and a reference. `draw` gives a candidate's features."""
    candidates = [
        [Candidate(sentence(rng), tuple(draw()), 0.0) for _ in range(rng.integers(longest) + 1)]
        for _ in range(sentences)
    ]
    names = tuple(f"f{n}" for n in range(len(candidates[0][0].features)))
    return NBestLists(names, candidates), [sentence(rng) for _ in range(sentences)]


def best_of(metric, scores):
    return (max if metric.higher_is_better else min)(scores)


def score_at(step, lists, metric, reference):
    """In exact fractions. The two features are a line's offset and slope."""

    def height(candidate):
        offset, slope = map(Fraction, candidate.features)
        return offset + step * slope

    return metric.score([max(own, key=height).text for own in lists.candidates], reference)


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("has_ties", [False, True])
def test_the_line_search_equals_brute_force(name, has_ties):
    metric = METRICS[name]
    for seed in range(25):
        rng = np.random.default_rng(seed)

        def draw(rng=rng):
            # Small whole numbers make lines that coincide, run parallel or meet in one point.
            return (rng.integers(-2, 3, 2) if has_ties else rng.normal(size=2)).tolist()

        lists, reference = random_lists(rng, rng.integers(1, 6), 6, draw)
        crossings = {
            (Fraction(a) - Fraction(c)) / (Fraction(d) - Fraction(b))
            for own in lists.candidates
            for (a, b), (c, d) in combinations([each.features for each in own], 2)
            if b != d
        }
        edges = sorted({Fraction(-(10**9)), *crossings, Fraction(10**9)})
        scores = [score_at((a + b) / 2, lists, metric, reference) for a, b in pairwise(edges)]
        offsets, slopes = np.moveaxis(lists.features(), -1, 0)
        step, score = line_search(metric, lists.statistics(metric, reference), offsets, slopes)
        assert score == pytest.approx(best_of(metric, scores)), seed
        assert score_at(Fraction(step), lists, metric, reference) == pytest.approx(score), seed


@pytest.mark.parametrize("name", METRICS)
def test_mert_finds_hidden_weights_across_scales(name):
    rng, metric, scales = np.random.default_rng(0), METRICS[name], np.array([1, 1000, 0.01, 0])
    lists, _ = random_lists(rng, 30, 8, lambda: rng.normal(size=4) * scales)
    reference = lists.rerank([1, -0.002, 50, 0])
    perfect = metric.score(reference, reference)
    tuned = mert(lists, metric, [reference], [1, 1, 1, 0])
    assert metric.score(lists.texts(), reference) != pytest.approx(perfect, abs=10)
    assert tuned.score == pytest.approx(perfect)
    assert lists.rerank(tuned.weights) == reference
    assert np.abs(tuned.weights).sum() == pytest.approx(1) and tuned.weights[3] == 0


def test_mert_is_seeded_and_never_worse_than_its_start():
    rng, bleu = np.random.default_rng(1), METRICS["bleu"]
    lists, reference = random_lists(rng, 40, 10, lambda: rng.normal(size=5))
    references = [reference, [sentence(rng) for _ in reference]]
    tuned = mert(lists, bleu, references, restarts=3, seed=4)
    assert tuned == mert(lists, bleu, references, restarts=3, seed=4)
    assert tuned != mert(lists, bleu, references, restarts=3, seed=5)
    assert tuned.score == pytest.approx(bleu.score(lists.rerank(tuned.weights), *references))
    assert mert(lists, bleu, references, tuned.weights, restarts=0).score >= tuned.score
    assert tuned.score <= bleu.score(oracle(lists, bleu, references), *references)


def test_mert_starts_from_the_systems_own_weights():
    rng, weights = np.random.default_rng(2), np.array([0.5, -0.3, 0.2])
    lists, _ = random_lists(rng, 20, 6, lambda: rng.normal(size=3))
    scored = [[c._replace(total=weights @ c.features) for c in own] for own in lists.candidates]
    lists = NBestLists(lists.feature_names, scored)
    tuned = mert(lists, METRICS["bleu"], [lists.rerank(weights)], restarts=0)
    assert tuned.weights == pytest.approx(weights)


def test_lists_of_one_candidate_leave_nothing_to_tune():
    lists = NBestLists(("f",), [[Candidate("a b c d", (1.0,), 1.0)]])
    assert mert(lists, METRICS["bleu"], [["a b c d"]], [2]) == ((1,), 100)
    with pytest.raises(InputError, match="a finite number for each of f"):
        mert(lists, METRICS["bleu"], [["a"]], [1, 2])


@pytest.mark.parametrize("name", METRICS)
def test_the_oracle_against_every_choice(name):
    metric = METRICS[name]
    for seed in range(8):
        lists, reference = random_lists(np.random.default_rng(seed), 4, 3, lambda: [0.0])
        chosen = oracle(lists, metric, [reference])
        rivals = [*product(*([each.text for each in own] for own in lists.candidates))]
        assert tuple(chosen) in rivals
        if name not in ("ter", "cider"):  # only a local optimum is promised
            rivals = [each for each in rivals if sum(map(str.__ne__, each, chosen)) <= 1]
        best = best_of(metric, [metric.score(each, reference) for each in rivals])
        assert metric.score(chosen, reference) == pytest.approx(best)
