"""The `demo` block of `params.yaml`."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from simmt.pipeline.common.params import Params


class Scenes(Params):
    train: PositiveInt = 800
    val: PositiveInt = 60
    test: PositiveInt = 150
    seed: NonNegativeInt = 0
    pairs: NonNegativeInt = 0  # of scenes that share an English caption, as the split `pairs`
    vague: Annotated[float, Field(ge=0, le=1)] = 0  # the share of others with such a caption


class Detector(Params):
    steps: PositiveInt = 250
    batch_size: PositiveInt = 8
    lr: PositiveFloat = 0.01


class Demo(Params):
    # These two lists switch the demo's stages on and off.
    draw: list[Literal["scenes"]] = []
    train: list[Literal["detector"]] = []
    scenes: Scenes = Scenes()
    detector: Detector = Detector()
