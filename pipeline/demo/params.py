"""The `demo` block of `params.yaml`."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from simmt.pipeline.common.params import Params


class Scenes(Params):
    train: PositiveInt = 1000
    val: PositiveInt = 100
    test: PositiveInt = 200
    seed: NonNegativeInt = 0


class Detector(Params):
    steps: PositiveInt = 200
    batch_size: PositiveInt = 12
    lr: PositiveFloat = 0.006


class Demo(Params):
    # These two lists switch the demo's stages on and off.
    draw: list[Literal["scenes"]] = []
    train: list[Literal["detector"]] = []
    scenes: Scenes = Scenes()
    detector: Detector = Detector()
