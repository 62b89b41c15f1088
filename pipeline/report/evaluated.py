"""The files of every language's evaluation, joined and indexed."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from simmt.common.textfiles import read_text
from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.evaluation.tables import TABLES, read_table
from simmt.pipeline.plan import Plan, paths

SIGNIFICANCE = 0.05


class Mean(NamedTuple):
    """What was not measured is NaN."""

    value: float
    deviation: float
    low: float
    high: float


class Comparison(NamedTuple):
    difference: float
    p: float

    @property
    def significant(self) -> bool:
        return self.p < SIGNIFICANCE


def rows_of(table: pd.DataFrame, columns: Iterable[str]) -> list[tuple[Any, ...]]:
    return list(zip(*(table[column].tolist() for column in columns), strict=True))


class Evaluated:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.folders = folders = {
            lang: plan.root / paths.evaluation(lang) for lang in plan.params.langs
        }
        self.about: dict[str, Any] = {
            lang: json.loads(read_text(folder / "about.json")) for lang, folder in folders.items()
        }
        self.tables = {
            name: pd.concat(read_table(folder / f"{name}.csv") for folder in folders.values())
            for name in TABLES
        }
        key = [*Condition._fields, "metric"]
        means = rows_of(self.tables["means"], [*key, "mean", "deviation", "low", "high"])
        self.means = {row[:7]: Mean(*row[7:]) for row in means}
        tests = rows_of(self.tables["tests"], [*key, "against", "difference", "p"])
        self.tests = {row[:8]: Comparison(*row[8:]) for row in tests}
        self.conditions = dict.fromkeys(Condition(*row[:6]) for row in means)
        self.seeds: dict[Condition, set[int]] = defaultdict(set)
        for *condition, seed in set(rows_of(self.tables["scores"], [*Condition._fields, "seed"])):
            self.seeds[Condition(*condition)].add(seed)

    def entries(self, kind: str) -> list[dict[str, Any]]:
        """Of `models` or `further_systems`, in every language. An older evaluation lacks one."""
        return [each for about in self.about.values() for each in about.get(kind, {}).values()]
