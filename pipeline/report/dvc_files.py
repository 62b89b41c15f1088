"""Summaries for `dvc metrics` and `dvc plots`."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

import pandas as pd

from simmt.common.atomic import atomic_folder, write_json
from simmt.pipeline.evaluation.tables import write_table
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import UNEQUAL
from simmt.pipeline.systems.outputs import SHUFFLED, SystemKey

PLOTTED = ("al", "bleu", "meteor", "prefix1")

# DVC's own templates colour by revision, which would join all the systems into one line.
TEMPLATE = {
    "data": {"values": "<DVC_METRIC_DATA>"},
    "title": "<DVC_METRIC_TITLE>",
    "width": 260,
    "height": 220,
    "mark": {"type": "line", "point": True, "tooltip": {"content": "data"}},
    "encoding": {
        **{
            axis.lower(): {
                "field": f"<DVC_METRIC_{axis}>",
                "title": f"<DVC_METRIC_{axis}_LABEL>",
                "type": "quantitative",
                "scale": {"zero": False},
            }
            for axis in "XY"
        },
        "color": {"field": "system", "type": "nominal"},
        "strokeDash": {"field": "rev", "type": "nominal"},
        "detail": {"field": "seed", "type": "nominal"},
        "column": {"field": "lang", "type": "nominal"},
    },
}


def write_metrics(tasks: Iterable[Results], folder: Path) -> None:
    """A file for each system, since DVC prints a row for each file and a column for each number."""
    with atomic_folder(folder) as partial:
        for results in tasks:
            for lang, system in product(results.langs, results.systems):
                split = results.main_split(lang)
                if summary := _headlines(results, system, lang, split):
                    name = "-".join(system) if system.sees_images else system.name
                    write_json(partial / lang / split / f"{name}.json", summary)


def _headlines(results: Results, system: SystemKey, lang: str, split: str) -> dict[str, object]:
    first, last = results.main_policies[0], results.main_policies[-1]
    summary: dict[str, object] = {}
    for metric in (*results.headline_metrics(lang), "al"):
        means = {p: results.mean(system.at(lang, split, p), metric) for p in (first, last)}
        if values := {p: round(mean.value, 2) for p, mean in means.items() if mean}:
            summary[metric] = values
    if mean := results.mean(system.at(lang, split, first, SHUFFLED), "bleu"):
        summary["shuffled_bleu"] = {first: round(mean.value, 2)}
    if mean := results.mean(system.at(lang, split, first), "grounding"):
        summary["grounding"] = round(mean.value, 2)
    return summary


def write_plots(results: Results, describing: Results, folder: Path) -> None:
    quality = []
    for lang in results.langs:
        split = results.main_split(lang)
        for system in results.systems:
            for policy in results.fixed_policies:
                means = {
                    name: results.mean(system.at(lang, split, policy), name) for name in PLOTTED
                }
                if means["al"]:
                    values = (mean.value if mean else None for mean in means.values())
                    name = results.label(system).replace(UNEQUAL, "")
                    quality.append((name, lang, split, policy, *values))
    curves = results.tables["curves"]
    labels = {tuple(s): task.label(s) for task in (results, describing) for s in task.models}
    keys = zip(curves["system"], curves["features"], strict=True)
    names = [labels[key].replace(UNEQUAL, "") for key in keys]
    with atomic_folder(folder) as partial:
        columns = ["system", "lang", "split", "policy", *PLOTTED]
        write_table(partial / "quality.csv", pd.DataFrame(quality, columns=columns))
        write_table(partial / "training.csv", curves.assign(system=names).drop(columns="features"))
        write_json(partial / "template.json", TEMPLATE)
