from pathlib import Path

import pytest

from simmt.pipeline.systems import checked_plan, read_plan
from simmt.pipeline.workspace.preset import Preset
from tests.own_corpus import simmt
from tests.plans import system_of


def limits(plan):
    trains = {system.name: system.recipe.train for system in plan.systems if system.recipe}
    return {name: (train.steps, train.minutes) for name, train in trains.items()}


@pytest.mark.parametrize("trial", [None, 10])
@pytest.mark.parametrize("name", ["best", "demo", "fast", "paper", "rivals", "study"])
def test_an_image_system_gets_the_steps_of_its_control(name, trial):
    preset = Preset(name)
    if trial:
        preset.shorten(trial)
    plan = checked_plan(Path(), preset.values)
    names = ["nmt", *(name for name in plan.params.image_systems if name != "describer")]
    trains = [system_of(plan, name).recipe.train for name in names]
    assert len(trains) > 1 and not any(train.minutes for train in trains)
    assert len({(train.steps, train.epochs, train.batch_size) for train in trains}) == 1


@pytest.mark.parametrize("text_only", [False, True])
@pytest.mark.parametrize(
    "name", ["best", "demo", "fast", "fast-text", "paper", "paper-small", "rivals", "study"]
)
def test_a_trial_cuts_all_that_is_costly(name, text_only):
    preset = Preset(name)
    if text_only:
        preset.leave_out_images()
    preset.shorten(1)
    plan = checked_plan(Path(), preset.values)
    assert all(2 <= steps <= 600 and not minutes for steps, minutes in limits(plan).values())
    assert plan.params.evaluate.policies == ["wait-1", "full"]
    assert (len(plan.params.seeds), len(plan.splits)) == (1, 3)
    assert plan.params.images.limit == (None if text_only or name in ("demo", "fast-text") else 200)


def test_a_trial_of_transformer_base_goes_at_the_measured_pace():
    (preset := Preset("paper")).shorten(10)
    tokens = sum(steps * 32 * 14 for steps, _ in limits(preset.plan).values())
    assert tokens / 600 == pytest.approx(325, rel=0.05)


def test_a_trial_without_systems_only_has_few_pictures():
    (preset := Preset("features")).shorten(1)
    assert checked_plan(Path(), preset.values).params.images.limit == 200


def test_a_long_trial_takes_no_more_steps_than_the_preset():
    (preset := Preset("rivals")).shorten(10_000)
    assert limits(preset.plan) == limits(Preset("rivals").plan)
    (preset := Preset("best")).shorten(10_000)
    assert limits(preset.plan)["nmt"] == limits(Preset("best").plan)["nmt"]
    assert system_of(preset.plan, "base").recipe.train.epochs == 1


def test_a_start_keeps_its_share_and_set_has_the_last_word(tmp_path):
    done = simmt("init", tmp_path, "--preset", "fast", "--trial", 10, "--set", "seeds=[4]")
    plan = read_plan(tmp_path)
    base, *systems, tuned = (steps for steps, _ in limits(plan).values())
    assert systems == [pytest.approx(base * 950 / 9000, abs=1)] * 4
    assert tuned == pytest.approx(base * 475 / 9000, abs=1)
    assert plan.params.seeds == [4] and "does not reach" not in done.err


@pytest.mark.parametrize(
    ("assignment", "count"), [("train.minutes=2", 1), ("train.steps=2", 1), ("train.minutes=", 0)]
)
def test_setting_only_a_shared_limit_points_to_the_trial(assignment, count):
    (preset := Preset("fast")).set(assignment)
    remarks = list(preset.unreached_limits())
    assert len(remarks) == count
    assert all("nmt, mmt-overlap" in each and "--trial" in each for each in remarks)


@pytest.mark.parametrize("minutes", ["0", "-1", "nan", "inf"])
def test_a_trial_needs_some_time(tmp_path, minutes):
    assert "above 0" in simmt("init", tmp_path, "--preset", "fast", "--trial", minutes).failure


@pytest.mark.parametrize(
    ("options", "sets"),
    [
        ([], ["detr"]),
        (["--descriptions", "said.json"], ["detr", "descriptions"]),
        (["--set", "features.descriptions.file=said.json"], ["detr", "descriptions"]),
        (["--detector", "noise"], ["noise"]),
    ],
)
def test_paper_small_has_descriptions_only_if_it_is_given_some(
    tmp_path, monkeypatch, options, sets
):
    monkeypatch.chdir(tmp_path)
    Path("said.json").write_text('{"1": "A dog."}')
    done = simmt("init", "w", "--preset", "paper-small", "--trial", 5, *options)
    plan = read_plan(tmp_path / "w")
    assert [*plan.features] == system_of(plan, "mmt").features == sets
    assert system_of(plan, "mmt-sup-ft").features == sets[:1]
    assert ("Without --descriptions" in done.err) == (not options)
    assert all((plan.root / file).is_file() for file in plan.description_files)
