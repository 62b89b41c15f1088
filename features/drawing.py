"""An image with its regions drawn on it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from simmt.common.errors import InputError
from simmt.features.boxes import rescale
from simmt.features.regions import Regions

LONG_SIDE = 1000
# Dark enough for white text.
COLOURS = ("#c62828", "#1565c0", "#2e7d32", "#6a1b9a", "#bf5b00", "#00796b", "#ad1457", "#455a64")


def draw_regions(
    pixels: NDArray[np.uint8], regions: Regions, labels: Sequence[str], top: int | None = None
) -> Image.Image:
    if regions.boxes is None:
        raise InputError("These features have no boxes to draw. Use a detector's store.")
    scale = LONG_SIDE / max(pixels.shape[:2])
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    picture = Image.fromarray(pixels).resize(size)
    canvas, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    boxes = rescale(regions.boxes, regions.image_size, size)[:top].tolist()
    # The first regions are the surest, so they go on top, and all labels over all boxes.
    order = [(row, COLOURS[row % len(COLOURS)]) for row in reversed(range(len(boxes)))]
    for row, colour in order:
        canvas.rectangle(boxes[row], outline=colour, width=2)
    for row, colour in order:
        text = _caption(regions, row, labels)
        width, height = font.getlength(text) + 6, 20
        left = max(0, min(boxes[row][0], size[0] - width))
        upper = max(0, min(boxes[row][1], size[1] - height))
        canvas.rectangle((left, upper, left + width, upper + height), fill=colour)
        canvas.text((left + 3, upper + 1), text, "white", font)
    return picture


def _caption(regions: Regions, row: int, labels: Sequence[str]) -> str:
    if regions.object_ids is None:
        return f"box {row}"
    index = int(regions.object_ids[row])
    name = labels[index] if labels else f"class {index}"
    return name if regions.object_confs is None else f"{name} {regions.object_confs[row]:.2f}"
