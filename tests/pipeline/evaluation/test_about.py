"""The file `about.json`, as each release wrote it."""

import json

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.evaluation.about import AboutEvaluation, AboutModel, controls_of


def model(system, features="none", provenance=None, **training):
    return {
        "system": system,
        "features": features,
        "parameters": 1,
        "network": {"fusion": None},
        "provenance": provenance,
        "training": training,
    }


FIRST_RELEASE = {
    "signatures": {"bleu": "nrefs:1"},
    "sentences": {"test": 3},
    "lacking": {},
    "beam": 1,
    "measures": [],
    "models": {"nmt-1": model("nmt"), "blind-1": model("blind", mask="people")},
}
HUMAN = {"summary": "A person.", "is_unconstrained": False, "is_ranked": False, "weights": {}}
SECOND_RELEASE = FIRST_RELEASE | {
    "further_metrics": {"edits": True},
    "further_systems": {"human-1": {"system": "human", "features": "none"} | HUMAN},
}


def loaded(folder, content):
    (folder / "about.json").write_text(json.dumps(content))
    return AboutEvaluation.load(folder)


def test_the_first_releases_file_has_only_networks(tmp_path):
    about = loaded(tmp_path, FIRST_RELEASE)
    assert about.plugin_metrics == about.other_systems == {}
    assert about.unranked == {("blind", "none")}


def test_the_second_releases_file_is_saved_as_it_was(tmp_path):
    about = loaded(tmp_path, SECOND_RELEASE)
    assert about.plugin_metrics == {"edits": True}
    assert about.unranked == {("blind", "none"), ("human", "none")}
    (tmp_path / "about.json").unlink()
    about.save(tmp_path)
    assert json.loads((tmp_path / "about.json").read_text()) == SECOND_RELEASE


@pytest.mark.parametrize("text", ["", "[]", '{"models": {}}'])
def test_a_damaged_file_is_named(tmp_path, text):
    (tmp_path / "about.json").write_text(text)
    with pytest.raises(InputError, match=r"about\.json is damaged"):
        AboutEvaluation.load(tmp_path)


def test_a_model_inherits_its_parents_extra_text():
    child = model("ft", extra_text=["own", "news"], parent={"extra_text": ["news"], "parent": None})
    assert AboutModel(**child).extra_text == ["news", "own"]


def test_a_control_has_the_systems_mask_and_if_it_can_its_name():
    listed = [
        *(("nmt", "none", None), ("blind", "none", "people"), ("seeing", "detr", "people")),
        *(("mmt", "random", None), ("sup", "random", None), ("sup", "detr", None)),
        ("other", "detr", None),
    ]
    detectors = {"none": None, "random": {"settings": {"detector": "noise"}}, "detr": {}}
    models = [AboutModel(**model(s, f, detectors[f], mask=mask)) for s, f, mask in listed]
    assert {system: each for system, each in controls_of(models).items() if each} == {
        ("seeing", "detr"): {"masked": ("blind", "none")},
        ("sup", "detr"): {"noise": ("sup", "random")},
        ("other", "detr"): {"noise": ("mmt", "random")},
    }
