import numpy as np
import pytest

from simmt.features import Regions
from simmt.features.regions import as_boxes
from simmt.pipeline.corpus.alignment import Alignment, Phrase
from simmt.pipeline.evaluation import labels
from simmt.pipeline.evaluation.grounding import Grounding
from simmt.pipeline.evaluation.labels import LabelComparison

# Drawn on 200x200, and the image is stored at half that size.
ALIGNMENT = Alignment(
    "1",
    ["two", "dogs", "see", "grass"],
    [[0, 0, 20, 20], [40, 0, 60, 20], [0, 100, 200, 200]],
    [[0, 1], [0, 1], [], [2]],
    [Phrase(0, 2, [], [0, 1]), Phrase(3, 4, [], [2])],
    (200, 200),
)
# The second dog at IoU 0.5, the first just under, the grass, and nothing.
BOXES = as_boxes([[20, 0, 30, 5], [0, 0, 10, 4.9], [0, 50, 100, 100], [70, 0, 80, 10]])
FOUND = Regions(np.zeros((4, 1)), (100, 100), BOXES, np.array([0, 0, 1, 1]))
ATTENTION = np.eye(4, dtype=np.float32)[[0, 1, 3, 2]]


def scores(grounding, attention):
    totals = {name: each.sum(axis=0) for name, each in grounding.statistics(attention).items()}
    return {name: total / count for name, (total, count) in totals.items()}


def test_grounding_and_its_yardsticks():
    grounding = Grounding([ALIGNMENT], [FOUND], [], None)
    assert scores(grounding, [ATTENTION]) == pytest.approx({"grounding": 200 / 3, "pointing": 100})
    yardsticks = {name: each["grounding"] for name, each in grounding.yardsticks().items()}
    assert yardsticks == pytest.approx({"random": 25, "largest": 100 / 3, "best": 100})


def test_no_detection_is_a_miss_but_no_image_is_not_counted():
    nothing = FOUND.take(np.arange(0))
    grounding = Grounding([ALIGNMENT] * 3, [FOUND, nothing, None], [], None)
    attention = [ATTENTION, ATTENTION[:, :0], ATTENTION[:, :0]]
    assert scores(grounding, attention) == pytest.approx({"grounding": 100 / 3, "pointing": 50})


@pytest.mark.parametrize(
    ("wordnet", "vectors", "expected"),
    [
        (False, True, {}),
        (True, False, {"label_match": 50}),
        (True, True, {"label_match": 50, "label_cosine": 0.8}),
    ],
)
def test_labels_are_compared_with_what_is_there(tmp_path, monkeypatch, wordnet, vectors, expected):
    lemmatise = (lambda word: {"dogs": "dog"}.get(word, word)) if wordnet else None
    monkeypatch.setattr(labels, "open_lemmatiser", lambda: lemmatise)
    monkeypatch.setattr(labels, "VECTORS", tmp_path / "glove.txt")
    if vectors:
        labels.VECTORS.write_text("dog 0 1\ngrass 1 0\nfield 3 4\n")
    compare = LabelComparison(tmp_path)
    found = scores(Grounding([ALIGNMENT], [FOUND], ["dog", "field"], compare), [ATTENTION])
    del found["grounding"], found["pointing"]
    assert found == pytest.approx(expected)
    assert compare.lacking.keys() == {"label_match", "label_cosine"} - expected.keys()
