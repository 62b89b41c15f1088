"""Teachers, starts and fine-tunings are systems like any other."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from simmt.common.errors import InputError
from simmt.pipeline.plan import Plan, System
from simmt.pipeline.plan.checks import check
from simmt.pipeline.plan.parsing import Name, Params
from simmt.pipeline.systems import KINDS
from simmt.pipeline.systems.decoder import Decoder
from tests.plans import TINY, plan_of
from tests.whole_workspace import SMALL, SPLITS, plan_in, run, scenes_in

BRIEFLY = {"train": {"steps": 3}}
BLOCKS = {
    "corpus": {"splits": SPLITS},
    "features": {name: {"detector": "noise", "width": 4, "regions": 2} for name in "fg"},
    "teachers": {"teacher": BRIEFLY | {"seed": 7}, "none": {"langs": []}},
    "pretrained": {"base": BRIEFLY | {"regime": "wait-2"}},
    "text_systems": {"nmt": BRIEFLY | {"start": "base"}},
    "image_systems": {"mmt": BRIEFLY | {"features": ["f"]}},
    "fine_tune": {
        "parents": [],
        "text_parents": {"nmt": ["more"]},
        "recipes": {"more": {"train": {"steps": 2}}, "gold": {"regions": "gold"}},
    },
    "evaluate": {"policies": ["full"], "baseline": "base", "also": ["teacher", "base"]},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = scenes_in(tmp_path_factory.mktemp("kinds"), descriptions=0)
    run(plan_in(root, **BLOCKS))
    return root / "results"


def test_a_teacher_and_a_start_are_scored_from_their_own_folders(results):
    scores = pd.read_csv(results / "scores.csv")
    assert {*zip(scores.system, scores.seed, strict=True)} == {
        *(("teacher", 7), ("base", 1), ("nmt", 1), ("nmt-more", 1), ("mmt", 1))
    }
    assert {*pd.read_csv(results / "tests.csv").system} >= {"teacher", "nmt", "nmt-more"}
    assert not [*results.glob("models/de/teacher*"), *results.glob("models/de/base*")]


def test_a_text_only_system_is_fine_tuned_from_its_parent(results):
    tuned, parent = (
        json.loads((results / "models/de" / name / "config.json").read_text())["training"]
        for name in ("nmt-more-1", "nmt-1")
    )
    assert tuned["parent"] == parent
    assert (tuned["regime"], tuned["planned_steps"]) == ("wait-2", 2)


@pytest.mark.parametrize("name", ["models/de/mmt-g-1", "models/de/nmt-gold-1", "teachers/de/none"])
def test_a_combination_that_is_left_out_writes_no_file(results, name):
    assert [*(results / name).iterdir()] == []


LIMITED = {
    "corpus": {"splits": SPLITS},
    "langs": ["de", "fr", "cs"],
    "pretrained": {"base": BRIEFLY | {"langs": ["de", "fr"]}},
    "text_systems": {
        "nmt": BRIEFLY | {"start": "base"},
        "late": BRIEFLY | {"start": "base", "langs": ["fr", "cs"]},
        "plain": BRIEFLY | {"langs": ["de", "cs"]},
    },
}


def test_a_system_has_only_the_languages_of_all_that_it_is_made_from():
    rerankers = {"reranked": {"lists_of": "nmt", "models": ["plain"]}}
    more = {"seeds": [1, 2], "evaluate": {"ensembles": ["late"], "rerankers": rerankers}}
    more["fine_tune"] = {"text_parents": {"late": None}, "recipes": {"more": {}}}
    plan = plan_in(Path(), **LIMITED | more)
    assert [{run.system.name for run in plan.scored_runs(lang)} for lang in LIMITED["langs"]] == [
        {"nmt", "plain", "reranked"},
        {"nmt", "late", "late-more", "late-ensemble"},
        {"plain"},
    ]


def test_a_language_needs_some_system():
    with pytest.raises(InputError, match=r"^[^\n]*no system has cs in its `langs`[^\n]*$"):
        plan_in(Path(), **LIMITED | {"text_systems": {"nmt": {"start": "base"}}})


@pytest.mark.long
def test_a_language_without_the_baseline_is_reported(tmp_path):
    root = scenes_in(tmp_path, descriptions=0)
    run(plan_in(root, **LIMITED | {"langs": ["de", "cs"]}))
    scores = pd.read_csv(root / "results/scores.csv")
    assert {*zip(scores.lang, scores.system, strict=True)} == {
        *(("de", "nmt"), ("de", "plain"), ("cs", "plain"))
    }
    assert (root / "results/report.html").exists()


class EchoParams(Params):
    times: int = 1


class EchoDecoder(Decoder):
    times = 1

    def policies(self, split):
        return ["full"]

    def translate(self, given, policy):
        return self.after_reading_all(given, [" ".join(s * self.times) for s in given.sources])


@dataclass(frozen=True, eq=False)
class Echo(System):
    blocks = {"evaluate.echoes": dict[Name, EchoParams]}
    times: int

    @classmethod
    def declared(cls, plan):
        return [cls(name, key, each.times) for name, key, each in plan.entries("evaluate.echoes")]

    def decoder(self, plan, run, machine):
        decoder = EchoDecoder(self.name, None, run.lang, run.seed)
        decoder.times = self.times
        return decoder


def test_a_new_kind_is_one_class_and_one_place_in_the_table(results):
    def plan_with(entry):
        evaluate = {"policies": ["full"], "echoes": {"echo": entry}, "against": ["echo"]}
        values = SMALL | BLOCKS | {"evaluate": evaluate}
        return Plan(values, results.parent, (*KINDS, Echo))

    assert [*plan_with({"time": 2}).mistakes.messages] == [
        "unknown key evaluate.echoes.echo.time. Did you mean times?"
    ]
    run(check(plan_with({"times": 2})), "evaluate@de")
    (file,) = Path(results, "evaluation/de/echo-1/test").glob("*/translation.txt")
    sources = (results.parent / "data/derived/text/en/test.txt").read_text().splitlines()
    assert file.read_text().splitlines() == [f"{line} {line}" for line in sources]


def test_only_networks_and_their_ensembles_are_scored_in_the_order_of_feature_sets():
    rerankers = {
        "seeing": {"lists_of": "nmt", "models": ["mmt-g"]},
        "blind": {"lists_of": "nmt", "models": ["nmt"]},
    }
    blocks = {"features": BLOCKS["features"], "image_systems": {"mmt": {}, "more": {}}}
    blocks |= {"seeds": [1, 2], "evaluate": {"ensembles": ["mmt", "more"], "rerankers": rerankers}}
    runs = plan_of(**TINY | blocks).scored_runs("de")
    assert [run.name.removesuffix("-1") for run in runs if run.seed == 1] == [
        *("nmt", "mmt-f", "more-f", "mmt-g", "more-g"),
        *("mmt-ensemble-f", "more-ensemble-f", "mmt-ensemble-g", "more-ensemble-g"),
        *("seeing-g", "blind"),
    ]
