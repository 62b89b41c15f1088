"""What a describer's scores are held against."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simmt.features.store import FeatureStore
from simmt.pipeline.corpus.selection import selected_references
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.metrics.metric import blanks_last
from simmt.pipeline.plan import TRAIN, VAL, Plan, Run, Split, System
from simmt.pipeline.plan.data import DESCRIBED
from simmt.pipeline.plan.parsing import Name, Params
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import About, Decoder, SplitInput
from simmt.pipeline.systems.outputs import Output

KEY = "evaluate.yardsticks"
CONSTANT_CANDIDATES = 200


class YardsticksParams(Params):
    """Systems to hold a describer against. See docs/systems.md#describing-pictures."""

    constant: bool = False  # one sentence for every picture
    human: bool = False  # one of the references
    # The feature sets by which to find the nearest training image, whose description is copied.
    nearest_image: list[Name] = []


class Yardstick(System):
    blocks = {KEY: YardsticksParams}
    is_costly = False

    @classmethod
    def declared(cls, plan: Plan) -> Iterator[Self]:
        wanted, seed = plan.block(KEY), plan.params.seeds[0]
        if wanted.constant:
            yield cls("constant", KEY, seed=seed)
        if wanted.nearest_image:
            sets = [name for name in plan.features if name in wanted.nearest_image]
            yield cls("nearest-image", KEY, features=sets, seed=seed)
        if wanted.human:
            yield cls("human", KEY, seed=seed)

    def problems(self, plan: Plan) -> Iterator[str]:
        for name in plan.block(KEY).nearest_image:
            plan.mistakes.known(f"{KEY}.nearest_image", name, plan.features, "features")
        if not (plan.descriptions or plan.mistakes.hides("corpus")):
            yield f"{KEY} are for descriptions. Name their files in corpus.descriptions."
        if self.name == "human" and any(s.reference_count < 2 for s in plan.descriptions.values()):
            yield f"{KEY}.human needs two descriptions an image. Remove it."

    def decoder(self, plan: Plan, run: Run, machine: Machine) -> Decoder:
        kinds: dict[str, Callable[[Plan, Run], Decoder]]
        kinds = {"constant": Constant, "nearest-image": NearestImage, "human": Human}
        return kinds[self.name](plan, run)


class YardstickDecoder(Decoder):
    summary: str

    def __init__(self, plan: Plan, run: Run) -> None:
        super().__init__(run.system.name, run.features_name, run.lang, run.seed)
        self.plan, self.train = plan, plan.descriptions[DESCRIBED + TRAIN]

    def about(self) -> About:
        return About(self.summary, is_ranked=False)

    def policies(self, split: Split) -> list[str]:
        return [] if split.source_lang else ["full"]


class Constant(YardstickDecoder):
    summary = "One sentence for every picture: the training description that scores best on val."

    def translate(self, given: SplitInput, policy: str) -> Output:
        return self.after_reading_all(given, [self.sentence] * len(given.sources))

    @cached_property
    def sentence(self) -> str:
        """CIDEr-D is too slow for all of them, so the most typical of val are tried."""
        references = selected_references(self.lang, self.plan.descriptions[DESCRIBED + VAL])
        known = dict.fromkeys(
            s for lines in selected_references(self.lang, self.train) for s in lines
        )
        of_images = [
            {g for line in each for g in _grams(line)} for each in zip(*references, strict=True)
        ]
        shares = {
            g: n / len(of_images) for g, n in Counter(g for e in of_images for g in e).items()
        }

        def promise(sentence: str) -> float:
            """About its expected cosine with a reference, where rare n-grams weigh more."""
            seen = np.array([shares.get(gram, 1 / len(of_images)) for gram in _grams(sentence)])
            rarities = np.log(seen) ** 2
            return float(seen @ rarities / (np.sqrt(rarities.sum()) or 1))

        cider = open_metric("cider", self.lang)
        candidates = heapq.nlargest(CONSTANT_CANDIDATES, known, key=promise)
        return max(candidates, key=lambda each: cider.score([each] * len(of_images), *references))


class NearestImage(YardstickDecoder):
    summary = "The most typical description of the training image with the nearest features."

    def translate(self, given: SplitInput, policy: str) -> Output:
        assert given.regions
        store, (descriptions, centre, known) = given.regions.store, self._memory
        lines = []
        for image in given.regions.images:
            likeness = known @ (_means(store, [image])[0] - centre) if image else None
            lines.append("" if likeness is None else _most_typical(descriptions[likeness.argmax()]))
        return self.after_reading_all(given, lines)

    @cached_property
    def _memory(self) -> tuple[list[tuple[str, ...]], NDArray[np.float32], NDArray[np.float32]]:
        """The images' descriptions, their mean vector, and each one's direction from that."""
        texts = zip(*selected_references(self.lang, self.train), strict=True)
        regions = SentenceRegions(self.plan.features[self.features or ""], "detected", self.train)
        pictured = {i: t for i, t in zip(regions.images, texts, strict=True) if i}
        vectors = _means(regions.store, list(pictured))
        vectors -= (centre := vectors.mean(axis=0))
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return list(pictured.values()), centre, vectors / lengths


class Human(YardstickDecoder):
    summary = "The first human description of each picture, scored against the others."

    def translate(self, given: SplitInput, policy: str) -> Output:
        first, *_ = blanks_last(selected_references(self.lang, given.split))
        return replace(self.after_reading_all(given, first), is_first_reference=True)


def _means(store: FeatureStore, images: Sequence[str]) -> NDArray[np.float32]:
    found = (store.features(image).astype(np.float32) for image in images)
    return np.stack([each.sum(axis=0) / max(len(each), 1) for each in found])


def _grams(line: str) -> list[tuple[str, ...]]:
    """Its distinct words and pairs of words."""
    words = line.split()
    return list(dict.fromkeys([*zip(words), *pairwise(words)]))


def _most_typical(descriptions: Sequence[str]) -> str:
    """The one that shares most with the others, by Dice's coefficient."""
    grams = {each: set(_grams(each)) for each in descriptions}

    def agreement(ours: str) -> float:
        pairs = ((grams[ours], grams[theirs]) for theirs in descriptions)
        return sum(len(a & b) / (len(a) + len(b) or 1) for a, b in pairs)

    return max(descriptions, key=agreement)
