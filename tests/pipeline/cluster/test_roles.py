"""A job writes no output, and assembling computes nothing."""

import json
import shutil
from pathlib import Path

import pytest

from simmt.common.atomic import write_text_once
from simmt.common.errors import InputError
from simmt.features import FeatureStore
from simmt.features.detectors import open_extractor
from simmt.features.settings import ExtractorSettings
from simmt.model.config import Shape
from simmt.pipeline.common import machine, paths, role
from simmt.pipeline.common.textfiles import write_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.evaluation.params import Evaluate, ListedModel
from simmt.pipeline.evaluation.translating import ModelUnderTest, split_inputs
from simmt.pipeline.extraction.runner import Extraction
from simmt.pipeline.training import budget
from simmt.pipeline.training.job import train_model
from simmt.pipeline.training.params import Supervision, System, Train
from simmt.pipeline.training.starts import new_model
from tests.own_corpus import paint

MODEL = paths.model("de", "nmt-1")


@pytest.fixture
def act_as(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SIMMT_WORK", raising=False)
    for lang in ("en", "de"):
        write_lines(paths.vocabulary(lang), "ab")
        for split in ("train", "val"):
            Selection([0], [None]).save(paths.sentences(split))
            write_lines(paths.text(lang, split), ["a b"])
    return lambda name: monkeypatch.setenv(role.VARIABLE, name)


def train(**limits):
    system = System(Train(stop_on="bleu", **limits), "prefix", "cache", Supervision())
    train_model(new_model(("en", "de"), Shape(1, 1, 4, 4, 1), 1), system, None, 1, MODEL)


def test_extraction(act_as, small_checkpoint):
    settings = ExtractorSettings(detector="butd", weights=str(small_checkpoint))
    extraction = Extraction(open_extractor(settings, machine.device()), "float16", Path("work"))
    images, out = {str(n): paint(Path(f"{n}.png"), n) for n in range(3)}, Path("out.h5")
    for shard, lacking in (("4/4", 3), ("1/2", 1)):
        act_as(shard)
        extraction.detect(images, out, {})
        act_as(role.ASSEMBLE)
        with pytest.raises(InputError, match=f"{lacking} of 3 images.*work cache lacks"):
            extraction.detect(images, out, {})
    act_as("2/2")
    extraction.detect(images, out, {})
    assert not out.exists()
    act_as(role.ASSEMBLE)
    extraction.detect(images, out, {})
    assert list(FeatureStore(out)) == list(images)


def test_training_and_decoding(act_as):
    act_as(role.ASSEMBLE)
    with pytest.raises(InputError, match="lacks the finished training of de/nmt-1"):
        train(steps=2)
    act_as("1/1")
    train(steps=2)
    assert not paths.RESULTS.exists()
    act_as(role.ASSEMBLE)
    train(steps=2)
    model = ModelUnderTest(ListedModel("nmt", None, 1), "de", Evaluate())
    with pytest.raises(InputError, match="lacks the translation of val"):
        model.translate(*split_inputs("en", "val", None, aligned=False), "full")


def test_the_first_job_to_measure_the_pace_sets_it_and_assembling_needs_none(act_as, monkeypatch):
    def write_second(path, text):
        write_text_once(path, json.dumps({"step": 1.0, "validation": 0.0}))
        write_text_once(path, text)

    monkeypatch.setattr(budget, "write_text_once", write_second)
    act_as("1/1")
    train(minutes=0.05)
    shutil.rmtree(".work/pace")
    act_as(role.ASSEMBLE)
    train(minutes=0.05)
    assert json.loads((MODEL / "config.json").read_text())["training"]["planned_steps"] == 3
    assert not Path(".work/pace").exists()
