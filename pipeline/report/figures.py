"""Line charts of quality against latency, prefix accuracy and training curves.

This works out their geometry, and `parts.html.jinja` draws them.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simmt.pipeline.metrics import METRICS, Family, names_of
from simmt.pipeline.report.cells import View, number
from simmt.pipeline.report.results import FULL, Results, rows_of
from simmt.pipeline.systems.outputs import SystemKey

WIDTH, HEIGHT = 340, 250
LEFT, RIGHT, TOP, BOTTOM = 40, 322, 10, 208
# What each is called in a hint, and on an axis.
LAGS = {"al": ("AL", "Average lagging"), "aligned_lag": ("aligned lag", "Aligned lag")}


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


def side_by_side(charts: Iterable[Chart]) -> list[Chart]:
    """Charts of one quantity get one scale, since a reader compares them by height."""
    charts = list(charts)
    axis = Axis.covering([p.y for chart in charts for line in chart.lines for p in line.points])
    for chart in charts:
        chart.y_axis = axis
    return charts


def _series(results: Results, system: SystemKey) -> Series:
    return Series(results.all_systems.index(system), results.label(system), not system.sees_images)


def latency_charts(view: View, lag_metric: str) -> list[Chart]:
    results, lang, split = view.results, view.lang, view.split
    short_name, long_name = LAGS[lag_metric]
    lags = {
        (system, policy): lag.value
        for system in results.systems
        for policy in results.fixed_policies
        if (lag := results.mean(system.at(lang, split, policy), lag_metric))
    }
    # Whole sentences lag so far behind that, drawn to scale, they would crowd the rest together.
    waiting = [lag for (_, policy), lag in lags.items() if policy != FULL]
    axis = Axis.covering(waiting) if waiting else Axis.named([FULL])
    if waiting and len(waiting) < len(lags):
        axis = axis.with_tick(FULL)
    charts = []
    for metric in results.headline_metrics(lang):
        points = defaultdict(list)
        for (system, policy), lag_value in lags.items():
            if score := results.mean(system.at(lang, split, policy), metric):
                lagging = f"{short_name} {number(lag_value, METRICS[lag_metric].decimals)}"
                hint = f"{policy}: {number(score.value)} at {lagging}"
                x = axis.ticks[-1][0] if policy == FULL else lag_value
                points[system, policy == FULL].append(Point(x, score.value, hint))
        lines = [Line(_series(results, system), each) for (system, _), each in points.items()]
        title = results.heading(metric, lang)
        title += "" if lag_metric == "al" else f" against {short_name}"
        charts.append(Chart(title, f"{long_name}, words", axis, lines))
    return [chart for chart in charts if chart.lines]


def prefix_charts(view: View) -> list[Chart]:
    results, lang, split = view.results, view.lang, view.split

    def line(system: SystemKey, metric: str) -> Line:
        points = [
            Point(place, mean.value, f"{policy}: {number(mean.value)}%")
            for place, policy in enumerate(results.fixed_policies)
            if (mean := results.mean(system.at(lang, split, policy), metric))
        ]
        return Line(_series(results, system), points)

    axis = Axis.named(results.fixed_policies)
    return side_by_side(
        Chart(
            view.heading(metric),
            "Policy",
            axis,
            [line(system, metric) for system in results.systems],
        )
        for metric in names_of(Family.PREFIX)
    )


def training_charts(results: Results, lang: str, of_starts: bool = False) -> list[Chart]:
    """A start has many more steps than what is trained from it, so it is drawn apart."""
    curves = results.start_curves if of_starts else results.tables["curves"]
    curves = curves[curves["lang"] == lang]
    systems = [SystemKey(*row) for row in rows_of(curves, ["system", "features"])]
    series = {system: _series(results, system) for system in results.all_systems}
    trainings = [model.training for model in results.models.values()]
    if of_starts:
        starts = dict.fromkeys(systems)
        series = {start: Series(place, start.name, True) for place, start in enumerate(starts)}
        started = (model for system, model in results.models.items() if results.start_of(system))
        trainings = [model.training.get("parent") or {} for model in started]
    curves = curves[np.array([system in series for system in systems], dtype=bool)]
    watched = {each.get("params", {}).get("stop_on") for each in trainings}
    names = [results.heading(metric, lang) for metric in METRICS if metric in watched]
    titles = {
        "score": f"Validation {' or '.join(names) or 'score'}",
        "translation_loss": "Translation loss",
        "fusion_loss": "Fusion loss",
    }
    axis = Axis.covering([0, *curves["step"].tolist()])
    charts = []
    for column, title in titles.items():
        runs = defaultdict(list)
        columns = ["system", "features", "seed", "step", column]
        for name, features, seed, step, value in rows_of(curves, columns):
            runs[SystemKey(name, features), seed].append(Point(step, value))
        lines = [
            Line(series[system], [*points[:-1], points[-1]._replace(hint=f"seed {seed}")])
            for (system, seed), points in runs.items()
            if column != "fusion_loss" or any(point.y for point in points)
        ]
        charts.append(Chart(title, "Step", axis, lines))
    return [chart for chart in charts if chart.lines]
