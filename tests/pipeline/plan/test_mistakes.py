"""One pass names every mistake in params.yaml, and blames nothing that only follows from one."""

import shutil
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simmt.common.errors import InputError
from simmt.pipeline.systems import checked_plan
from simmt.pipeline.workspace.preset import PRESETS, Preset
from tests.plans import TAUGHT
from tests.shared import ROOT

TYPOS = {
    "model.hedas=4": "unknown key model.hedas. Did you mean heads?",
    "fusion.dropuot=0.1": "unknown key fusion.dropuot. Did you mean dropout?",
    "train.lrr=0.1": "unknown key train.lrr. Did you mean lr?",
    "train.schedule=linaer": "Did you mean linear?",
    "evaluate.policies=[wait3, full]": "Did you mean wait-3?",
    "evaluate.baseline=ntm": "baseline names ntm, which does not exist. Did you mean nmt?",
    "evaluate.also=[plian]": "also names plian, which does not exist. Did you mean plain?",
    "added_text.monotonic.teacher=plan": "teacher names plan, which does not exist. Did you mean",
    "text_systems.whole.start=bas": "start names bas, which does not exist. Did you mean base?",
    "text_systems.nmt.train.risk.shar=1": "unknown key text_systems.nmt.train.risk.shar. Did you",
    "pretrained.base.regime=multipath": "Did you mean multi-path?",
    "image_systems.mmt-overlap.fusion.name=crossmodal": "Did you mean cross-modal?",
    "image_systems.mmt-overlap.model.droput=0": "mmt-overlap.model.droput. Did you mean dropout?",
    "evaluate.rerankers.r={lists_of: whle}": "names whle, which does not exist. Did you mean whole",
    "evaluate.chians={}": "unknown key evaluate.chians. Did you mean chains?",
}


def mistakes_in(name, *assignments):
    preset = Preset(name)
    for assignment in assignments:
        preset.set(assignment)
    with pytest.raises(InputError) as raised:
        checked_plan(Path(), preset.values)
    return str(raised.value).splitlines()


@pytest.mark.parametrize("typo", TYPOS)
def test_one_typo_is_one_line_with_the_right_word(typo):
    (line,) = mistakes_in(TAUGHT, typo)
    assert TYPOS[typo] in line


def test_all_typos_are_named_at_once():
    lines = mistakes_in(TAUGHT, *TYPOS)
    assert len(lines) == len(TYPOS)
    assert [sum(part in line for line in lines) for part in TYPOS.values()] == [1] * len(TYPOS)


@pytest.mark.parametrize(
    ("preset", "assignment", "message"),
    [
        (TAUGHT, "teachers.plain=7", "teachers.plain is 7"),
        (TAUGHT, "pretrained.base.regime=zzz", "'zzz' is not a regime"),
        (TAUGHT, "pretrained=[base]", "pretrained is ['base']"),
        ("describe", "corpus.splits={train: a}", "name the files of both train and val"),
        ("describe", "evaluate.chains.cuni={describr: english-res4, translator: nmt}", "describr"),
        ("describe", "evaluate.chains.cuni={translator: nmt}", "cuni.describer is missing"),
        ("rivals", "features.res4.detector=resnet", "the detector is 'resnet'"),
        ("rivals", "fusion.dropout=2", "dropout is 2"),
        ("fast", "train.multi_path=[1, ful]", "Did you mean full?"),
        ("fast", "fine_tune.parents=[nmt]", "Write `text_parents: {nmt: [RECIPE]}`"),
        ("fast", "fine_tune.text_parents={nmt: [sup-ft]}", "sup-ft sets beta, but its parent"),
        ("fast", "evaluate.baseline=base", "is not scored. Add it to evaluate.also."),
        ("fast", "evaluate.ensembles=[mmt]", "needs several seeds"),
        ("fast", "fusion.naem=gated", "fusion.naem. Did you mean name?"),
        ("fast", "images.zzz=1", "unknown key images.zzz. Choose from missing, limit."),
        ("fast", "text_systems.nmt=", "text_systems.nmt is empty. Write keys such as"),
        ("fast", "align=", "align is empty. Write a list"),
        (TAUGHT, "text_systems=", "text_systems is empty"),
        (TAUGHT, "teachers=", "teachers is empty"),
        (TAUGHT, "added_text=", "added_text is empty"),
        (TAUGHT, "added_text.monotonic.teacher=plain-hole", "Did you mean plain-whole?"),
        ("demo", "image_systems.mmt.fusion.heads='5'", "fusion.heads (5) does not divide"),
        ("describe", "image_systems.baseline.features=[re4s]", "Did you mean res4?"),
        ("describe", "image_systems.baseline.features=[]", "has no feature set to run on"),
        ("describe", "image_systems.english.features=[]", "which is not a model with `describes"),
        ("rivals", "evaluate.rerankers.reranked.lists_of=phrase-basde", "mean phrase-based?"),
    ],
)
def test_a_mistake_has_no_echo(preset, assignment, message):
    (line,) = mistakes_in(preset, assignment)
    assert message in line


