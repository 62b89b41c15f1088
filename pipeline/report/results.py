"""The systems of one task, translating or describing, and what was found of them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from simmt.common.textfiles import read_text
from simmt.model.policies import is_fixed
from simmt.pipeline.evaluation.probes import masked_apart
from simmt.pipeline.evaluation.tables import TABLES, read_table
from simmt.pipeline.metrics import ranking_metric
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import NONE, is_val
from simmt.pipeline.report.table import UNCONSTRAINED
from simmt.pipeline.systems.outputs import Condition, output_folder

# The files of every language's evaluation, joined and indexed.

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


FULL = "full"
DETECTED, GOLD, SHUFFLED = "detected", "gold", "shuffled"
METRIC_NAMES = {
    "bleu": "BLEU",
    "meteor": "Meteor",
    "ter": "TER",
    "cider": "CIDEr-D",
    "chrf": "chrF",
    "bleu_cased": "Cased BLEU",
    "chrf_cased": "Cased chrF",
}


class System(NamedTuple):
    name: str
    features: str = NONE

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "System":
        """From its entry in about.json."""
        return cls(entry["system"], entry["features"])

    @property
    def sees_images(self) -> bool:
        return self.features != NONE

    @property
    def headline_regions(self) -> str:
        return DETECTED if self.sees_images else NONE

    def at(self, lang: str, split: str, policy: str, regions: str | None = None) -> Condition:
        """Without `regions`, the condition of the headline scores."""
        regions = regions or self.headline_regions
        return Condition(self.name, self.features, lang, split, policy, regions)

    def model_name(self, seed: int) -> str:
        return paths.model_name(self.name, self.features if self.sees_images else None, seed)


def in_order(policies: Iterable[str]) -> list[str]:
    """Each kind by its numbers, and whole sentences last."""

    def place(policy: str) -> tuple[bool, str, list[int]]:
        return policy == FULL, re.sub(r"\d", "", policy), [*map(int, re.findall(r"\d+", policy))]

    return sorted(policies, key=place)


def extra_text(training: Mapping[str, Any] | None) -> list[str]:
    """Its own, and that of the models that it descends from."""
    if not training:
        return []
    names = [*extra_text(training.get("parent")), *training.get("extra_text", ())]
    return list(dict.fromkeys(names))


def _unconstrained(evaluated: Evaluated) -> set[System]:
    """In any language. An older model records only the names of its extra text."""
    extra = evaluated.plan.params.corpus.extra.keys()
    models = (
        model
        for model in evaluated.entries("models")
        if model["training"].get("unconstrained") or extra & extra_text(model["training"])
    )
    further = (each for each in evaluated.entries("further_systems") if each["is_unconstrained"])
    return {*map(System.of, (*models, *further))}


class Results:
    """Of the translators, or with `describes` of the describers. Either may be absent."""

    def __init__(self, evaluated: Evaluated, describes: bool = False) -> None:
        self._evaluated, self.describes = evaluated, describes
        self.plan, self.params = evaluated.plan, evaluated.plan.params
        self.folders, self.about, self.tables = evaluated.folders, evaluated.about, evaluated.tables
        self.baseline = self.params.evaluate.baseline
        self.synthetic = bool(self.params.demo.draw)
        self._splits = self.plan.descriptions if describes else self.plan.splits
        self.conditions = dict.fromkeys(c for c in evaluated.conditions if c.split in self._splits)
        scored = {each.lang for each in self.conditions}
        self.langs = [lang for lang in self.params.langs if lang in scored]

        self.models: dict[System, dict[str, Any]] = {}  # the description of each one's first model
        for model in evaluated.entries("models"):
            if model["network"].get("describes", False) == describes:
                self.models.setdefault(System.of(model), model)
        found = dict.fromkeys(System(each.system, each.features) for each in self.conditions)
        further = {System.of(each): each for each in evaluated.entries("further_systems")}
        self.further = {system: each for system, each in further.items() if system in found}
        self.unconstrained = _unconstrained(evaluated)
        self.yardsticks = [system for system, each in self.further.items() if not each["is_ranked"]]
        systems = sorted(found, key=lambda s: (s.name != self.baseline, s not in self.models))
        self.masked_systems = sorted(filter(self.mask_of, systems), key=self.mask_of)
        apart = {*masked_apart(self.models.values()), *self.yardsticks}
        self.systems = [each for each in systems if each not in apart]  # those that compete
        self.with_yardsticks = [*self.systems, *self.yardsticks]
        self.all_systems = [*dict.fromkeys([*self.with_yardsticks, *systems])]
        self.image_systems = [system for system in self.systems if system.sees_images]
        self.feature_sets = list(dict.fromkeys(s.features for s in systems if s.sees_images))

        used = {each.policy for each in self.conditions}
        trained = {c.policy for c in self.conditions if System(c.system, c.features) in self.models}
        self.adaptive_policies = in_order(policy for policy in trained if not is_fixed(policy))
        # Adaptive policies have a section to themselves, unless there are no others.
        self.main_policies = in_order(trained - {*self.adaptive_policies} or trained or used)
        fixed = filter(is_fixed, used)
        self.policies = in_order({*fixed, *self.main_policies})

    @property
    def has_baseline(self) -> bool:
        return any(system.name == self.baseline for system in self.all_systems)

    def mask_of(self, system: System) -> str:
        return str(self.models.get(system, {}).get("training", {}).get("mask") or "")

    def mean(self, condition: Condition, metric: str) -> Mean | None:
        return self._evaluated.means.get((*condition, metric))

    def test(self, condition: Condition, metric: str, against: str) -> Comparison | None:
        return self._evaluated.tests.get((*condition, metric, against))

    def output_folder(self, condition: Condition) -> Path:
        """The first seed's. An outside system has seeds of its own."""
        first, scored = self.params.seeds[0], self._evaluated.seeds[condition]
        seed = first if first in scored else min(scored, default=first)
        model = System(condition.system, condition.features).model_name(seed)
        place = self.folders[condition.lang] / model
        return output_folder(place, condition.split, condition.policy, condition.regions)

    def named(self, *names: str) -> list[System]:
        """The systems with these names, in this order, with every feature set."""
        return [each for name in dict.fromkeys(names) for each in self.systems if each.name == name]

    def splits(self, lang: str) -> list[str]:
        """The test sets, then val."""
        scored = self.about[lang]["sentences"]
        return sorted((split for split in self._splits if split in scored), key=is_val)

    def test_splits(self, lang: str) -> list[str]:
        return [split for split in self.splits(lang) if not is_val(split)] or self.splits(lang)

    def main_split(self, lang: str) -> str:
        """The first test set on which every kind of system was scored."""
        seen = {c.split for c in self.conditions if c.lang == lang and c.regions == DETECTED}
        splits = self.test_splits(lang)
        return next((split for split in splits if split in seen), splits[0])

    def quality_metrics(self, lang: str) -> list[str]:
        measured = (metric for metric in METRIC_NAMES if metric in self.about[lang]["signatures"])
        return [metric for metric in measured if self.describes or metric != "cider"]

    def ranking_metrics(self, lang: str) -> list[str]:
        """Those of WMT17's tables, and CIDEr-D."""
        return [m for m in self.quality_metrics(lang) if m in ("bleu", "meteor", "ter", "cider")]

    def main_metric(self, lang: str) -> str:
        return ranking_metric(self.quality_metrics(lang))

    def headline_metrics(self, lang: str) -> list[str]:
        return list(dict.fromkeys(["bleu", self.main_metric(lang), *["cider"] * self.describes]))

    def lacks_paraphrases(self, lang: str) -> bool:
        return "paraphrases:no" in self.about[lang]["signatures"].get("meteor", "")

    def metric_name(self, metric: str, lang: str) -> str:
        bare = metric == "meteor" and self.lacks_paraphrases(lang)
        return METRIC_NAMES[metric] + (" (no paraphrases)" if bare else "")

    def beam(self, lang: str) -> int:
        """Under `full`."""
        return int(self.about[lang].get("beam", 1))

    def pair(self, lang: str) -> str:
        return f"{'picture' if self.describes else self.params.corpus.source}→{lang}"

    def marked_name(self, system: System) -> str:
        return system.name + UNCONSTRAINED * (system in self.unconstrained)

    def label(self, system: System) -> str:
        name = self.marked_name(system)
        if system not in self.models and system not in self.further:
            return f"{name} (outside)"
        details = [system.features] if system.sees_images and len(self.feature_sets) > 1 else []
        details += [f"without {mask}"] if (mask := self.mask_of(system)) else []
        return f"{name} ({', '.join(details)})" if details else name
