"""What the models are timed on: Multi30k's English and German, random features, random weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from simmt.common.moses import tokenize
from simmt.features import FeatureStore, Regions
from simmt.features.store import write_store
from simmt.model.config import NetworkConfig, Shape
from simmt.model.folder import Model
from simmt.model.network import Network
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.corpus.vocabularies import frequent_words

SHAPES = {"tiny": Shape(4, 4, 128, 256, 4), "base": Shape()}
IMAGES, REGIONS, WIDTH = 1000, 36, 2048


class RepeatedRegions(SentenceRegions):
    """The store's images in turn, for any number of sentences."""

    def __init__(self, store: FeatureStore, sentences: int) -> None:
        names = list(store)
        self.store, self.alignments, self.is_gold, self.with_boxes = store, [], False, False
        self.images = [names[row % len(names)] for row in range(sentences)]
        self._items, self._room = {}, 0  # every row is read from the store, as large features are


@dataclass(frozen=True)
class Workload:
    sources: list[list[str]]
    targets: list[list[str]]
    test: list[list[str]]
    store: FeatureStore

    @classmethod
    def make(cls, multi30k: Path, scratch: Path) -> "Workload":
        corpus, rng = Multi30k(multi30k), np.random.default_rng(0)
        sources, targets, test = (
            [tokenize(line, lang) for line in corpus.text(stem, lang)]
            for stem, lang in (("train", "en"), ("train", "de"), ("test_2016_flickr", "en"))
        )
        arrays = (rng.random((REGIONS, WIDTH), np.float32) for _ in range(IMAGES))
        images = ((str(row), Regions(array, (0, 0))) for row, array in enumerate(arrays))
        write_store(scratch / "features.h5", images, {})
        return cls(sources, targets, test, FeatureStore(scratch / "features.h5"))

    def vocabularies(self) -> list[Vocabulary]:
        return [Vocabulary(frequent_words(side, 1)) for side in (self.sources, self.targets)]

    def model(self, shape: Shape, device: torch.device, images: bool = True) -> Model:
        """The same weights at every call."""
        torch.manual_seed(0)
        source, target = self.vocabularies()
        fusion, width = ("cross-modal", self.store.width) if images else ("none", 0)
        config = NetworkConfig(shape, len(source), len(target), fusion, {}, width, "cache")
        return Model(Network(config).to(device), source, target, "en", "de")
