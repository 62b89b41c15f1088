"""The blocks of `params.yaml` that describe the data."""

from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveInt, field_validator, model_validator

from simmt.pipeline.common.params import Name, Params

# The splits that every corpus has.
TRAIN, VAL = "train", "val"


class Inputs(Params):
    multi30k: Path
    entities: Path
    images: Path


class Corpus(Params):
    source: Name = "en"
    splits: dict[Name, str]  # our name for a split -> the stem of its files
    extra: dict[Name, str] = {}  # the same for parallel text that is only trained on

    @field_validator("splits")
    @classmethod
    def _has_train_and_val(cls, splits: dict[str, str]) -> dict[str, str]:
        if not {TRAIN, VAL} <= splits.keys():
            raise ValueError(f"name the files of both {TRAIN} and {VAL}.")
        return splits

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if both := sorted(self.extra.keys() & self.splits.keys()):
            raise ValueError(f"{both[0]} is in both splits and extra. Rename one.")
        return self


class Images(Params):
    missing: Literal["error", "drop", "mask", "mask-train"] = "error"
    limit: PositiveInt | None = None  # keep only the first so many sentences of a split

    def drops_in(self, split: str) -> bool:
        """Whether sentences without an image are left out."""
        return self.missing == "drop" or (self.missing == "mask-train" and split != TRAIN)


MaskName = Literal["colours", "people", "entities-1", "entities-2", "entities-3", "entities-4"]


class Probes(Params):
    masks: list[MaskName] = []
    contrastive: list[Name] = []  # splits whose lines are in pairs


class VocabularyParams(Params):
    min_count: NonNegativeInt = 1
    subwords: PositiveInt | None = None  # about so many pieces a language; None keeps whole words
    shared: bool = False  # one vocabulary for all the languages

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if self.subwords and self.min_count > 1:
            raise ValueError(
                "subwords spell rare words too. Drop min_count, or set subwords: null."
            )
        return self
