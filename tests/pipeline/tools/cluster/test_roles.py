"""A job writes no output, and assembling computes nothing."""

import json
import shutil

import pytest
import torch

from simmt.common.atomic import write_text_once
from simmt.common.errors import InputError
from simmt.features import FeatureStore
from simmt.features.detectors import open_extractor
from simmt.features.settings import ExtractorSettings
from simmt.pipeline.extraction.runner import Extraction
from simmt.pipeline.systems.decoder import split_inputs
from simmt.pipeline.training import budget
from tests.own_corpus import paint
from tests.plans import TINY, decoder_of, lay_out, machine_of, plan_of, train

NMT = "models nmt de 1"


def test_extraction(tmp_path, small_checkpoint):
    settings = ExtractorSettings(detector="butd", weights=str(small_checkpoint))
    extractor, out = open_extractor(settings, torch.device("cpu")), tmp_path / "out.h5"
    images = {str(n): paint(tmp_path / f"{n}.png", n) for n in range(3)}

    def detect_as(role):
        Extraction(extractor, "float16", machine_of(tmp_path, SIMMT_ROLE=role), out).detect(
            images, {}
        )

    for shard, lacking in (("4/4", 3), ("1/2", 1)):
        detect_as(shard)
        with pytest.raises(InputError, match=f"{lacking} of 3 images.*work cache lacks"):
            detect_as("assemble")
    detect_as("2/2")
    assert not out.exists()
    detect_as("assemble")
    assert list(FeatureStore(out)) == list(images)


def test_training_and_decoding(tmp_path):
    lay_out(tmp_path)
    plan = plan_of(tmp_path, **TINY)
    with pytest.raises(InputError, match="lacks the finished training of de/nmt-1"):
        train(plan, NMT, SIMMT_ROLE="assemble")
    train(plan, NMT, SIMMT_ROLE="1/1")
    assert not (tmp_path / "results").exists()
    train(plan, NMT, SIMMT_ROLE="assemble")
    decoder = decoder_of(plan, 0, machine_of(tmp_path, SIMMT_ROLE="assemble"))
    with pytest.raises(InputError, match="lacks the translation of val"):
        decoder.translate(*split_inputs(plan.splits["val"], None, aligned=False), "full")


def test_the_first_job_to_measure_the_pace_sets_it_and_assembling_needs_none(tmp_path, monkeypatch):
    def write_second(path, text):
        write_text_once(path, json.dumps({"step": 1.0, "validation": 0.0}))
        write_text_once(path, text)

    monkeypatch.setattr(budget, "write_text_once", write_second)
    lay_out(tmp_path)
    plan = plan_of(tmp_path, **TINY | {"train": {"minutes": 0.05, "stop_on": "bleu"}})
    train(plan, NMT, SIMMT_ROLE="1/1")
    shutil.rmtree(tmp_path / ".work/pace")
    model = train(plan, NMT, SIMMT_ROLE="assemble")
    assert json.loads((model / "config.json").read_text())["training"]["planned_steps"] == 3
    assert not (tmp_path / ".work/pace").exists()


def test_a_role_that_simmt_never_sets_is_refused():
    with pytest.raises(InputError, match="SIMMT_ROLE is 'boss'"):
        machine_of(SIMMT_ROLE="boss")
