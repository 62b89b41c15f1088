from dataclasses import replace
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from simmt.common.errors import InputError
from simmt.pipeline.plan.training import Base, RiskParams, merged_train
from simmt.pipeline.systems import checked_plan
from simmt.pipeline.training.optimizer import steps_before_risk
from simmt.pipeline.workspace.preset import Preset
from tests.manual import examples
from tests.plans import system_of


def valid(values):
    return checked_plan(Path(), values)


def checked(name, *assignments):
    preset = Preset(name)
    for assignment in assignments:
        preset.set(assignment)
    return valid(preset.values)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("trian.lr=1", "unknown key trian. Did you mean train?"),
        ("train.epoch=1", "unknown key train.epoch. Did you mean epochs?"),
        ("model.with=8", "unknown key model.with. Did you mean width?"),
        ("fusion.head=2", "unknown key fusion.head. Did you mean heads?"),
        ("features.butd.region=2", "unknown key features.butd.region. Did you mean regions?"),
        (
            "image_systems.mmt.train.rl=2",
            "unknown key image_systems.mmt.train.rl. Did you mean lr?",
        ),
        ("fine_tune.recipes.sup-ft.betta=2", "sup-ft.betta. Did you mean beta?"),
        ("images.missing=skip", "images.missing is 'skip'. Input should be 'error', 'drop', "),
        ("model.heads=5", "model: width 512 must be a multiple of heads (5)."),
        ("text_systems.nmt.regime=wait-0", "'wait-0' is not a regime"),
        ("evaluate.policies=[wait-if-diff]", "'wait-if-diff' is not a policy"),
        ("image_systems.mmt.start=base", "mmt.start names base. Add it to pretrained"),
        ("image_systems.mmt.features=[detr]", "mmt.features names detr"),
        ("text_systems.nmt.mask=people", "Add it to probes.masks"),
        ("probes.contrastive=[commute]", "Add it to corpus.splits"),
        ("pretrained.base.folder=/models", "Copy it into data/pretrained/"),
        ("features.none={detector: noise}", "the name none marks text-only systems"),
        ("features.butd={detector: detr, selection: port}", "selection is for the detector butd"),
        ("train.validate_on=[ful]", "train.validate_on.0: 'ful' is not a policy"),
        ("features.butd={detector: encoder, output: pooled}", "mmt-sup needs boxes"),
        ("image_systems.mmt.fusion={name: imagination}", "Give it a beta"),
        ("features.butd={detector: 'plugins/a.py:A', regions: 4}", "regions does not reach"),
        ("train.risk={}", "trains on cut pairs, which train.risk cannot score"),
        ("train.risk={sample: 2}", "unknown key train.risk.sample. Did you mean samples?"),
        ("train={risk: {}, average: 2}", "average would mix weights"),
        ("fusion.heads=3", "fusion.heads (3) does not divide"),
        ("text_systems.a;b={}", "Use only A-Z"),
        ("fine_tune.parents=[nmt]", "fine_tune.parents names nmt"),
        ("image_systems.mmt-ft={}", "two systems are called mmt-ft: image_systems.mmt-ft and"),
        ("text_systems.mmt-butd={}", "both be saved as mmt-butd-1"),
        ("seeds=[1, 1]", "seeds lists 1 twice"),
        ("langs=[it]", "Meteor does not cover it"),
        ("align=[]", "image_systems.mmt-sup trains on gold boxes"),
        ("features.butd.weights=/models/a.pkl", "Link it into data/weights/"),
        ("version=2", "newer simmt"),
        ("langs.de=1", "langs has no keys"),
    ],
)
def test_mistakes_are_explained(assignment, message):
    with pytest.raises(InputError) as raised:
        checked("paper", assignment)
    assert message in str(raised.value)


def test_a_system_overrides_the_shared_blocks_and_a_recipe_inherits():
    plan = checked("paper", "train.epochs=7")
    waiting = system_of(plan, "nmt-wait2").recipe
    assert (waiting.history, waiting.train.validate_on) == ("cache", ["wait-2"])
    tuned = system_of(plan, "mmt-sup-ft").recipe
    tuned = replace(tuned, base=Base(regime="wait-3", history="cache"))
    assert (tuned.regime, tuned.history, tuned.supervision.beta) == ("wait-3", "cache", 1)
    assert (tuned.train.lr, tuned.train.schedule, tuned.train.epochs) == (1e-5, "constant", 7)


@pytest.mark.parametrize("name", ["demo", "fast", "paper", "rivals", "study"])
def test_a_preset_is_the_same_once_written(tmp_path, name):
    (tmp_path / "params.yaml").write_text(Preset(name).text())
    assert checked_plan(tmp_path).params == checked(name).params


def test_a_system_cannot_change_the_size_of_its_start():
    with pytest.raises(InputError, match="takes its width from the model that it starts from"):
        checked("fast", "text_systems.nmt.model={width: 8}")


