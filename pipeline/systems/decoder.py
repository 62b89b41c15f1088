"""A decoder translates for one run of a system, and keeps its costly results in the work cache."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import TypeAdapter

from simmt.common.atomic import atomic_file
from simmt.features.store import FeatureStore
from simmt.pipeline.corpus.selection import selected_sources
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.metrics.metric import Floats
from simmt.pipeline.plan import PlannedFeatures, Split, paths
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.runtime.cache import WorkCache, content_key
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.systems.outputs import Condition, Output

if TYPE_CHECKING:
    import pandas as pd

# By the ending of a cache entry's file, how it is read and written.
FORMATS: dict[str, tuple[Callable[[bytes], Any], Callable[[Any], bytes]]] = {
    "json": (json.loads, lambda value: json.dumps(value).encode()),
    "safetensors": (safetensors.numpy.load, safetensors.numpy.save),
}
Arrays = dict[str, Any]


@dataclass(frozen=True)
class SplitInput:
    """A split's source sentences with one kind of regions."""

    split: Split
    kind: str
    sources: list[list[str]]
    regions: SentenceRegions | None
    regions_key: str | None = None

    @cached_property
    def key(self) -> str:
        return content_key(self.sources, self.regions_key)


def split_inputs(split: Split, features: PlannedFeatures | None, aligned: bool) -> list[SplitInput]:
    """Every kind of regions that the split has. Image systems get none if it has no images."""
    sources = selected_sources(split)
    if features is None:
        return [SplitInput(split, NONE, sources, None)]
    # The gold store of features that cannot describe a box is empty.
    has_gold = aligned and len(FeatureStore(features.store("gold"))) > 0
    kinds = ("detected", "gold", "shuffled") if has_gold else ("detected", "shuffled")
    found = {kind: SentenceRegions(features, kind, split) for kind in kinds}
    return [
        SplitInput(split, kind, sources, regions, regions.digest())
        for kind, regions in found.items()
        if any(regions.images)
    ]


@dataclass(frozen=True)
class About:
    """What the report says of a system that is not one of our networks."""

    summary: str
    is_unconstrained: bool = False
    is_ranked: bool = True  # False for a yardstick, which competes with nothing
    weights: dict[str, float] = field(default_factory=dict)  # of a reranker's features


class Decoder(ABC):
    """One seed of one system in one language. Only two methods need to be written."""

    mask: str | None = None  # the source words that are hidden from it

    def __init__(self, system: str, features: str | None, lang: str, seed: int) -> None:
        self.system, self.features, self.lang, self.seed = system, features, lang, seed
        self.name = paths.model_name(system, features, seed)

    @abstractmethod
    def policies(self, split: Split) -> Collection[str]:
        """The names of those under which it translates this split. It may have none."""

    @abstractmethod
    def translate(self, given: SplitInput, policy: str) -> Output: ...

    def condition(self, given: SplitInput, policy: str) -> Condition:
        features = self.features or NONE
        return Condition(self.system, features, self.lang, given.split.name, policy, given.kind)

    def after_reading_all(self, given: SplitInput, lines: list[str]) -> Output:
        pairs = zip(given.sources, lines, strict=True)
        delays = [[len(source)] * len(line.split()) for source, line in pairs]
        return Output(self.condition(given, "full"), self.seed, lines, delays)

    def proper(self, given: SplitInput, output: Output) -> list[str] | None:
        """The lines of its output, cased and detokenised, if it can restore them."""
        return None

    def contrast(self, given: SplitInput, policy: str) -> dict[str, Floats]:
        """The statistics of a contrastive split, if it can score given translations."""
        return {}

    def measures(self, given: SplitInput) -> dict[str, Floats]:
        """The statistics of any further numbers that it reports."""
        return {}

    def attention(self, given: SplitInput) -> list[NDArray[np.float32]] | None:
        """For each sentence, [words, regions]."""
        return None

    def description(self) -> dict[str, object] | None:
        """Its network and training, for the report."""
        return None

    def about(self) -> About | None:
        return None

    def curve(self) -> "pd.DataFrame | None":
        return None


def cached(
    cache: WorkCache,
    what: str,
    computation: str,
    inputs: tuple[object, ...],
    compute: Callable[[], object],
    kind: Any,
    sentences: int,
) -> Any:
    """`kind` is what the entry holds, unless it is damaged: an entry for each of the `sentences`,
    or a tuple of such."""
    ending = "safetensors" if kind is Arrays else "json"
    load, dump = FORMATS[ending]

    def read(entry: Path) -> Any:
        found = TypeAdapter(kind).validate_python(load(entry.read_bytes()))
        parts = found if isinstance(found, tuple) else (found,)
        if any(len(part) != sentences for part in parts):
            raise ValueError("It is not of this split.")
        return found

    def make(entry: Path, _: object) -> Any:
        with atomic_file(entry) as partial:
            partial.write_bytes(dump(made := compute()))
        return made

    keys = [content_key(code, *inputs) for code in code_keys(computation)]
    entries = {key: f"translations/{key[:2]}/{key}.{ending}" for key in keys}
    return cache.obtain(what, entries, read, make).value
