"""Cached training and translations are reused only if all that they were made from is the same.

The workspace is never the current folder here, which shows that the work does not rely on that.
"""

import json
import os
import shutil
import time

import pytest

import simmt
from simmt.common.atomic import write_text
from simmt.common.errors import InputError
from simmt.pipeline.runtime.code import check_unedited
from simmt.pipeline.systems import decoder as pieces
from simmt.pipeline.systems.decoder import split_inputs
from simmt.pipeline.training import job
from tests.plans import TINY, decoder_of, lay_out, machine_of, plan_of, train


def pieces_after(root, seed=1, system=None, **files):
    """Lay out a workspace, train and translate. Returns the pieces of each kind that it added."""
    before = set(root.glob(".work/**/*.*"))
    lay_out(root, **files)
    plan = plan_of(root, **TINY | {"seeds": [seed], "image_systems": {"mmt": system or {}}})
    train(plan, f"models mmt de {seed} f")
    decoder = decoder_of(plan, -1, machine_of(root))
    decoder.translate(val_of(plan), "wait-1")
    return {path.relative_to(root).parts[1] for path in set(root.glob(".work/**/*.*")) - before}


def val_of(plan):
    return split_inputs(plan.splits["val"], plan.features["f"], aligned=False)[0]


@pytest.fixture
def root(tmp_path):
    assert pieces_after(tmp_path) == {"training", "translations"}
    return tmp_path


@pytest.mark.parametrize(
    "change",
    [
        *({"texts": {f"{s}.{lang}": "b a"}} for s in ("train", "val") for lang in ("en", "de")),
        *({"images": {"train": 1}}, {"images": {"val": 1}}, {"seed": 2}, {"words": "ba"}),
        *({"system": {"train": {"lr": 0.2}}}, {"system": {"model": {"dropout": 0.2}}}),
        *({"system": {"alpha": 2}}, {"system": {"regime": "wait-1"}}),
    ],
    ids=json.dumps,
)
def test_what_is_used_is_in_the_keys(root, change):
    assert pieces_after(root, **change) == {"training", "translations"}


def test_an_image_that_is_not_used_is_not(root):
    assert pieces_after(root, images={"unused": 1}) == set()


def test_a_splits_key_follows_its_text_and_regions(tmp_path):
    keys = set()
    for change in ({}, {"texts": {"val.en": "b"}}, {"images": {"val": 1}}):
        lay_out(tmp_path, **change)
        keys.add(val_of(plan_of(tmp_path, **TINY)).key)
    assert len(keys) == 3


def test_the_key_of_a_training_is_the_first_releases(root):
    (piece,) = root.glob(".work/training/*")
    assert piece.stem == "b51c9a91846487ec3e7b44a00834926b"  # as 85e7f57 computes it


@pytest.mark.parametrize("lost", [".work/training", "results"])
def test_work_under_another_pythons_released_key_is_found(tmp_path, monkeypatch, lost):
    with monkeypatch.context() as other_python:
        for module in (job, pieces):
            keys = module.code_keys
            other_python.setattr(module, "code_keys", lambda name, keys=keys: keys(name)[1:])
        assert pieces_after(tmp_path) == {"training", "translations"}
    shutil.rmtree(tmp_path / lost)
    assert pieces_after(tmp_path) == set()


def test_code_that_was_saved_after_it_was_imported_gets_no_key(tmp_path):
    (file := tmp_path / "module.py").touch()
    with pytest.raises(InputError, match=r"module\.py changed"):
        check_unedited([file])
    for moment in (simmt.IMPORTED_AT - 1, time.time() + 3600):
        os.utime(file, (moment, moment))
        check_unedited([file])


@pytest.mark.parametrize("content", [b"", b"\xff", b"null", b"{}", b"[[], []]", b'{"step": 0}'])
def test_a_damaged_piece_is_made_again(tmp_path, capsys, content):
    system = {"train": {"minutes": 0.001, "steps": 1}}
    assert pieces_after(tmp_path, system=system) == {"pace", "training", "translations"}
    for place in ("results", ".work/training"):
        shutil.rmtree(tmp_path / place)
    for piece in (files := list(tmp_path.glob(".work/**/*.json"))):
        piece.write_bytes(content)
    pieces_after(tmp_path, system=system)
    assert capsys.readouterr().err.count("is damaged, so that work is done again") == 2
    assert all(len(piece.read_bytes()) > len(content) for piece in files)


LOSS = """
from dataclasses import dataclass
from simmt.model.extending import Loss

@dataclass(frozen=True)
class Mine(Loss):
    table: str = ""

    def __call__(self, step):
        return step.logits().mean()
"""


def test_a_file_in_a_plugins_options_is_in_the_key(tmp_path):
    write_text(tmp_path / "plugins/mine.py", LOSS)
    loss = {"name": "plugins/mine.py:Mine", "table": "data/weights/table"}
    trained = []
    for text in ("old", "old", "new"):
        write_text(tmp_path / loss["table"], text)
        trained.append(
            "training" in pieces_after(tmp_path, system={"train": {"losses": {"a": loss}}})
        )
    assert trained == [True, False, True]
