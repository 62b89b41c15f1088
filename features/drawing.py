"""An image with its regions drawn on it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from simmt.common.errors import InputError
from simmt.features.boxes import as_boxes, pairwise_iou, rescale
from simmt.features.regions import Regions

LONG_SIDE, LABEL_HEIGHT = 1000, 20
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
    corners = rescale(regions.boxes, regions.image_size, size)[:top].reshape(-1, 2, 2)
    boxes = np.sort(corners, axis=1).reshape(-1, 4).tolist()
    # The first regions are the surest, so their boxes go on top and their labels choose first.
    for row in reversed(range(len(boxes))):
        canvas.rectangle(boxes[row], outline=COLOURS[row % len(COLOURS)], width=2)
    taken: list[list[float]] = []
    for row, box in enumerate(boxes):
        text = _caption(regions, row, labels)
        if place := _free_place(box, font.getlength(text) + 6, size, taken):
            taken.append(place)
            canvas.rectangle(place, fill=COLOURS[row % len(COLOURS)])
            canvas.text((place[0] + 3, place[1] + 1), text, "white", font)
    return picture


def _free_place(
    box: list[float], width: float, size: tuple[int, int], taken: list[list[float]]
) -> list[float] | None:
    """Where a label touches a left corner of its box and covers no other label."""
    left = max(0, min(box[0], size[0] - width))
    for wanted in (box[1] - LABEL_HEIGHT, box[1], box[3], box[3] - LABEL_HEIGHT):
        upper = max(0, min(wanted, size[1] - LABEL_HEIGHT))
        place = [left, upper, left + width, upper + LABEL_HEIGHT]
        if not pairwise_iou(as_boxes(place), as_boxes(taken)).any():
            return place
    return None


def _caption(regions: Regions, row: int, labels: Sequence[str]) -> str:
    if regions.object_ids is None:
        return f"box {row}"
    index = int(regions.object_ids[row])
    name = labels[index] if 0 <= index < len(labels) else f"class {index}"
    return name if regions.object_confs is None else f"{name} {regions.object_confs[row]:.2f}"
