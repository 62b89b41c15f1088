"""A picture once for each word, lit where that word looked."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from simmt.common.errors import InputError
from simmt.features.boxes import rescale
from simmt.features.regions import Regions

SIDE, LABEL_HEIGHT, GAP, COLUMNS = 224, 30, 8, 5
DIMMEST = 0.2
# Pillow's own font has no umlauts.
FONTS = ("DejaVuSans.ttf", "LiberationSans-Regular.ttf", "Arial.ttf")


def draw_attention(
    pixels: NDArray[np.uint8], regions: Regions, words: Sequence[str], weights: NDArray[np.float32]
) -> Image.Image:
    """weights: [words, regions]. The first panel is the picture as it is."""
    if regions.boxes is None:
        raise InputError("This model sees one vector an image, so there is no place to draw.")
    picture = Image.fromarray(pixels)
    picture.thumbnail((SIDE, SIDE))
    boxes = rescale(regions.boxes, regions.image_size, picture.size).round().astype(int).clip(0)
    panels = [
        ("", picture),
        *((w, _lit(picture, boxes, row)) for w, row in zip(words, weights, strict=True)),
    ]
    columns = min(COLUMNS, len(panels))
    width, height = max(picture.width, SIDE // 2) + GAP, picture.height + LABEL_HEIGHT + GAP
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


def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in FONTS:
        try:
            return ImageFont.truetype(name, 18)
        except OSError:
            continue
    return ImageFont.load_default(18)
