"""Whether a word's most-attended region is the thing that it names, and examples to draw."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmt.features.regions import Regions, areas, as_boxes, pairwise_iou, rescale
from simmt.features.settings import reads_text
from simmt.pipeline.corpus.alignment import Alignment
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.metrics.means import tallied
from simmt.pipeline.metrics.metric import Floats
from simmt.pipeline.plan import Split, paths

IOU_THRESHOLD = 0.5
DESCRIBED = 24  # the examples of a split that has descriptions and no pictures

# From (label, gold noun) pairs to each pair's value, by metric.
CompareLabels = Callable[[set[tuple[str, str]]], Mapping[str, Mapping[tuple[str, str], float]]]


@dataclass(frozen=True)
class Question:
    """Which region is this word? `values` holds what each answer would score."""

    sentence: int
    word: int
    values: NDArray[Any]  # [regions]
    largest: int

    def value(self, region: int) -> float:
        return float(self.values[region])


class Grounding:
    """The boxes' metrics ask about every aligned word; the labels', about each phrase's last."""

    def __init__(
        self,
        alignments: Sequence[Alignment],
        regions: Iterable[Regions | None],
        labels: Sequence[str],
        compare_labels: CompareLabels,
    ) -> None:
        self.questions: dict[str, list[Question]] = defaultdict(list)
        named: list[tuple[int, int, int, list[tuple[str, str]]]] = []
        for row, (alignment, found) in enumerate(zip(alignments, regions, strict=True)):
            if found is None or found.boxes is None or not alignment.size:
                continue
            gold = rescale(alignment.boxes, alignment.size, found.image_size)
            # Where the detector found nothing, the only answer is an empty box: a miss.
            boxes = found.boxes if len(found) else as_boxes([0, 0, 0, 0])
            largest, centres = int(areas(boxes).argmax()), (boxes[:, :2] + boxes[:, 2:]) / 2
            is_inside = (gold[:, None, :2] < centres) & (centres < gold[:, None, 2:])
            hits = {
                "grounding": pairwise_iou(gold, boxes) >= IOU_THRESHOLD,
                "pointing": is_inside.all(axis=2),
            }
            for word, links in enumerate(alignment.links):
                for metric, hit in hits.items() if links else ():
                    values = 100.0 * hit[links].any(axis=0)
                    self.questions[metric].append(Question(row, word, values, largest))
            if labels and found.object_ids is not None:
                names = [labels[index] for index in found.object_ids] or [""]
                for phrase in alignment.phrases:
                    if phrase.boxes and phrase.end:
                        pairs = [(name, alignment.tokens[phrase.end - 1]) for name in names]
                        named.append((row, phrase.end - 1, largest, pairs))

        all_pairs = {pair for *_, pairs in named for pair in pairs}
        for metric, value_of in (compare_labels(all_pairs) if all_pairs else {}).items():
            self.questions[metric] = [
                Question(row, word, np.array([value_of[pair] for pair in pairs]), largest)
                for row, word, largest, pairs in named
            ]

    def statistics(self, attention: Sequence[NDArray[np.float32]]) -> dict[str, Floats]:
        """Each metric's statistics. attention: for each sentence, [words, regions]."""

        def attended(question: Question) -> float:
            weights = attention[question.sentence][question.word]
            return question.value(int(weights.argmax()) if len(weights) else 0)

        return {
            metric: tallied(len(attention), ((each.sentence, attended(each)) for each in questions))
            for metric, questions in self.questions.items()
        }

    def yardsticks(self) -> dict[str, dict[str, float]]:
        """The expected score of a random region, and the scores of the largest and the best."""
        return {
            "random": self._mean(lambda question: float(question.values.mean())),
            "largest": self._mean(lambda question: question.value(question.largest)),
            "best": self._mean(lambda question: float(question.values.max())),
        }

    def _mean(self, answer: Callable[[Question], float]) -> dict[str, float]:
        return {metric: fmean(map(answer, each)) for metric, each in self.questions.items()}


class Examples:
    """The sentences of a split that have a saved picture. Boxes are shares of the image's sides.

    Without any picture, the first few that have a description stand in.
    """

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
        names, are_words = detected.store.object_labels, reads_text(detected.store.provenance)
        if are_words and not self.entries:
            for row in [row for row, image in enumerate(detected.images) if image][:DESCRIBED]:
                entry: dict[str, Any] = {"row": row, "image": None, "boxes": [], "links": []}
                self.entries[row] = entry | {"detected": {}, "attention": {}}
        for row, entry in self.entries.items():
            found = detected.regions(row)
            if found is not None and (are_words or found.boxes is not None):
                ids = found.object_ids.tolist() if names and found.object_ids is not None else []
                boxes = None
                if found.boxes is not None:
                    boxes = _rounded(rescale(found.boxes, found.image_size, (1, 1)))
                entry["detected"][features] = {"boxes": boxes, "labels": [names[n] for n in ids]}

    def add_attention(
        self, model: str, kind: str, attention: Sequence[NDArray[np.float32]]
    ) -> None:
        for row, entry in self.entries.items():
            entry["attention"].setdefault(model, {})[kind] = _rounded(attention[row])


def _rounded(values: ArrayLike) -> Any:
    return np.asarray(values, dtype=np.float64).round(3).tolist()
