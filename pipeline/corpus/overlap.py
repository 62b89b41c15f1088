"""Attention targets among the regions that a model will see when it translates."""

import numpy as np
from numpy.typing import NDArray

from simmt.features.boxes import areas, intersections, pairwise_iou, rescale
from simmt.features.regions import Regions
from simmt.pipeline.corpus.alignment import Alignment

LEAST_OVERLAP = 0.5


def overlap_targets(alignment: Alignment, found: Regions, are_cells: bool) -> NDArray[np.float32]:
    """[regions, words]: in proportion to each region's best overlap with a box of the word.

    That is IoU; but a grid's cell counts by the share of it that the box covers. A word that no
    region overlaps enough has zeros, so it is not supervised.
    """
    assert alignment.size and found.boxes is not None
    gold = rescale(alignment.boxes, alignment.size, found.image_size)
    if are_cells:
        overlap = intersections(gold, found.boxes) / np.maximum(areas(found.boxes), 1e-12)
        # A box may be smaller than any cell.
        least = overlap.max(axis=1, keepdims=True, initial=0).clip(max=LEAST_OVERLAP)
    else:
        overlap, least = pairwise_iou(gold, found.boxes), np.array(LEAST_OVERLAP)
    overlap[overlap < least] = 0
    targets = np.zeros((len(found), len(alignment.tokens)), np.float32)
    for word, links in enumerate(alignment.links):
        if links and (weights := overlap[links].max(axis=0)).any():
            targets[:, word] = weights / weights.sum()
    return targets
