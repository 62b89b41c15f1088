"""Which systems test each claim, and the verdicts on made-up translations."""

from pathlib import Path

import numpy as np
import pytest

from simmt.common.options import recorded_fields
from simmt.pipeline.evaluation.about import AboutModel
from simmt.pipeline.evaluation.claims import CLAIMS, WAITS, findings
from simmt.pipeline.evaluation.scoreboard import Reference, Scoreboard
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.systems import checked_plan
from simmt.pipeline.systems.outputs import Output
from simmt.pipeline.workspace.preset import Preset

SIZE = 40
REFERENCES = [f"a b c d e {number}" for number in range(SIZE)]
BLEU = open_metric("bleu", "cs")


def training_of(run):
    """As a model's folder records it."""
    recipe = run.system.recipe
    return {
        "seed": run.seed,
        **{key: getattr(recipe, key) for key in ("regime", "history", "mask", "extra_text")},
        **recorded_fields(recipe.supervision),
        "params": recorded_fields(recipe.train),
        "planned_steps": recipe.train.steps or recipe.train.epochs,
        "work_key": run.name,
        "parent": run.start and training_of(run.start),
    }


def models_of(preset, *assignments):
    chosen = Preset(preset)
    for each in ("langs=[cs]", *assignments):
        chosen.set(each)
    return [
        AboutModel(
            system=run.system.name,
            features=run.features_name or "none",
            parameters=1,
            network={
                "shape": recorded_fields(run.system.recipe.shape),
                "fusion": run.system.fusion.name if run.features else "none",
                "fusion_options": run.system.fusion.options() if run.features else {},
            },
            provenance=run.features and {"settings": {"detector": run.features.settings.detector}},
            training=training_of(run),
        )
        for run in checked_plan(Path(), chosen.values).scored_runs("cs")
    ]


def judge(models, right=lambda *_: 20, pictured=None, split="test", policies=WAITS, lang="cs"):
    """`right` says, of a system, policy and seed, how many sentences it gets wholly right."""
    board = Scoreboard([BLEU], {split: Reference([REFERENCES], [1] * SIZE, [False] * SIZE)})
    for model in models:
        for policy in policies:
            count = right(model.system, policy, seed := model.training["seed"])
            lines = [*REFERENCES[:count], *["x x x x x x"] * (SIZE - count)]
            hits = np.array([(100.0 * (row < count), 1) for row in range(SIZE)])
            output = Output(model.key.at(lang, split, policy), seed, lines, None)
            board.add(output, {"grounding": hits} if model.key.sees_images else {})
    return {each.claim: each for each in findings(board, lang, models, pictured or {})}


def compared(found):
    def names(sides):
        return " ".join(dict.fromkeys(side.system.name for side in sides))

    return {
        claim: f"{names(each.ours)} > {names(each.theirs)}" + "‡" * (not each.has_equal_steps)
        for claim, each in found.items()
    }


PAPER = {
    "prefix-beats-consecutive": "nmt > nmt-consecutive",
    "prefix-beats-wait-k": "nmt > nmt-wait1 nmt-wait2 nmt-wait3",
    "picture-helps": "mmt > nmt",
    "picture-helps-most-at-small-k": "mmt > nmt",
    "supervision-helps": "mmt-sup-ft > mmt-ft",
    "fine-tuning-beats-scratch": "mmt-sup-ft > mmt-sup‡",
    "supervision-raises-grounding": "mmt-sup-ft > mmt-ft",
    "picture-raises-first-word": "mmt > nmt",
}
TWO_SYSTEMS = (
    "text_systems={nmt: {}}",
    "image_systems={mmt: {}}",
    "fine_tune={parents: [], recipes: {}}",
)


def test_the_preset_paper_tests_every_claim_and_wait_k_at_its_own_k():
    found = judge(models_of("paper", "seeds=[1]"))
    assert compared(found) == PAPER and PAPER.keys() == CLAIMS.keys()
    waits = [(side.system.name, side.policy) for side in found["prefix-beats-wait-k"].theirs]
    assert waits == [(f"nmt-wait{k}", f"wait-{k}") for k in (1, 2, 3)]


