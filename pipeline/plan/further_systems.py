"""Systems that are not one of our networks: pretrained, phrase-based, or built of other systems.

They name a model as its folder does, but without the seed: `nmt`, or `mmt-res4`.
"""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from simmt.pipeline.plan.added_text import Hub
from simmt.pipeline.plan.parsing import Name, Params

CONSTANT, NEAREST_IMAGE, HUMAN = "constant", "nearest-image", "human"
CEILING = "-ceiling"  # after a retrieval system's name, for its best candidates


class PhraseBased(Params):
    tuning_rounds: Annotated[int, Field(ge=0, le=20)] = 3  # of decoding val, and then MERT


class HubSystem(Params):
    hub: Hub
    langs: list[Name] | None = None  # the only ones that it translates into; None for all
    policies: list[str] | None = None  # None: `full` and each wait-k of evaluate.policies


class Chain(Params):
    """Describes a picture in the source language, and translates that."""

    describer: Name
    translator: Name


class Retrieval(Params):
    """Of the descriptions that a describer proposes, takes the nearest to the source."""

    describer: Name
    encoder: Name  # the model that encodes the source
    candidates: Annotated[int, Field(ge=2, le=100)] = 10
    ridge: PositiveFloat = 1.0


class Reranker(Params):
    # The n-best lists come from a model, from a phrase-based system, or from files.
    lists_of: Name | None = None
    files: Name | None = None  # a folder under data/resources/n-best/LANG
    candidates: Annotated[int, Field(ge=2, le=1000)] = 50
    models: list[Name] = []  # whose log-probabilities are features

    @model_validator(mode="after")
    def _has_lists(self) -> Self:
        if (self.lists_of is None) == (self.files is None):
            raise ValueError("give either lists_of or files, to say where its lists come from.")
        return self


class Yardsticks(Params):
    """What a describer's scores are held against."""

    constant: bool = False
    human: bool = False
    nearest_image: list[Name] = []  # the feature sets to find that image by
