"""Training data, in batches of similar length."""

import random
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypeVar

import torch
from torch import Tensor

from simmt.model.inputs import Layout, Packed, RegionBatch, pad_words, sent, stack_regions
from simmt.model.vocabulary import PAD, Vocabulary
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.plan.training import Train
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.training.copying import Copying
from simmt.pipeline.training.regimes import Regime

CPU = torch.device("cpu")
AHEAD = 3  # batches that are made while the last one is in use

Item = TypeVar("Item")


@dataclass(frozen=True)
class Batch:
    source: Tensor  # [batch, source positions]
    target: Tensor  # [batch, 1 + target positions], from BOS on
    read: Tensor  # [batch, target positions or 1]
    regions: RegionBatch
    alignment: Tensor  # [batch, source positions, regions]; a word without a box has zeros
    source_layout: Layout
    target_layout: Layout  # of the positions that have a word to predict

    def map(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        parts: dict[str, Any] = {
            name: change(part) if isinstance(part, Tensor) else part.map(change)
            for name, part in vars(self).items()
        }
        return Batch(**parts)

    def to(self, device: torch.device) -> "Batch":
        moved = self.map(lambda part: sent(part, device))
        features = moved.regions.features.float()
        return replace(moved, regions=moved.regions._replace(features=features))

    def every(self, stride: int) -> "Batch":
        rows = torch.arange(0, len(self.source), stride, device=self.source.device)
        source, target = self.source[rows], self.target[rows]
        rest = self.read[rows], self.regions.select(rows), self.alignment[rows]
        return Batch(source, target, *rest, *_layouts(source, target))


def _layouts(source: Tensor, target: Tensor) -> tuple[Packed, Packed]:
    return Packed.of(source != PAD), Packed.of(target[:, 1:] != PAD)


@dataclass(frozen=True)
class TrainingData:
    sources: list[list[int]]  # with EOS
    targets: list[list[int]]  # with BOS and EOS
    vocabularies: tuple[Vocabulary, Vocabulary]
    regions: SentenceRegions | None
    regime: Regime
    params: Train
    device: torch.device
    repeats: tuple[int, ...] = ()  # rows that an epoch has again
    copying: Copying | None = None

    def batches(self, seed: int, done: int = 0) -> Generator[Batch]:
        """Epoch after epoch, without end, less the first `done` batches."""
        made = self._batches(seed, done)
        if self.device.type == "cuda":  # only from pinned memory does a copy not wait
            made = (batch.map(Tensor.pin_memory) for batch in made)
        # A CPU that trains has no time to spare, and a second thread would only get in its way.
        with closing(made if self.device == CPU else prefetched(made)) as coming:
            for batch in coming:
                yield batch.to(self.device)

    def _batches(self, seed: int, done: int) -> Generator[Batch]:
        first_epoch, skipped = divmod(done, self.steps_an_epoch())
        for epoch in count(first_epoch):
            groups = self.group(random.Random(f"{seed}/{epoch}"))
            for index in range(skipped if epoch == first_epoch else 0, len(groups)):
                yield self.batch(groups[index], random.Random(f"{seed}/{epoch}/{index}"))

    def key(self) -> str:
        regions = self.regions and self.regions.digest()
        return content_key(self.sources, self.targets, self.repeats, regions)

    def steps_an_epoch(self) -> int:
        return len(self.group(random.Random(0)))

    def group(self, rng: random.Random) -> list[list[int]]:
        """Sentences of equal source length, as in the paper, or a budget of target tokens."""
        by_tokens = self.params.batch_unit == "tokens"
        rows = [*range(len(self.sources)), *self.repeats]
        rng.shuffle(rows)
        lengths = [len(ids) for ids in (self.targets if by_tokens else self.sources)]
        groups: list[list[int]] = []
        for row in sorted(rows, key=lengths.__getitem__):
            last = groups[-1] if groups else []
            if by_tokens:
                fits = (len(last) + 1) * (lengths[row] - 1) <= self.params.batch_size
            else:
                fits = 0 < len(last) < self.params.batch_size and lengths[last[0]] == lengths[row]
            if last and fits:
                last.append(row)
            else:
                groups.append([row])
        rng.shuffle(groups)
        return groups

    def region_batch(self, rows: list[int]) -> RegionBatch:
        """On the CPU, with the features as they are stored."""
        if self.regions is None:
            return stack_regions([None] * len(rows), 0)
        return stack_regions([self.regions[row] for row in rows], self.regions.store.width)

    def batch(self, rows: list[int], rng: random.Random) -> Batch:
        """On the CPU."""
        of_source, of_target = self.vocabularies
        sources, targets, origins = zip(*(self._pair(row, rng) for row in rows), strict=True)
        source_ids = pad_words(sources, CPU)
        # At least one target position, even if every translation of the batch is empty.
        target_ids = pad_words([[*ids, PAD][: max(2, len(ids))] for ids in targets], CPU)
        read = self.regime.read(
            (source_ids != PAD) & (source_ids < of_source.first_open),
            target_ids[:, :-1] < of_target.first_open,
            rng,
        )

        regions = self.region_batch(rows)
        alignment = torch.zeros(*source_ids.shape, regions.mask.shape[1])
        for index, row in enumerate(rows):
            if self.regions and (matrix := self.regions.supervision(row)) is not None:
                if origins[index]:
                    matrix = matrix[:, origins[index]]
                places = of_source.last_subwords(sources[index])[: matrix.shape[1]]
                alignment[index, places, : len(matrix)] = torch.from_numpy(matrix).T[: len(places)]
        layouts = _layouts(source_ids, target_ids)
        return Batch(source_ids, target_ids, read, regions, alignment, *layouts)

    def _pair(self, row: int, rng: random.Random) -> tuple[list[int], list[int], list[int] | None]:
        """Also the old place of each source word, if placeholders have moved any."""
        source, target, origins = self.sources[row], self.targets[row], None
        if self.copying:
            source, target, origins = self.copying.pair(row, rng)
        if not self.regime.cuts(rng):
            return source, target, origins
        of_source, of_target = self.vocabularies
        source_ends, target_ends = of_source.word_ends(source), of_target.word_ends(target)
        kept = self.regime.lengths(len(source_ends), len(target_ends), rng)
        return source[: source_ends[kept[0] - 1]], target[: target_ends[kept[1] - 1]], origins


def prefetched(endless: Iterator[Item]) -> Generator[Item]:
    """The same items in the same order, from one thread. An error comes in its item's turn."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, endless) for _ in range(AHEAD))
        while True:
            item = coming.popleft().result()
            coming.append(thread.submit(next, endless))
            yield item
