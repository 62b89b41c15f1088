import itertools
import tracemalloc

import numpy as np
import pytest

from simmt.common.errors import InputError
from simmt.pipeline.metrics import Family, names_of, open_metric
from simmt.pipeline.metrics.means import MeanOf
from simmt.pipeline.metrics.significance import (
    bootstrap_interval,
    paired_effect,
    randomisation_test,
)

TER = open_metric("ter", "de")
LENGTH = 12


def draw_system(generator, seeds, sentences, shift=0.0):
    """TER statistics worth 40 + 100 x shift. Seeds agree on which sentences are hard for it."""
    rates = generator.uniform(0.1, 0.7, sentences) + shift
    edits = generator.binomial(LENGTH, rates, (seeds, sentences))
    return np.stack([edits, np.full_like(edits, LENGTH)], axis=-1).astype(float)


def draw_p_values(trials, seeds, baseline_seeds, shift=0.0):
    generator = np.random.default_rng(0)
    return np.array(
        [
            randomisation_test(
                TER,
                draw_system(generator, seeds, 100, shift),
                draw_system(generator, baseline_seeds, 100),
                rounds=199,
                seed=trial,
            )
            for trial in range(trials)
        ]
    )


def draw_translations(metric, generator, seeds, sentences):
    references = [f"a b c d e f {number}" for number in range(sentences)]

    def drop_words(line):
        return " ".join(word for word in line.split() if generator.random() < 0.8)

    outputs = [list(map(drop_words, references)) for _ in range(seeds)]
    return np.stack([metric.statistics(output, references) for output in outputs])


@pytest.mark.parametrize("seeds", [(1, 1), (3, 3), (1, 3), (3, 2)])
def test_p_is_uniform_when_systems_are_equally_good(seeds):
    p_values = draw_p_values(1000, *seeds)
    assert 0.03 <= np.mean(p_values <= 0.05) <= 0.07
    assert 0.44 <= np.mean(p_values <= 0.5) <= 0.56


@pytest.mark.parametrize("shift", [-0.1, 0.1])
@pytest.mark.parametrize("seeds", [(3, 3), (1, 3)])
def test_a_real_difference_is_found_in_either_direction(seeds, shift):
    assert np.mean(draw_p_values(100, *seeds, shift) <= 0.05) >= 0.85


@pytest.mark.parametrize("name", names_of(Family.QUALITY))
def test_p_equals_that_of_trying_every_swap(name):
    metric, generator = open_metric(name, "cs"), np.random.default_rng(1)
    system, baseline = (draw_translations(metric, generator, 2, 6) for _ in range(2))

    def score(statistics):
        return metric.from_totals(statistics.sum(axis=1)).mean()

    differences = [
        abs(score(np.where(swap, baseline, system)) - score(np.where(swap, system, baseline)))
        for swap in np.array(list(itertools.product([False, True], repeat=6)))[..., None]
    ]
    exact = np.mean(np.array(differences) >= differences[0] - 1e-9)
    assert randomisation_test(metric, system, baseline) == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize("name", names_of(Family.QUALITY))
def test_ties_count(name):
    metric = open_metric(name, "cs")
    system = draw_translations(metric, np.random.default_rng(0), 3, 30)
    assert randomisation_test(metric, system, system, rounds=500) == 1
    assert randomisation_test(metric, system, system[[1, 2, 0]], rounds=500) == 1
    assert randomisation_test(metric, system[:1], system[[0, 0, 0]], rounds=500) == 1
    # Swapping the one sentence that differs only changes the sign.
    other = system.copy()
    other[:, 0] = metric.statistics(["x"], ["a b c d e f 0"])
    assert randomisation_test(metric, system, other, rounds=500) == 1


def test_p_is_never_zero():
    generator = np.random.default_rng(0)
    system, baseline = draw_system(generator, 3, 500, 0.3), draw_system(generator, 3, 500)
    assert randomisation_test(TER, system, baseline) == 1 / 10_001


def test_the_interval_is_that_of_normal_theory():
    statistics = draw_system(np.random.default_rng(0), 3, 1000)
    scores = 100 * statistics[..., 0].mean(axis=0) / LENGTH
    margin = 1.96 * scores.std() / np.sqrt(1000)
    expected = (scores.mean() - margin, scores.mean() + margin)
    interval = bootstrap_interval(TER, statistics, rounds=5000)
    assert interval == pytest.approx(expected, abs=0.06 * margin)


