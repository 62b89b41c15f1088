"""A few sentences with their boxes and each system's attention, for the report to draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmt.features.boxes import rescale
from simmt.pipeline.corpus.alignment import Alignment
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.plan import Split, paths


def _rounded(values: ArrayLike) -> Any:
    return np.asarray(values, dtype=np.float64).round(3).tolist()


class Examples:
    """The sentences of a split that have a saved picture. Boxes are shares of the image's sides."""

    def __init__(self, split: Split, alignments: Sequence[Alignment] | None) -> None:
        self.entries: dict[int, dict[str, Any]] = {}
        for row, image in enumerate(Selection.load(split).images):
            if image and (split.root / paths.picture(image)).exists():
                entry: dict[str, Any] = {"row": row, "image": image, "boxes": [], "links": []}
                if alignments and (size := alignments[row].size):
                    entry["boxes"] = _rounded(rescale(alignments[row].boxes, size, (1, 1)))
                    entry["links"] = alignments[row].links
                self.entries[row] = entry | {"detected": {}, "attention": {}}

    def add_regions(self, features: str, detected: SentenceRegions) -> None:
        names = detected.store.object_labels
        for row, entry in self.entries.items():
            found = detected.regions(row)
            if found is not None and found.boxes is not None:
                ids = found.object_ids.tolist() if names and found.object_ids is not None else []
                entry["detected"][features] = {
                    "boxes": _rounded(rescale(found.boxes, found.image_size, (1, 1))),
                    "labels": [names[index] for index in ids],
                }

    def add_attention(
        self, model: str, kind: str, attention: Sequence[NDArray[np.float32]]
    ) -> None:
        for row, entry in self.entries.items():
            entry["attention"].setdefault(model, {})[kind] = _rounded(attention[row])
