"""Scaling an image for a detector."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def resize(pixels: NDArray[np.uint8], short_side: int, long_side: int) -> NDArray[np.uint8]:
    """Scale the short side to `short_side`, or less if the long one would pass `long_side`."""
    height, width = pixels.shape[:2]
    scale = short_side / min(height, width)
    sides = (short_side, scale * height) if width <= height else (scale * width, short_side)
    shrink = min(1.0, long_side / max(sides))
    new_width, new_height = (max(1, int(side * shrink + 0.5)) for side in sides)
    resized = Image.fromarray(pixels).resize((new_width, new_height), Image.Resampling.BILINEAR)
    return np.array(resized)