def test_the_interval_covers_the_true_score():
    generator = np.random.default_rng(0)
    intervals = [
        bootstrap_interval(TER, draw_system(generator, 3, 100), rounds=400, seed=trial)
        for trial in range(500)
    ]
    assert 0.92 <= np.mean([low <= 40 <= high for low, high in intervals]) <= 0.975


def test_the_seed_decides_the_result():
    generator = np.random.default_rng(0)
    system, baseline = draw_system(generator, 3, 50, 0.03), draw_system(generator, 3, 50)
    intervals = [bootstrap_interval(TER, system, seed=seed) for seed in (0, 0, 1)]
    p_values = [randomisation_test(TER, system, baseline, seed=seed) for seed in (0, 0, 1)]
    assert intervals[0] == intervals[1] != intervals[2]
    assert p_values[0] == p_values[1] != p_values[2]


def test_memory_is_bounded():
    system = draw_system(np.random.default_rng(0), 3, 1000)
    tracemalloc.start()
    try:
        randomisation_test(TER, system, system)
        bootstrap_interval(TER, system, rounds=10_000)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 30e6  # All rounds at once would take 80 MB.


def test_bad_input():
    system = draw_system(np.random.default_rng(0), 3, 10)
    with pytest.raises(InputError, match="10 sentences but the baseline has 9"):
        randomisation_test(TER, system, system[:, 1:])
    with pytest.raises(InputError, match="0 rounds"):
        randomisation_test(TER, system, system, rounds=0)
    for statistics in (system[0], system[:, :0], system[..., :1]):
        with pytest.raises(InputError, match=r"\[seeds, sentences, 2\]"):
            bootstrap_interval(TER, statistics)


def gain(scores):
    return scores[..., 0] - scores[..., 1]


def draw_effect(generator, gains, rounds=2000):
    """Each seed's gain, on 100 sentences that differ far more than the two systems do."""
    theirs = generator.normal(50, 20, 100) + generator.normal(0, 1, (len(gains), 100))
    ours = theirs + np.array(gains)[:, None] + generator.normal(0, 2, 100)
    ours += generator.normal(0, 1, ours.shape)
    values = np.stack([ours, theirs], axis=1)
    statistics = np.stack([values, np.ones_like(values)], axis=-1)
    return paired_effect(MeanOf("made up"), statistics, gain, rounds=rounds)


@pytest.mark.parametrize(
    ("gains", "sign"),
    [((2, 2, 2), 1), ((0, 0, 0), 0), ((-2, -2, -2), -1), ((6, 0, 0), 0), ((2,), 1)],
    ids=["true", "none", "reversed", "in one seed of three", "in the only seed"],
)
def test_an_effect_is_found_only_if_sentences_and_seeds_agree(gains, sign):
    effect = draw_effect(np.random.default_rng(0), gains)
    assert effect.value == pytest.approx(np.mean(gains), abs=0.5)
    assert (effect.low > 0) - (effect.high < 0) == sign
    assert (effect.p < 0.05) == bool(sign)


@pytest.mark.parametrize(("seeds", "luck"), [(1, 0), (2, 3), (3, 0), (3, 0.4), (3, 3), (5, 3)])
def test_an_effects_interval_covers_the_truth_whatever_the_luck_of_seeds(seeds, luck):
    generator = np.random.default_rng(1)
    found = [draw_effect(generator, generator.normal(1, luck, seeds), 500) for _ in range(300)]
    assert 0.91 <= np.mean([each.low < 1 < each.high for each in found]) <= 0.995


def test_where_only_seeds_differ_an_effect_has_students_interval():
    statistics = np.ones((3, 2, 5, 2))
    statistics[:, 0, :, 0] += np.array([1, 2, 3])[:, None]
    half = 4.303 / 3**0.5
    effect = paired_effect(MeanOf("made up"), statistics, gain, rounds=100_000)
    assert effect == pytest.approx((2, 2 - half, 2 + half, 0.0742), rel=0.05, abs=0.003)
    assert paired_effect(MeanOf("made up"), statistics, gain, null=2).p > 0.95
    assert paired_effect(MeanOf("made up"), np.ones((3, 2, 5, 2)), gain) == (0, 0, 0, 1)
