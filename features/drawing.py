"""Drawing on a picture: its regions, a sentence's boxes, or where a description's words looked."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from simmt.common.errors import InputError
from simmt.features.regions import Regions, as_boxes, pairwise_iou, rescale

LONG_SIDE, LABEL_HEIGHT = 1000, 20
# Dark enough for white text.
COLOURS = ("#c62828", "#1565c0", "#2e7d32", "#6a1b9a", "#bf5b00", "#00796b", "#ad1457", "#455a64")

PANEL_SIDE, WORD_HEIGHT, GAP, COLUMNS = 224, 30, 8, 5
DIMMEST = 0.2
# Pillow's own font has no umlauts.
FONTS = ("DejaVuSans.ttf", "LiberationSans-Regular.ttf", "Arial.ttf")


def draw_regions(
    pixels: NDArray[np.uint8], regions: Regions, labels: Sequence[str], top: int | None = None
) -> Image.Image:
    if regions.boxes is None:
        raise InputError("These features have no boxes to draw. Use a detector's store.")
    boxes = regions.boxes[:top]
    captions = [_caption(regions, row, labels) for row in range(len(boxes))]
    return _boxed(pixels, boxes, regions.image_size, captions, range(len(boxes)))


def draw_sentence(
    pixels: NDArray[np.uint8],
    boxes: ArrayLike,
    drawn_on: tuple[int, int],
    words: Sequence[str],
    links: Sequence[Sequence[int]],
) -> Image.Image:
    """Each box with its words, and the sentence below. `links` has the boxes of each word."""
    corners = as_boxes(boxes)
    places = [tuple(n for n, own in enumerate(links) if row in own) for row in range(len(corners))]
    groups = list(dict.fromkeys(places))  # boxes with the same words get one colour
    captions = [" ".join(words[place] for place in each) for each in places]
    picture = _boxed(pixels, corners, drawn_on, captions, [*map(groups.index, places)])

    font, width = _font(), max(picture.width, LONG_SIDE // 2)
    left, top, written = float(GAP), picture.height + GAP, []
    for word, own in zip(words, links, strict=True):
        if left > GAP and left + font.getlength(word) > width - GAP:
            left, top = GAP, top + WORD_HEIGHT
        colour = COLOURS[groups.index(places[own[0]]) % len(COLOURS)] if own else "black"
        written.append(((left, top), word, colour))
        left += font.getlength(f"{word} ")
    sheet = Image.new("RGB", (width, top + WORD_HEIGHT), "white")
    sheet.paste(picture)
    for place, word, colour in written:
        ImageDraw.Draw(sheet).text(place, word, colour, font)
    return sheet


def _boxed(
    pixels: NDArray[np.uint8],
    given: NDArray[np.float32],
    drawn_on: tuple[int, int],
    captions: Sequence[str],
    groups: Sequence[int],
) -> Image.Image:
    """The boxes of a group share a colour."""
    scale = LONG_SIDE / max(pixels.shape[:2])
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    picture = Image.fromarray(pixels).resize(size)
    canvas, font = ImageDraw.Draw(picture), _font(15)
    corners = rescale(given, drawn_on, size).reshape(-1, 2, 2)
    boxes = np.sort(corners, axis=1).reshape(-1, 4).tolist()
    colours = [COLOURS[group % len(COLOURS)] for group in groups]
    # The first regions are the surest, so their boxes go on top and their labels choose first.
    for row in reversed(range(len(boxes))):
        canvas.rectangle(boxes[row], outline=colours[row], width=2)
    taken: list[list[float]] = []
    for box, text, colour in zip(boxes, captions, colours, strict=True):
        if place := _free_place(box, font.getlength(text) + 6, size, taken):
            taken.append(place)
            canvas.rectangle(place, fill=colour)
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


def draw_attention(
    pixels: NDArray[np.uint8], regions: Regions, words: Sequence[str], weights: NDArray[np.float32]
) -> Image.Image:
    """weights: [words, regions]. The first panel is the picture as it is."""
    if regions.boxes is None:
        raise InputError("This model sees one vector an image, so there is no place to draw.")
    picture = Image.fromarray(pixels)
    picture.thumbnail((PANEL_SIDE, PANEL_SIDE))
    boxes = rescale(regions.boxes, regions.image_size, picture.size).round().astype(int).clip(0)
    panels = [
        ("", picture),
        *((w, _lit(picture, boxes, row)) for w, row in zip(words, weights, strict=True)),
    ]
    columns = min(COLUMNS, len(panels))
    width, height = max(picture.width, PANEL_SIDE // 2) + GAP, picture.height + WORD_HEIGHT + GAP
    size = columns * width + GAP, math.ceil(len(panels) / columns) * height + GAP
    sheet = Image.new("RGB", size, "white")
    canvas, font = ImageDraw.Draw(sheet), _font()
    for number, (word, panel) in enumerate(panels):
        left, top = GAP + number % columns * width, GAP + number // columns * height
        sheet.paste(panel, (left, top))
        canvas.text((left, top + picture.height + 4), word, "black", font)
    return sheet


def _lit(
    picture: Image.Image, boxes: NDArray[np.int_], weights: NDArray[np.float32]
) -> Image.Image:
    light = np.zeros((picture.height, picture.width))
    for (left, top, right, bottom), weight in zip(boxes, weights, strict=True):
        light[top:bottom, left:right] += weight
    light = DIMMEST + (1 - DIMMEST) * light / (light.max() or 1)
    mask = Image.fromarray((255 * light).astype(np.uint8)).filter(ImageFilter.GaussianBlur(4))
    return Image.composite(picture, Image.new("RGB", picture.size), mask)


def _font(size: int = 18) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in FONTS:
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)
