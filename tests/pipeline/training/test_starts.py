"""Systems that start from a model made elsewhere, and a plugin's measures."""

import json
import shutil

import pytest
import torch

from simmt.common.errors import InputError
from simmt.model.translator import Translator
from tests.plans import TINY, lay_out, plan_of, train

MEASURING = """
from simmt.model.extending import Fusion

class Measuring(Fusion):
    def measures(self, states, visual):
        return {"bleu": states[..., 0]}
"""


def test_other_weights_in_a_start_without_a_training_record_train_anew(tmp_path):
    lay_out(tmp_path)
    blocks = {
        "pretrained": {"theirs": {"folder": "data/pretrained/theirs"}},
        "text_systems": {"nmt": {}, "next": {"start": "theirs"}},
    }
    plan, outside, made = (
        plan_of(tmp_path, **TINY | blocks),
        tmp_path / "data/pretrained/theirs/de",
        [],
    )
    for seed in (1, 2):
        shutil.copytree(train(plan, f"models nmt de {seed}"), outside, dirs_exist_ok=True)
        config = json.loads((outside / "config.json").read_text())
        (outside / "config.json").write_text(json.dumps(config | {"training": {}}))
        train(plan, "pretrained theirs de")
        made.append((train(plan, "models next de 1") / "weights.safetensors").read_bytes())
    assert made[0] != made[1]


def test_a_start_whose_record_has_no_regime_leaves_the_system_its_own(tmp_path):
    lay_out(tmp_path)
    blocks = {"pretrained": {"base": {}}, "text_systems": {"nmt": {"start": "base"}}}
    plan = plan_of(tmp_path, **TINY | blocks)
    file = train(plan, "pretrained base de") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"training": {"by": "another tool"}}))
    config = json.loads((train(plan, "models nmt de 1") / "config.json").read_text())
    assert config["training"]["regime"] == "prefix"


def test_a_measure_named_like_a_score_is_refused_before_training(tmp_path):
    lay_out(tmp_path)
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/measuring.py").write_text(MEASURING)
    plan = plan_of(tmp_path, **TINY, fusion={"name": "plugins/measuring.py:Measuring"})
    with pytest.raises(InputError, match="has a measure called bleu"):
        train(plan, "models mmt de 1 f")
    assert not (tmp_path / ".work/training").exists()


def test_a_model_for_whole_sentences_goes_on_from_a_simultaneous_one(tmp_path):
    lay_out(tmp_path)
    whole = {
        "start": "base",
        "regime": "consecutive",
        "model": {"bidirectional": True},
        "train": {"validate_on": ["full"], "lr": 1e-9},
    }
    blocks = {"pretrained": {"base": {"regime": "multi-path"}}, "text_systems": {"whole": whole}}
    plan = plan_of(tmp_path, **TINY | blocks)
    start, made = (
        Translator.load(train(plan, stage)).model.network
        for stage in ("pretrained base de", "models whole de 1")
    )
    assert made.config.shape.bidirectional and not start.config.shape.bidirectional
    torch.testing.assert_close(made.state_dict(), start.state_dict())
