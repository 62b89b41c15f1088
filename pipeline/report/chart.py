"""The geometry of a line chart; `parts.html.jinja` draws it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

WIDTH, HEIGHT = 340, 250
LEFT, RIGHT, TOP, BOTTOM = 40, 322, 10, 208


class Point(NamedTuple):
    x: float
    y: float
    hint: str = ""  # a point with a hint gets a marker
    tag: str = ""  # written beside the marker


class Series(NamedTuple):
    place: int  # in the legend; it picks the colour
    label: str
    is_dashed: bool


class Line(NamedTuple):
    series: Series
    points: list[Point]


@dataclass(frozen=True)
class Axis:
    ticks: list[tuple[float, str]]
    low: float
    high: float

    @classmethod
    def covering(cls, values: Sequence[float]) -> "Axis":
        """About five ticks, at round numbers."""
        low, high = min(values, default=0), max(values, default=1)
        if math.isclose(low, high, abs_tol=1e-6):
            low, high = low - (1 if low else 0), high + 1
        power = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = next(
            power * each for each in (1, 2, 5, 10, 20) if (high - low) / (power * each) <= 5
        )
        ticks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
        labels = [f"{tick / 1000:g}k" if step >= 1000 and tick else f"{tick:g}" for tick in ticks]
        return cls(list(zip(ticks, labels, strict=True)), ticks[0], ticks[-1])

    @classmethod
    def named(cls, names: Sequence[str]) -> "Axis":
        return cls(list(enumerate(names)), -0.3, len(names) - 0.7)

    def with_tick(self, name: str) -> "Axis":
        """A place beyond the end, for what is off the scale."""
        place = self.high + (self.high - self.low) / 5
        return Axis([*self.ticks, (place, name)], self.low, place)

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


class Chart:
    width, height, left, right, top, bottom = WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM

    def __init__(self, title: str, x_label: str, x_axis: Axis, lines: Sequence[Line]) -> None:
        self.title, self.x_label, self.x_axis = title, x_label, x_axis
        # A diverged run logs NaN or infinity.
        finite = (Line(s, [p for p in points if math.isfinite(p.y)]) for s, points in lines)
        self.lines = [line for line in finite if line.points]
        self.y_axis = Axis.covering([point.y for line in self.lines for point in line.points])

    def x(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * self.x_axis.share(value), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.y_axis.share(value), 1)

    def path(self, line: Line) -> str:
        return " ".join(f"{self.x(point.x):g},{self.y(point.y):g}" for point in line.points)
