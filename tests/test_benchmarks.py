"""The benchmarks compare equal work. Nothing here asserts a speed."""

import random

import numpy as np
import pytest
import torch

from benchmarks import decoding, extraction
from benchmarks.plain_transformer import PlainTransformer
from benchmarks.race import BASELINE, Figures, Race, row
from benchmarks.training import training
from benchmarks.workload import Workload
from simmt.features import FeatureStore, Regions
from simmt.features.store import write_store
from simmt.pipeline.training.losses import losses
from tests.models import FEATURE_WIDTH, SHAPE, WORDS, new_model, random_regions
from tests.training import CPU, GoldRegions, copying

RACE = Race(CPU, rounds=1)


@pytest.fixture(autouse=True)
def no_large_products(monkeypatch):
    monkeypatch.setattr(Race, "matmul_rate", lambda _: 1e9)


@pytest.fixture
def workload(tmp_path):
    rng = random.Random(0)
    sides = [[rng.choices(WORDS, k=rng.randint(2, 6)) for _ in range(40)] for _ in range(3)]
    images = ((str(seed), Regions(random_regions(seed), (0, 0))) for seed in range(5))
    write_store(tmp_path / "features.h5", images, {})
    return Workload(*sides, FeatureStore(tmp_path / "features.h5"))


def test_sides_take_turns_and_their_arithmetic_is_counted():
    order = []

    def side(name, size):
        return lambda: lambda: order.append(name) or len(torch.eye(size) @ torch.eye(size))

    figures = Race(CPU, rounds=2).run({BASELINE: side("plain", 8), "ours": side("ours", 4)})
    assert order == ["plain", "ours"] * 3
    assert [each.operations for each in figures.values()] == [2 * 8**2, 2 * 4**2]


def test_the_ratio_is_the_median_of_the_rounds():
    figures = {BASELINE: Figures([1, 2, 1], 10, 0.5), "ours": Figures([3, 8, 9], 5, 0.2)}
    result = row(figures, "ours", "images", matmul_rate=100)
    assert (result["ratio"], result["ratios"]) == (4, [3, 4, 9])
    assert result["ours"] == {"rate": 8, "matmul_share": 0.4, "peak_gb": 0.2}


def test_the_plain_transformer_has_our_loss_and_gradients():
    network, (_, data) = new_model("cross-modal").network, copying(regions=GoldRegions())
    plain, batch = PlainTransformer(network), data.batch([2, 7, 12], random.Random(0))
    assert batch.regions.features.shape == (3, 2, FEATURE_WIDTH)
    ours = losses(network, batch, smoothing=0).translation
    theirs = plain.loss(batch.source, batch.target, batch.regions.features, smoothing=0)
    (ours + theirs).backward()
    torch.testing.assert_close(ours, theirs)
    gradients = (each.source_embedding.weight.grad for each in (network, plain))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_both_sides_of_decoding_write_the_same_words(workload):
    assert decoding.decoding(RACE, workload, SHAPE, sample=5)["same_translations"] == 1


def test_the_other_model_benchmarks_give_their_figures(workload, tmp_path):
    trained = training(RACE, workload, SHAPE, steps=2)
    assert trained["ratio"] > 0 and 0 <= trained["waiting_share"] < 1
    assert decoding.whole_sentences(RACE, workload, SHAPE, tmp_path)["ratio"] > 0
    streamed = decoding.stream(CPU, workload, SHAPE)
    assert 0 < streamed["median_ms"] <= streamed["p95_ms"]


def test_both_sides_of_extraction_find_the_same_features(small_checkpoint):
    pixels = np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8)
    results = extraction.detection(RACE, ["butd"], small_checkpoint, pixels)
    results |= extraction.gold(RACE, small_checkpoint, pixels)
    assert results["gold"]["same_regions"] == 5 < results["butd"]["same_regions"]
    assert all(each["largest_error"] < 1e-4 for each in results.values())