@pytest.mark.parametrize(
    ("changes", "risk"),
    [
        ("{risk: {lr: 0.5}}", {"share": 0.3, "samples": 4, "lr": 0.5}),
        ("{risk: {}}", {"share": 0.3, "samples": 4}),
        ("{lr: 0.5}", {"share": 0.3, "samples": 4}),
        ("{risk: null}", None),
    ],
)
def test_a_systems_risk_block_merges_with_the_shared_one(changes, risk):
    plan = checked(
        "fast", "train.risk={share: 0.3, samples: 4}", f"text_systems.nmt.train={changes}"
    )
    assert system_of(plan, "nmt").recipe.train.risk == (risk and RiskParams(**risk))


def test_a_systems_loss_takes_the_keys_that_it_lacks_from_the_shared_one():
    shared = {"losses": {name: {"name": "A", "weight": 1, "top": 2} for name in "abc"}}
    merged = merged_train(shared, {"losses": {"a": {"weight": 5}, "b": {"name": "B"}}})
    assert merged["losses"] == {"a": {"name": "A", "weight": 5, "top": 2}, "b": {"name": "B"}}


def test_a_bidirectional_start_binds_what_descends_from_it():
    whole = ("model.bidirectional=true", "pretrained.base.regime=consecutive")
    whole += ("train.validate_on=[full]",)
    assert checked("fast", *whole).params.model.bidirectional
    for where in ("text_systems.nmt", "fine_tune.recipes.sup-ft"):
        with pytest.raises(InputError, match=f"{where} has a bidirectional encoder"):
            checked("fast", *whole, f"{where}.regime=wait-1")


def test_the_shared_fusion_is_checked_even_if_no_system_has_it():
    with pytest.raises(InputError, match="Did you mean dropout"):
        checked("rivals", "image_systems={a: {fusion: {name: gated}}}", "fusion.dropuot=0")


def test_another_shared_fusion_takes_the_keys_that_it_has():
    plan = checked("fast", "fusion.name=selective")
    assert (fusion := system_of(plan, "mmt").fusion)
    assert (fusion.name, fusion.options()) == (
        "selective",
        {"dropout": 0.2, "standardize": True},
    )


def test_a_loss_may_be_switched_off_on_purpose():
    assert (
        checked("rivals", "image_systems.imagination.beta=0")
        .block("image_systems")["imagination"]
        .beta
        == 0
    )


@pytest.mark.parametrize(
    ("name", "changed"), [("study", {"detr"}), ("rivals", {"res4", "pool5", "classes"})]
)
def test_weights_replace_those_of_one_model(name, changed):
    preset = Preset(name)
    preset.use_weights("our/model")
    features = valid(preset.values).params.features
    assert {key for key in features if features[key].weights == "our/model"} == changed


def test_the_study_starts_from_fasts_model():
    fast, study = (checked(name) for name in ("fast", "study"))
    ours, theirs = (system_of(each, "base").recipe for each in (study, fast))
    assert ours.train.model_copy(update={"fusion_lr": None}) == theirs.train
    assert (ours.regime, study.params.model) == (theirs.regime, fast.params.model)


@pytest.mark.parametrize("name", ["best", "demo", "fast", "paper", "rivals", "study"])
def test_text_only_is_the_same_recipe_less_the_pictures(name):
    (preset := Preset(name)).leave_out_images()
    alone, whole = (
        {each.key: each.recipe for each in plan.systems if each.recipe and each.features is None}
        for plan in (valid(preset.values), checked(name))
    )
    assert alone == whole and all(each.features is None for each in preset.plan.systems)


def test_fast_text_adds_a_risk_phase_to_the_steps_of_fast():
    ours = system_of(checked("fast-text"), "nmt").recipe
    start = system_of(checked("fast"), "base").recipe
    assert ours.train.risk and not start.train.risk and ours.learn_policy
    assert steps_before_risk(ours.train, ours.train.steps) == start.train.steps
    assert (ours.shape, ours.regime) == (start.shape, start.regime)


def test_gold_boxes_need_an_own_extractor_that_describes_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/blind.py").write_text(
        "from simmt.features.extending import Extractor\n"
        "class Blind(Extractor):\n"
        "    def detect(self, pixels): ...\n"
    )
    with pytest.raises(InputError, match="cannot describe"):
        checked("fast", "features.detr={detector: 'plugins/blind.py:Blind'}")


def test_the_manuals_tiny_recipe_is_valid():
    (recipe,) = examples("systems.md", "A tiny model for whole sentences", "yaml")
    preset = Preset("paper")
    preset.leave_out_images()
    plan = valid(dict(preset.values) | YAML(typ="safe").load(recipe))
    assert system_of(plan, "tiny").recipe.shape.bidirectional
