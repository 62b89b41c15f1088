"""A split's sentences, regions and alignments for your own code, read by training's own readers."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simmt.common.errors import InputError
from simmt.features.regions import Regions
from simmt.features.store import FeatureStore
from simmt.pipeline.corpus.selection import Selection, selected_sources, selected_text
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.plan import TRAIN, VAL, PlannedFeatures, Split
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.plan.parsing import PARAMS_FILE
from simmt.pipeline.systems import read_plan

if TYPE_CHECKING:
    from torch import Tensor

PADDING = "<pad>"  # Moses escapes "<", so no token is spelt like this


@dataclass(frozen=True, eq=False)
class Example:
    """One sentence. What the workspace lacks for it is None."""

    image_id: str | None
    source: list[str]
    target: list[str] | None
    regions: Regions | None  # those that the detector found
    gold: Regions | None  # only this sentence's boxes
    alignment: NDArray[np.float32] | None  # [rows of `gold`, source]; a linked column sums to 1


class PaddedTokens(NamedTuple):
    tokens: list[list[str]]  # [batch, tokens], filled up with PADDING
    mask: "Tensor"  # [batch, tokens], true where there is a token


class PaddedRegions(NamedTuple):
    features: "Tensor"  # [batch, regions, width], in float32
    boxes: "Tensor | None"  # [batch, regions, 4], XYXY in pixels
    image_size: "Tensor"  # [batch, 2], width and height
    mask: "Tensor"  # [batch, regions], true where there is a region


class Batch(NamedTuple):
    """A field is None only if the whole split lacks it. All tensors are padded with zeros."""

    image_id: list[str | None]
    source: PaddedTokens
    target: PaddedTokens | None
    regions: PaddedRegions | None
    gold: PaddedRegions | None
    alignment: "Tensor | None"  # [batch, gold regions, source tokens]


class Examples(Sequence[Example]):
    """A map-style data set. It keeps the features on disk, and workers of any kind can share it."""

    def __init__(
        self, split: Split, lang: str, features: PlannedFeatures | None, is_aligned: bool
    ) -> None:
        _require(split.selection)
        _require(split.text(split.source_lang or lang))
        self._images, self._sources = Selection.load(split).images, selected_sources(split)
        if split.name in (TRAIN, VAL):  # a language need not have every test set
            _require(split.text(lang))
        self._targets = selected_text(lang, split) if split.text(lang).exists() else None
        self._detected = self._gold = None
        if features and any(self._images):
            _require(features.store("detected"))
            self._detected = SentenceRegions(features, "detected", split)
            if is_aligned and _describes_boxes(features):
                _require(split.alignments)
                gold = SentenceRegions(features, "gold", split)
                self._gold = gold if any(gold.images) else None

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        return Example(
            self._images[row],
            list(self._sources[row]),
            list(self._targets[row]) if self._targets else None,
            self._detected.regions(row) if self._detected else None,
            self._gold.regions(row) if self._gold else None,
            self._gold.supervision(row) if self._gold else None,
        )

    def collate(self, examples: Sequence[Example]) -> Batch:
        """The `collate_fn` of a DataLoader."""
        source = _tokens([each.source for each in examples])
        target = _tokens([each.target or [] for each in examples]) if self._targets else None
        regions = gold = alignment = None
        if self._detected:
            regions = _regions([each.regions for each in examples], self._detected.store)
        if self._gold:
            gold = _regions([each.gold for each in examples], self._gold.store)
            shape = gold.mask.shape[1], source.mask.shape[1]
            alignment = _padded([each.alignment for each in examples], shape)
        return Batch([each.image_id for each in examples], source, target, regions, gold, alignment)


def load_split(
    workspace: str | os.PathLike[str],
    split: str,
    features: str | None = None,
    lang: str | None = None,
) -> Examples:
    """The sentences that the workspace's systems use of a split, such as "train".

    `features` and `lang` are by default the first feature set and the first target language of
    params.yaml, and `features="none"` gives only text. This reads params.yaml and data/derived,
    so a clone needs only `dvc pull`.
    """
    plan = read_plan(root := Path(workspace).absolute())
    sets = {**plan.features, NONE: None}
    return Examples(
        plan.splits[_chosen(split, plan.splits, "split", root)],
        _chosen(lang, plan.params.langs, "target language", root),
        sets[_chosen(features, sets, "feature set", root)],
        bool(plan.params.align),
    )


def _chosen(name: str | None, known: Collection[str], kind: str, root: Path) -> str:
    if name is not None and name not in known:
        raise InputError(
            f"{root / PARAMS_FILE} has no {kind} {name!r}. Choose from {', '.join(known)}."
        )
    return name or next(iter(known))


def _require(file: Path) -> None:
    """What is planned but not yet there must not pass for something that the workspace lacks."""
    if not file.exists():
        raise InputError(f"There is no {file}. Run `dvc pull` or `dvc repro` in that workspace.")


def _describes_boxes(features: PlannedFeatures) -> bool:
    """Told by the store, since asking a plugin would run the code of whoever made the workspace."""
    if features.settings.store or not features.settings.has_boxes:
        return False
    _require(features.store("gold"))
    with FeatureStore(features.store("gold")) as store:
        return len(store) > 0


def _tokens(sentences: list[list[str]]) -> PaddedTokens:
    mask = _mask([*map(len, sentences)])
    longest = mask.shape[1]
    return PaddedTokens([each + [PADDING] * (longest - len(each)) for each in sentences], mask)


def _regions(given: list[Regions | None], store: FeatureStore) -> PaddedRegions:
    mask = _mask([len(each or ()) for each in given])
    most, has_boxes = mask.shape[1], store[next(iter(store))].boxes is not None
    return PaddedRegions(
        _padded([each.features if each else None for each in given], (most, store.width)),
        _padded([each.boxes if each else None for each in given], (most, 4)) if has_boxes else None,
        _padded([np.array(each.image_size) if each else None for each in given], (2,)),
        mask,
    )


def _mask(lengths: list[int]) -> "Tensor":
    return _padded([*map(np.ones, lengths)], (max(lengths),)).bool()


def _padded(arrays: Sequence[NDArray[Any] | None], shape: tuple[int, ...]) -> "Tensor":
    import torch  # which only a batch needs

    padded = np.zeros((len(arrays), *shape), np.float32)
    for row, array in enumerate(arrays):
        if array is not None:
            padded[row][tuple(map(slice, array.shape))] = array
    return torch.from_numpy(padded)
