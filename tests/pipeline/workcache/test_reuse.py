"""Cached training and translations are reused only if all that they were made from is the same."""

import json
import os
import time
from pathlib import Path

import pytest

import simmt
from simmt.common.errors import InputError
from simmt.features import Regions
from simmt.features.store import write_store
from simmt.model.config import Shape
from simmt.pipeline.common import paths
from simmt.pipeline.common.textfiles import write_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.evaluation.params import Evaluate, ListedModel
from simmt.pipeline.evaluation.translating import ModelUnderTest, split_inputs
from simmt.pipeline.runtime.code import check_unedited
from simmt.pipeline.training.job import train_model
from simmt.pipeline.training.params import Supervision, System, Train
from simmt.pipeline.training.starts import new_model
from tests.models import random_regions

USUAL = {
    **{f"{split}.{lang}": "a b" for split in ("train", "val") for lang in ("en", "de")},
    **{f"{split} image": 0 for split in ("train", "val", "unused")},
    "seed": 1,
    "lr": 0.1,
    "regime": "prefix",
    "alpha": 1,
    "dropout": 0.1,
    "words": "ab",
}


def pieces_after(**changes):
    """Lay out a workspace, train and translate. Returns the pieces of each kind that it added."""
    given, before = USUAL | changes, set(Path(".work").rglob("*.*"))
    for lang in ("en", "de"):
        write_lines(paths.vocabulary(lang), given["words"])
    for split in ("train", "val"):
        Selection([0], [split]).save(paths.sentences(split))
        for lang in ("en", "de"):
            write_lines(paths.text(lang, split), [given[f"{split}.{lang}"]])
    images = {n: random_regions(given[f"{n} image"]) for n in ("train", "val", "unused")}
    stored = [(name, Regions(features, (1, 1))) for name, features in images.items()]
    write_store(paths.store("f", "detected"), stored, {"weights_digest": "0"})

    shape, seed = Shape(1, 1, 4, 4, 1, given["dropout"]), given["seed"]
    train = Train(steps=2, lr=given["lr"], schedule="constant", stop_on="bleu")
    system = System(train, given["regime"], "cache", Supervision(alpha=given["alpha"]))
    model = new_model(("en", "de"), shape, seed, "f", ("cross-modal", {}))
    train_model(model, system, "f", seed, paths.model("de", f"mmt-f-{seed}"))
    detected = split_inputs("en", "val", "f", aligned=False)[0]
    ModelUnderTest(ListedModel("mmt", "f", seed), "de", Evaluate()).translate(detected, "wait-1")
    return {path.parts[1] for path in set(Path(".work").rglob("*.*")) - before}


@pytest.fixture(autouse=True)
def usual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SIMMT_WORK", raising=False)
    assert pieces_after() == {"training", "translations"}


@pytest.mark.parametrize(
    "change",
    [
        *({f"{split}.{lang}": "b a"} for split in ("train", "val") for lang in ("en", "de")),
        *({"train image": 1}, {"val image": 1}, {"seed": 2}, {"lr": 0.2}, {"alpha": 2}),
        *({"regime": "wait-1"}, {"dropout": 0.2}, {"words": "ba"}),
    ],
    ids=json.dumps,
)
def test_what_is_used_is_in_the_keys(change):
    assert pieces_after(**change) == {"training", "translations"}


def test_an_image_that_is_not_used_is_not():
    assert pieces_after(**{"unused image": 1}) == set()


def test_a_splits_key_follows_its_text_and_regions():
    keys = {split_inputs("en", "val", "f", aligned=False)[0].key}
    for change in ({"val.en": "b"}, {"val image": 1}):
        pieces_after(**change)
        keys.add(split_inputs("en", "val", "f", aligned=False)[0].key)
    assert len(keys) == 3


def test_code_that_was_saved_after_it_was_imported_gets_no_key():
    (file := Path("module.py")).touch()
    with pytest.raises(InputError, match=r"module\.py changed"):
        check_unedited([file])
    for moment in (simmt.IMPORTED_AT - 1, time.time() + 3600):
        os.utime(file, (moment, moment))
        check_unedited([file])
