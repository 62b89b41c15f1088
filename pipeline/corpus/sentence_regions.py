"""The regions that go with each sentence of a split, and where attention should fall on them."""

import hashlib
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmt.common.errors import InputError
from simmt.features.regions import Regions, areas, intersections, pairwise_iou, rescale
from simmt.features.store import FeatureStore
from simmt.pipeline.corpus.alignment import Alignment, read_alignments
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import PlannedFeatures, Split

LEAST_OVERLAP = 0.5
BOX_TOLERANCE = 0.05  # pixels
REMEMBERED_TARGETS = 2**16  # of about 2 kB each
REMEMBERED_BYTES = 2**24  # of features; small ones take longer to read than to train on
NO_BOXES = Alignment("", [], [], [], [], None)


class SentenceRegions(Sequence[Any]):
    """Each sentence's regions, read when asked for; None for a sentence without any.

    `kind` is "detected", "gold" (in the order of the sentence's boxes) or "shuffled" (the
    detected regions of another image). Without `with_boxes` an item is only the features, which
    are quicker to read. `with_overlap` gives detected regions targets for attention.
    """

    def __init__(
        self,
        features: PlannedFeatures,
        kind: str,
        split: Split,
        with_boxes: bool = True,
        with_overlap: bool = False,
    ) -> None:
        self.is_gold, self.with_boxes = kind == "gold", with_boxes
        self.store = FeatureStore(features.store("gold" if self.is_gold else "detected"))
        self._may_lack = features.may_lack_images
        self.images = self._own(Selection.load(split).images)
        is_aligned = (self.is_gold or with_overlap) and split.source_lang
        self.alignments = selected_alignments(split) if is_aligned else []
        if kind == "shuffled":
            self.images = shuffle_images(self.images)
        if self.is_gold:
            pairs = zip(self.images, self.alignments, strict=True)
            self.images = [image if alignment.boxes else None for image, alignment in pairs]
        if lacking := [image for image in self.images if image and image not in self.store]:
            raise InputError(f"{self.store.path} has no image {lacking[0]}. Run `dvc repro`.")
        self._targets: dict[int, NDArray[np.float32]] = {}  # by row
        self._items: dict[int, Any] = {}
        self._room = REMEMBERED_BYTES

    def _own(self, images: Sequence[str | None]) -> list[str | None]:
        return [None if self._may_lack and each not in self.store else each for each in images]

    def extend(self, images: Sequence[str | None], alignments: Sequence[Alignment]) -> None:
        """With further sentences about the same images. The gold store lacks their boxes."""
        self.images += [None] * len(images) if self.is_gold else self._own(images)
        if self.alignments:
            self.alignments += alignments

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, row: Any) -> Any:
        if (image := self.images[row]) is None or row in self._items:
            return self._items.get(row)
        is_bare = not (self.with_boxes or self.is_gold)
        item: Any = self.store.features(image) if is_bare else self.regions(row)
        if self._room > 0:
            self._items[row] = item
            self._room -= (item if is_bare else item.features).nbytes
        return item

    def regions(self, row: int) -> Regions | None:
        if (image := self.images[row]) is None:
            return None
        stored = self.store[image]
        return self._mentioned(stored, self.alignments[row]) if self.is_gold else stored

    def supervision(self, row: int) -> NDArray[np.float32] | None:
        """[regions, words]: where attention should fall."""
        if not (self.alignments and self.images[row] and self.alignments[row].boxes):
            return None
        if (targets := self._targets.get(row)) is None:
            targets = self.alignments[row].matrix() if self.is_gold else self._overlap(row)
            if len(self._targets) < REMEMBERED_TARGETS:
                self._targets[row] = targets
        return targets

    def _overlap(self, row: int) -> NDArray[np.float32]:
        found = self.regions(row)
        if found is None or found.boxes is None:
            raise InputError(f"{self.store.path} has no boxes to supervise by. Set beta to 0.")
        are_cells = self.store.provenance["settings"]["detector"] == "encoder"
        return overlap_targets(self.alignments[row], found, are_cells)

    def extent(self) -> tuple[int, int]:
        """How many sentences have regions, and how many the first of those has."""
        images = [*filter(None, self.images)]
        return len(images), len(self.store.features(images[0])) if images else 0

    def digest(self) -> str:
        """Of what these sentences use of the store, which may hold other images too."""
        digest = hashlib.sha256()
        for row in range(len(self)):
            arrays = [given := self[row]]
            if isinstance(given, Regions):
                size = np.array(given.image_size)
                arrays = [given.features, given.boxes, given.object_confs, size]
            for array in (*arrays, self.supervision(row)):
                digest.update(
                    b"-" if array is None else f"{array.shape}".encode() + array.tobytes()
                )
        return digest.hexdigest()

    def _mentioned(self, stored: Regions, alignment: Alignment) -> Regions:
        """Rows are found by their corners, so that a stale store cannot misalign them."""
        assert alignment.size and stored.boxes is not None
        wanted = rescale(alignment.boxes, alignment.size, stored.image_size)
        distances = np.abs(wanted[:, None] - stored.boxes[None]).max(axis=2)
        if not (distances <= BOX_TOLERANCE).any(axis=1).all():
            raise InputError(
                f"{self.store.path} lacks a box of {alignment.image}. Run `dvc repro`."
            )
        return stored.take(distances.argmin(axis=1))


def selected_alignments(split: Split) -> list[Alignment]:
    alignments = read_alignments(split.alignments)
    return [alignments[line] for line in Selection.load(split).lines]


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


def shuffle_images(images: list[str | None]) -> list[str | None]:
    """Give every sentence another image, the same one for every system.

    Where there is no other image, no sentence gets any.
    """
    ring = sorted({image for image in images if image})
    random.Random(0).shuffle(ring)
    following = dict(zip(ring, ring[1:] + ring[:1], strict=True))
    return [following[image] if image and len(ring) > 1 else None for image in images]