@pytest.mark.parametrize(("photographs", "seen"), [(10, "descriptions"), (SIZE, "detr")])
def test_paper_small_tests_every_claim_at_equal_steps_on_the_most_pictures(photographs, seen):
    counts = {"detr": photographs, "descriptions": SIZE}
    pictured = {(name, "test"): [row < n for row in range(SIZE)] for name, n in counts.items()}
    found = judge(models_of("paper-small")[::-1], pictured=pictured)  # in whatever order
    assert compared(found) == {claim: pair.removesuffix("‡") for claim, pair in PAPER.items()}
    used = {claim: (each.ours[0].system.features, each.sentences) for claim, each in found.items()}
    assert used["picture-helps"] == (seen, SIZE)
    assert used["supervision-helps"] == ("detr", photographs)


def test_systems_are_known_by_what_they_are_and_equal_steps_go_first():
    models = models_of(
        "paper",
        "seeds=[1]",
        "features={noise: {detector: noise}, detr: {detector: detr}}",
        "text_systems={nmt: {regime: consecutive}, short: {train: {steps: 5}}, b: {}}",
        "image_systems={mmt: {beta: 1, features: [detr]}, c: {}}",
        "fine_tune={parents: [], recipes: {}}",
    )
    found = judge(models, policies=["wait-2"])
    assert compared(found) == {
        "prefix-beats-consecutive": "b > nmt",
        "picture-helps": "c > b",
        "supervision-helps": "mmt > c",
        "supervision-raises-grounding": "mmt > c",
    }
    assert found["picture-helps"].ours[0].system.features == "detr"


@pytest.mark.parametrize(
    "change",
    [
        "regime: multi-path",
        "history: cache",
        "model: {dropout: 0.3}",
        "train: {lr: 0.1}",
        "train: {validate_on: [wait-1]}",
        "start: base",
        "beta: 1",
        "regions: gold",
        "extra_text: [news]",
    ],
)
def test_systems_that_differ_in_something_else_are_not_compared(change):
    settings = "seeds=[1]", "pretrained={base: {}}", "corpus.extra={news: news}", *TWO_SYSTEMS
    assert not judge(models_of("paper", *settings, f"image_systems.mmt={{{change}}}"))


def test_a_fine_tuning_is_compared_only_under_the_same_supervision():
    assert compared(judge(models_of("fast"), policies=["wait-1"])) == {
        "picture-helps": "mmt > nmt",
        "supervision-helps": "mmt-sup > mmt",
        "supervision-raises-grounding": "mmt-sup > mmt",
        "picture-raises-first-word": "mmt > nmt",
    }


@pytest.mark.parametrize(
    ("gains", "verdicts"),
    [
        # By seed, the sentences gained at wait-1 and at the other k.
        ([(20, 4)] * 3, "holds holds holds"),
        ([(0, 0)] * 3, "undecided undecided fails"),
        ([(-12, -4)] * 3, "fails fails fails"),
        ([(20, 4), (0, 0), (0, 0)], "undecided undecided undecided"),
        ([(0, -12)] * 3, "fails undecided fails"),
        ([(5, 16)] * 3, "holds fails undecided"),
    ],
    ids=["true", "none", "reversed", "one seed", "only harm", "late"],
)
def test_verdicts_on_the_picture(gains, verdicts):
    def right(system, policy, seed):
        return 20 + (system == "mmt") * gains[seed - 1][policy != "wait-1"]

    found = judge(models_of("paper", *TWO_SYSTEMS), right)
    assert " ".join(CLAIMS[name].verdict(each) for name, each in found.items()) == verdicts
    early, late = np.mean(gains, axis=0) * 100 / SIZE
    expected = [(early + 2 * late) / 3, early - max(late, 0), 2 * early]
    assert [each.effect.value for each in found.values()] == pytest.approx(expected)


def test_only_pictured_sentences_of_a_test_set_count_and_the_first_word_only_in_czech():
    def right(system, *_):
        return 10 if system == "mmt" else 5

    models = models_of("paper", "seeds=[1]", *TWO_SYSTEMS)
    pictured = {("butd", "test"): [row < 20 for row in range(SIZE)]}
    found = judge(models, right, pictured, policies=["wait-1"], lang="de")
    assert [(f.sentences, f.effect.value) for f in found.values()] == [(20, pytest.approx(25))]
    helps = found["picture-helps"]
    assert helps.effect.p < 0.05 and CLAIMS[helps.claim].verdict(helps) == "undecided"  # too few
    assert not judge(models, right, split="val")
