from pathlib import Path

import pytest

from simmt.pipeline.systems import checked_plan, read_plan
from simmt.pipeline.workspace.preset import Preset
from tests.own_corpus import simmt


def minutes_of_a_language(plan):
    runs = [run for system in plan.systems if system.recipe for run in system.runs(plan, "de")]
    return [run.system.recipe.train.minutes for run in runs]


@pytest.mark.parametrize("text_only", [False, True])
@pytest.mark.parametrize("name", ["best", "demo", "fast", "fast-text", "paper", "rivals", "study"])
def test_all_trainings_share_the_minutes(name, text_only):
    preset = Preset(name)
    if text_only:
        preset.leave_out_images()
    preset.shorten(10)
    plan = checked_plan(Path(), preset.values)
    assert sum(minutes_of_a_language(plan)) == pytest.approx(10, abs=0.2)
    assert plan.params.evaluate.policies == ["wait-1", "full"]
    assert (len(plan.params.seeds), len(plan.splits)) == (1, 3)
    assert plan.params.images.limit == (None if text_only or name in ("demo", "fast-text") else 200)


def test_a_start_keeps_its_share_and_set_has_the_last_word(tmp_path):
    done = simmt("init", tmp_path, "--preset", "fast", "--trial", 6.85, "--set", "seeds=[4]")
    plan = read_plan(tmp_path)
    assert minutes_of_a_language(plan) == [5.5, 0.3, 0.3, 0.3, 0.3, 0.15]
    assert plan.params.seeds == [4] and "does not reach" not in done.err


def test_setting_only_the_shared_minutes_points_to_the_trial(tmp_path):
    done = simmt("init", tmp_path, "--preset", "fast", "--set", "train.minutes=2")
    assert "nmt, mmt-overlap" in done.err and "--trial" in done.err


@pytest.mark.parametrize("minutes", ["0", "-1", "nan", "inf"])
def test_a_trial_needs_some_time(tmp_path, minutes):
    assert "above 0" in simmt("init", tmp_path, "--preset", "fast", "--trial", minutes).failure
