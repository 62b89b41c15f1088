"""The charts: quality against latency, prefix accuracy and training curves."""

from collections import defaultdict

import numpy as np

from simmt.pipeline.report.cells import number
from simmt.pipeline.report.chart import Axis, Chart, Line, Point, Series
from simmt.pipeline.report.evaluated import rows_of
from simmt.pipeline.report.results import FULL, METRIC_NAMES, Results, System

PREFIXES = {"prefix1": "First word", "prefix2": "First two words", "prefix3": "First three words"}
# What each is called in a hint, and on an axis.
LAGS = {"al": ("AL", "Average lagging"), "aligned_lag": ("aligned lag", "Aligned lag")}


def _series(results: Results, system: System) -> Series:
    return Series(results.all_systems.index(system), results.label(system), not system.sees_images)


def latency_charts(results: Results, lang: str, split: str, lag_metric: str) -> list[Chart]:
    short_name, long_name = LAGS[lag_metric]
    lags = {
        (system, policy): lag.value
        for system in results.systems
        for policy in results.policies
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
                lagging = f"{short_name} {number(lag_value, lag_metric)}"
                hint = f"{policy}: {number(score.value)} at {lagging}"
                x = axis.ticks[-1][0] if policy == FULL else lag_value
                points[system, policy == FULL].append(Point(x, score.value, hint))
        lines = [Line(_series(results, system), each) for (system, _), each in points.items()]
        title = results.metric_name(metric, lang)
        title += "" if lag_metric == "al" else f" against {short_name}"
        charts.append(Chart(title, f"{long_name}, words", axis, lines))
    return [chart for chart in charts if chart.lines]


def prefix_charts(results: Results, lang: str, split: str) -> list[Chart]:
    def line(system: System, metric: str) -> Line:
        points = [
            Point(place, mean.value, f"{policy}: {number(mean.value)}%")
            for place, policy in enumerate(results.policies)
            if (mean := results.mean(system.at(lang, split, policy), metric))
        ]
        return Line(_series(results, system), points)

    axis = Axis.named(results.policies)
    return [
        Chart(f"{title}, %", "Policy", axis, [line(system, metric) for system in results.systems])
        for metric, title in PREFIXES.items()
    ]


def training_charts(results: Results, lang: str) -> list[Chart]:
    curves = results.tables["curves"]
    is_own = [
        System(*row) in results.all_systems for row in rows_of(curves, ["system", "features"])
    ]
    curves = curves[(curves["lang"] == lang) & np.array(is_own, dtype=bool)]
    watched = {model["training"]["params"]["stop_on"] for model in results.models.values()}
    names = [results.metric_name(metric, lang) for metric in METRIC_NAMES if metric in watched]
    titles = {
        "score": f"Validation {' or '.join(names)}",
        "translation_loss": "Translation loss",
        "fusion_loss": "Fusion loss",
    }
    axis = Axis.covering([0, *curves["step"].tolist()])
    charts = []
    for column, title in titles.items():
        runs = defaultdict(list)
        columns = ["system", "features", "seed", "step", column]
        for name, features, seed, step, value in rows_of(curves, columns):
            runs[System(name, features), seed].append(Point(step, value))
        lines = [
            Line(_series(results, system), [*points[:-1], points[-1]._replace(hint=f"seed {seed}")])
            for (system, seed), points in runs.items()
            if column != "fusion_loss" or any(point.y for point in points)
        ]
        charts.append(Chart(title, "Step", axis, lines))
    return [chart for chart in charts if chart.lines]