@pytest.mark.parametrize(
    "assignment", ["fine_tune={parents: [gone], recipes: {}}", "evaluate.hub_systems.nmt-1.hub=a/b"]
)
def test_what_does_no_harm_is_taken(assignment):
    (preset := Preset("demo")).set(assignment)
    assert checked_plan(Path(), preset.values).scored_runs("de")


PLUGIN = """
from dataclasses import dataclass
from simmt.model.fusions import Fusion
from simmt.common.options import Options

@dataclass(frozen=True)
class Gain(Options):
    gain: {kind}

class Own(Fusion):
    options_type = Gain
"""


def plan_with_own_fusion(root, kind):
    (root / "plugins").mkdir()
    (root / "plugins/own.py").write_text(PLUGIN.format(kind=kind))
    preset = Preset("demo")
    preset.set("fusion={name: plugins/own.py:Own}")
    preset.set("image_systems={mmt: {fusion: {gain: 2}}}")
    preset.set("fine_tune.parents=[]")
    return checked_plan(root, preset.values)


def test_a_system_may_give_the_option_that_the_shared_fusion_requires(tmp_path):
    plan = plan_with_own_fusion(tmp_path, "float")
    assert plan.systems[-1].fusion.options() == {"gain": 2}


def test_options_that_cannot_be_saved_are_refused_before_training(tmp_path):
    with pytest.raises(InputError, match="cannot be saved"):
        plan_with_own_fusion(tmp_path, "complex")


def test_a_key_that_dvc_would_miss_late_is_named_first(tmp_path):
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    preset = Preset("fast")
    preset.remove("evaluate.baseline")
    preset.values["text_system"] = preset.values.pop("text_systems")
    (tmp_path / "params.yaml").write_text(preset.text())
    with pytest.raises(InputError) as raised:
        checked_plan(tmp_path)
    assert str(raised.value).splitlines() == [
        "params.yaml: unknown key text_system. Did you mean text_systems?",
        "params.yaml: evaluate.baseline is missing. Add it, as the presets have it.",
    ]


def places_in(block):
    for key in list(block) if isinstance(block, dict) else range(len(block)):
        yield block, key
        if isinstance(block[key], dict | list):
            yield from places_in(block[key])


ODD = st.sampled_from([None, True, -1, 0, 2.5, "", "nmt", "zzz", [], [[]], ["zzz"], {}, {1: {}}])


@settings(max_examples=120)
@given(st.sampled_from([TAUGHT, "best", "describe", "paper", "rivals"]), st.data())
def test_any_damage_gives_a_plan_or_a_message(name, data):
    values = Preset(name).values
    for _ in range(data.draw(st.integers(1, 6))):
        places = [*places_in(values)][1:]
        block, key = places[data.draw(st.integers(0, len(places) - 1))]
        old = block.pop(key)
        if isinstance(block, dict) and data.draw(st.booleans()):
            block[f"{key}x"] = old
        elif isinstance(block, dict):
            block[key] = deepcopy(data.draw(ODD))
    try:
        plan = checked_plan(Path(), values)
    except InputError as error:
        assert all(line.startswith("params.yaml") for line in str(error).splitlines())
    else:
        assert plan.scored_runs(plan.params.langs[0])


def test_every_preset_is_checked_without_torch():
    script = (
        "import sys, pathlib\n"
        "from simmt.pipeline.systems import checked_plan\n"
        "from simmt.pipeline.plan.parsing import read_params\n"
        "for file in map(pathlib.Path, sys.argv[1:]):\n"
        "    checked_plan(file.parent, read_params(file))\n"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, *PRESETS.glob("*.yaml")]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "simmt.pipeline.plan.checks" in loaded
    assert not loaded & {"torch", "pandas", "sacremoses", "scipy", "dvc"}
