"""Small synthetic files as each format version wrote them. They are never made again."""

from pathlib import Path

import pytest

from simmt.features import FeatureStore
from simmt.model import Translator
from simmt.pipeline.corpus.alignment import Phrase, read_alignments
from simmt.pipeline.systems import checked_plan

FIRST = Path(__file__).parent / "version-1"


def test_the_store():
    store = FeatureStore(FIRST / "store.h5")
    assert (list(store), store.object_labels) == (["zwölf", "empty"], ["cat", "café"])
    assert store.provenance["settings"] == {"detector": "butd", "weights": "made-up"}
    assert store.images_by_work_key() == {"a" * 32: "zwölf", "b" * 32: "empty"}
    assert (store["zwölf"].image_size, len(store["empty"])) == ((640, 480), 0)
    assert {name: array.tolist() for name, array in store["zwölf"].arrays().items()} == {
        "features": [[0, 0.25, 0.5, 0.75], [1, 1.25, 1.5, 1.75]],
        "boxes": [[0, 10, 20, 30], [40, 50, 60, 70]],
        "object_ids": [0, 1],
        "object_confs": [0.5, 0.5],
        "attr_ids": [7, 8],
        "attr_confs": [0.25, 0.25],
    }


def test_the_alignments():
    matched, unmatched = read_alignments(FIRST / "alignments.jsonl")
    assert (matched.image, matched.size, unmatched.matched) == ("zwölf", (640, 480), False)
    assert matched.tokens == ["two", "cats", "sleep"]
    assert matched.boxes == [[0, 10, 20, 30], [40, 50, 60, 70]]
    assert matched.phrases == [Phrase(0, 2, ["animals"], [0, 1])]
    assert matched.matrix().tolist() == [[0.5, 0.5, 0], [0.5, 0.5, 0]]


def test_the_model():
    translator, sources = Translator.load(FIRST / "model"), ["two cats sleep"]
    regions = [FeatureStore(FIRST / "store.h5")["zwölf"]]
    (made,) = translator.translate(sources, 2, regions)
    assert (made.text, made.delays) == ("zwei kätzchen schlafen", [2, 3, 3])
    score = translator.score(sources, ["kätzchen zwei"], 2, regions)
    assert score == pytest.approx([-6.55308], abs=1e-4)


def test_the_params():
    plan = checked_plan(FIRST)
    system = next(each for each in plan.systems if each.name == "mmt-sup-ft").recipe
    assert (system.train.lr, system.train.patience, system.supervision.beta) == (1e-5, 30, 1)
    assert plan.features["butd"].settings.selection == "caffe"
