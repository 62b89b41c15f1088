"""Scenes of two or three coloured shapes. The first is much the largest, and is the subject."""

import math
import random
from dataclasses import dataclass, replace

from PIL import Image, ImageDraw

SIDE = 128
SUBJECT_SIZES, OTHER_SIZES = (54, 64), (28, 34)
GAP = 3
OVERSAMPLING = 3

SHAPES = ("circle", "star", "heart", "flower", "cross")
COLOURS = {
    "red": (214, 48, 49),
    "green": (39, 160, 82),
    "blue": (45, 100, 220),
    "yellow": (240, 190, 20),
}


@dataclass(frozen=True)
class Thing:
    shape: str
    colour: str
    left: int
    top: int
    size: int
    is_vague: bool = False  # only the translations give its colour

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.size / 2, self.top + self.size / 2

    def offset_to(self, other: "Thing") -> tuple[float, float]:
        return other.centre[0] - self.centre[0], other.centre[1] - self.centre[1]

    def touches(self, other: "Thing") -> bool:
        return max(map(abs, self.offset_to(other))) < (self.size + other.size) / 2 + GAP

    def relation_to(self, other: "Thing") -> str:
        across, down = self.offset_to(other)
        if abs(across) > abs(down):
            return "next to"
        return "above" if down > 0 else "below"


def compose(rng: random.Random) -> list[Thing]:
    shapes = rng.sample(SHAPES, rng.choice((2, 3)))
    while True:
        things: list[Thing] = []
        for shape in shapes:
            size = rng.randint(*(OTHER_SIZES if things else SUBJECT_SIZES))
            left, top = (rng.randint(1, SIDE - size - 1) for _ in range(2))
            things.append(Thing(shape, rng.choice(list(COLOURS)), left, top, size))
        if not any(a.touches(b) for index, a in enumerate(things) for b in things[:index]):
            return things


def vaguely(things: list[Thing], colour: str) -> list[Thing]:
    """With a subject of that colour, which the English caption leaves out."""
    return [replace(things[0], colour=colour, is_vague=True), *things[1:]]


def draw(things: list[Thing], rng: random.Random) -> Image.Image:
    background = tuple(rng.randint(225, 250) for _ in range(3))
    image = Image.new("RGB", (SIDE * OVERSAMPLING,) * 2, background)
    for thing in things:
        corners = [
            (
                (thing.left + x * thing.size) * OVERSAMPLING,
                (thing.top + y * thing.size) * OVERSAMPLING,
            )
            for x, y in OUTLINES[thing.shape]
        ]
        ImageDraw.Draw(image).polygon(corners, fill=COLOURS[thing.colour])
    return image.reduce(OVERSAMPLING)


def _outline(shape: str) -> list[tuple[float, float]]:
    """A polygon that fills the unit square."""

    def polar(radii: list[float]) -> list[tuple[float, float]]:
        step = math.tau / len(radii)
        return [(r * math.sin(i * step), -r * math.cos(i * step)) for i, r in enumerate(radii)]

    turn = [math.tau * step / 120 for step in range(120)]
    arm = [(-1.0, -3.0), (1.0, -3.0), (1.0, -1.0)]
    points = {
        "circle": polar([1.0] * len(turn)),
        "star": polar([1.0, 0.4] * 5),
        "flower": polar([0.3 + 0.7 * abs(math.cos(4 * angle)) ** 0.5 for angle in turn]),
        "heart": [
            (math.sin(a) ** 3, 5 * math.cos(2 * a) + 2 * math.cos(3 * a) - 13 * math.cos(a))
            for a in turn
        ],
        "cross": [*arm, *((-y, x) for x, y in arm), *((-x, -y) for x, y in arm)]
        + [(y, -x) for x, y in arm],
    }[shape]
    xs, ys = zip(*points, strict=True)
    return [
        ((x - min(xs)) / (max(xs) - min(xs)), (y - min(ys)) / (max(ys) - min(ys)))
        for x, y in points
    ]


OUTLINES = {shape: _outline(shape) for shape in SHAPES}
