"""The benchmarks compare equal work. Nothing here asserts a speed."""

import random
from argparse import Namespace
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks import decoding, extraction, gpu
from benchmarks.plain_transformer import PlainTransformer
from benchmarks.race import BASELINE, Figures, Race, row
from benchmarks.rounding import rounding
from benchmarks.step_calls import step_calls
from benchmarks.training import training
from benchmarks.workload import SHAPES, Workload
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


class EvenRace(Race):
    """Every turn takes it one second, so a side's rate is the work that it did."""

    def run(self, builders, uncounted=()):
        def one_second_each(build):
            turn = build()
            return lambda: seconds.append(1) or turn()

        seconds = []
        sides = {name: partial(one_second_each, build) for name, build in builders.items()}
        with patch("benchmarks.race.time", Namespace(perf_counter=lambda: sum(seconds))):
            return super().run(sides, uncounted)


def test_both_sides_of_training_take_the_same_tokens(workload):
    trained = training(EvenRace(CPU, rounds=2), workload, SHAPE, steps=2)
    assert trained["ratios"] == [1, 1] and trained["loss_error"] < 1e-5
    tokens = sum(len(words) + 1 for words in workload.targets)
    assert trained["epoch_seconds"] == pytest.approx(tokens / trained["ours"]["rate"])
    assert 0 <= training(RACE, workload, SHAPE, steps=1)["waiting_share"] < 1


def test_both_sides_translate_every_whole_sentence(workload, tmp_path):
    found = decoding.whole_sentences(EvenRace(CPU, rounds=1), workload, SHAPE, tmp_path)
    assert found["ours"]["rate"] == found[BASELINE]["rate"] == len(workload.test)


def test_a_streams_delays_are_measured(workload):
    streamed = decoding.stream(CPU, workload, SHAPE)
    assert 0 < streamed["median_ms"] <= streamed["p95_ms"]


@pytest.mark.long
def test_the_gpus_step_makes_fewer_calls_than_the_plain_one_and_never_waits(workload):
    counted = step_calls(workload, SHAPES["tiny"])
    assert 100 < counted["ours"] <= counted[BASELINE] and counted["waits"] == 0


def test_fewer_bits_give_a_larger_error(workload):
    errors = rounding(CPU, workload, SHAPE)
    assert 1e-5 < errors["tf32_error"] < errors["bfloat16_error"] < 0.2


@pytest.mark.long
def test_the_check_of_a_gpu_goes_on_after_a_failure(
    small_checkpoint, tmp_path, monkeypatch, capsys
):
    for number in range(4):
        Image.new("RGB", (60, 40), (50 * number, 9, 9)).save(tmp_path / f"{number}.jpg")
    monkeypatch.setattr(gpu, "succeeds", lambda *arguments, **_: "whole-tiny" not in arguments)
    options = Namespace(images=tmp_path, multi30k=None, weights=small_checkpoint)
    assert gpu.failed_parts(options, tmp_path) == ["whole-tiny, whole-base"]
    assert len(FeatureStore(tmp_path / "4.h5")) == 4 and "on 4 images" in capsys.readouterr().out


def test_both_sides_of_extraction_find_the_same_features(small_checkpoint):
    pixels = np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8)
    found, gold = (extraction.butd(RACE, g, small_checkpoint, pixels, "float32") for g in (0, 1))
    assert gold["same_regions"] == 15 and 5 < found["same_regions"] == found["regions"]
    assert found["largest_error"] < 1e-4 and gold["largest_error"] < 1e-4


@pytest.mark.long
def test_both_sides_of_detr_find_the_same_features(tmp_path, monkeypatch):
    from tests.features.test_detr_backbones import PIXELS, RESNET, saved

    monkeypatch.setattr("simmt.features.detr.SHORT_SIDE", 64)
    saved(tmp_path, RESNET, {"use_timm_backbone": False})
    found = extraction.detr(RACE, str(tmp_path), PIXELS, "float32")
    assert 3 <= found["same_regions"] == found["regions"] and found["relative_error"] < 1e-4
