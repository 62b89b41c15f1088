import numpy as np
import pytest

from simmt.features import Regions
from simmt.features.extractor import cell_boxes
from simmt.features.regions import as_boxes
from simmt.pipeline.corpus.alignment import Alignment, Phrase
from simmt.pipeline.corpus.masks import Masked
from simmt.pipeline.corpus.sentence_regions import overlap_targets

# Drawn on 200x200, and the image is stored at half that size.
ALIGNMENT = Alignment(
    "1",
    ["men", "hold", "a", "red", "ball", "all", "day"],
    [[0, 0, 100, 160], [120, 0, 200, 100], [110, 110, 130, 130]],
    [[0, 1], [], [2], [2], [2], [], []],
    [
        Phrase(0, 1, ["people"], [0, 1]),
        Phrase(2, 5, ["other"], [2]),
        Phrase(5, 7, ["notvisual"], []),
    ],
    (200, 200),
)


def targets(boxes, are_cells):
    found = Regions(np.zeros((len(boxes), 1)), (100, 100), as_boxes(boxes))
    return overlap_targets(ALIGNMENT, found, are_cells)


def test_regions_share_a_word_in_proportion_to_iou_from_a_half():
    found = targets([[0, 0, 50, 80], [60, 0, 100, 25], [0, 0, 50, 39], [0, 0, 100, 100]], False)
    assert found[:, 0] == pytest.approx([2 / 3, 1 / 3, 0, 0])
    assert not found[:, 1:].any()
    assert targets([], False).shape == (0, 7)


def test_cells_count_by_how_much_of_them_is_covered_and_a_small_box_keeps_its_cell():
    found = targets(cell_boxes(2, 2, (100, 100)), True)
    assert found[:, 0] == pytest.approx(np.array([1, 0.8, 0.6, 0]) / 2.4)
    assert found[:, 4].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("mask", "hidden", "scored"),
    [
        ("colours", [3], [3]),
        ("people", [0], [0]),
        ("entities-1", [0], [0]),
        ("entities-4", [0, 2, 3, 4], [0, 4]),
    ],
)
def test_what_each_mask_hides(mask, hidden, scored):
    assert Masked.of(ALIGNMENT, mask) == Masked(hidden, scored)
