"""Turning pixels into the numbers that an encoder was trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

CPU = torch.device("cpu")
# Black, red, green and blue show each channel's place, offset and factor.
PRIMARIES = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255]], dtype=np.uint8)


@dataclass(frozen=True)
class Scaling:
    apply: Callable[[NDArray[np.uint8], torch.device], Tensor]  # to [1, 3, height, width]
    identity: Tensor  # stands for it in the digest of the weights


def standard_scaling(mean: Sequence[float], deviation: Sequence[float]) -> Scaling:
    def apply(pixels: NDArray[np.uint8], device: torch.device) -> Tensor:
        image = torch.from_numpy(pixels).to(device).float() / 255
        image -= image.new_tensor(mean)
        image /= image.new_tensor(deviation)
        return image[None].permute(0, 3, 1, 2)

    return Scaling(apply, torch.tensor([*mean, *deviation]))


def scaling_of_processor(processor: Any, side: int) -> Scaling:
    """All that a processor of transformers does to a picture, but for changing its size.

    Where that is the standard scaling, ours is used, so that stored features stay valid to the bit.
    """
    steps = ("do_resize", "do_center_crop", "do_pad")
    skipped = {step: False for step in steps if getattr(processor, step, False)}

    def apply(pixels: NDArray[np.uint8], device: torch.device) -> Tensor:
        inputs = processor(Image.fromarray(pixels), return_tensors="pt", **skipped)
        image: Tensor = inputs["pixel_values"]
        return image.to(device, torch.float32)

    trial = np.resize(PRIMARIES, (side, side, 3))
    expected = apply(trial, CPU)
    mean, deviation = (getattr(processor, name, None) for name in ("image_mean", "image_std"))
    if isinstance(mean, Sequence) and isinstance(deviation, Sequence):
        standard = standard_scaling(mean, deviation)
        if torch.allclose(standard.apply(trial, CPU), expected, atol=1e-4):
            return standard
    # Whole numbers, so that the digest does not depend on a machine's rounding.
    return Scaling(apply, (expected.flatten(2)[..., : len(PRIMARIES)] * 1000).round().long())
