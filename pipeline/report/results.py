"""What the evaluation of every language found, joined and indexed."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from simmt.common.textfiles import read_text
from simmt.pipeline.evaluation.controls import masked_apart
from simmt.pipeline.evaluation.outputs import Condition, ranking_metric
from simmt.pipeline.evaluation.tables import TABLES, read_table
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import NONE, VAL

FULL = "full"
DETECTED, GOLD, SHUFFLED = "detected", "gold", "shuffled"
SIGNIFICANCE = 0.05
METRIC_NAMES = {
    "bleu": "BLEU",
    "meteor": "Meteor",
    "ter": "TER",
    "chrf": "chrF",
    "bleu_cased": "Cased BLEU",
    "chrf_cased": "Cased chrF",
}


class System(NamedTuple):
    name: str
    features: str = NONE

    @property
    def sees_images(self) -> bool:
        return self.features != NONE

    def at(self, lang: str, split: str, policy: str, regions: str | None = None) -> Condition:
        """Without `regions`, the condition of the headline scores."""
        regions = regions or (DETECTED if self.sees_images else NONE)
        return Condition(self.name, self.features, lang, split, policy, regions)

    def model_name(self, seed: int) -> str:
        return paths.model_name(self.name, self.features if self.sees_images else None, seed)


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


def is_adaptive(policy: str) -> bool:
    return not re.fullmatch(r"full|wait-\d+", policy)


def in_order(policies: Iterable[str]) -> list[str]:
    """Each kind by its numbers, and whole sentences last."""

    def place(policy: str) -> tuple[bool, str, list[int]]:
        return policy == FULL, re.sub(r"\d", "", policy), [*map(int, re.findall(r"\d+", policy))]

    return sorted(policies, key=place)


def rows_of(table: pd.DataFrame, columns: Iterable[str]) -> list[tuple[Any, ...]]:
    return list(zip(*(table[column].tolist() for column in columns), strict=True))


def _extra_text(training: dict[str, Any] | None) -> list[str]:
    """Its own, and that of the models that it descends from."""
    if not training:
        return []
    names = [*_extra_text(training.get("parent")), *training.get("extra_text", ())]
    return list(dict.fromkeys(names))


class Results:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.params, self.langs = plan, plan.params, plan.params.langs
        self.baseline = plan.params.evaluate.baseline
        self.synthetic = bool(plan.params.demo.draw)
        self.folders = folders = {lang: plan.root / paths.evaluation(lang) for lang in self.langs}
        self.about: dict[str, Any] = {
            lang: json.loads(read_text(folder / "about.json")) for lang, folder in folders.items()
        }
        self.tables = {
            name: pd.concat(read_table(folder / f"{name}.csv") for folder in folders.values())
            for name in TABLES
        }
        key = [*Condition._fields, "metric"]
        means = rows_of(self.tables["means"], [*key, "mean", "deviation", "low", "high"])
        self._means = {row[:7]: Mean(*row[7:]) for row in means}
        tests = rows_of(self.tables["tests"], [*key, "against", "difference", "p"])
        self._tests = {row[:8]: Comparison(*row[8:]) for row in tests}
        self.conditions = dict.fromkeys(Condition(*row[:6]) for row in means)
        self._seeds: dict[Condition, set[int]] = defaultdict(set)
        for *condition, seed in set(rows_of(self.tables["scores"], [*Condition._fields, "seed"])):
            self._seeds[Condition(*condition)].add(seed)

        self.models: dict[System, dict[str, Any]] = {}  # the description of each one's first model
        for about in self.about.values():
            for model in about["models"].values():
                self.models.setdefault(System(model["system"], model["features"]), model)
        found = dict.fromkeys(System(each.system, each.features) for each in self.conditions)
        systems = sorted(found, key=lambda s: (s.name != self.baseline, s not in self.models))
        self.masked_systems = sorted(filter(self.mask_of, systems), key=self.mask_of)
        apart = masked_apart(self.models.values())
        self.systems = [each for each in systems if each not in apart]
        self.all_systems = [*dict.fromkeys([*self.systems, *systems])]
        self.image_systems = [system for system in self.systems if system.sees_images]
        self.feature_sets = list(dict.fromkeys(s.features for s in systems if s.sees_images))
        trained = {c.policy for c in self.conditions if System(c.system, c.features) in self.models}
        self.adaptive_policies = in_order(filter(is_adaptive, trained))
        # Adaptive policies have a section to themselves, unless there are no others.
        self.main_policies = in_order(trained - {*self.adaptive_policies} or trained)
        fixed = {each.policy for each in self.conditions if not is_adaptive(each.policy)}
        self.policies = in_order({*fixed, *self.main_policies})

    def mask_of(self, system: System) -> str:
        return str(self.models.get(system, {}).get("training", {}).get("mask") or "")

    def mean(self, condition: Condition, metric: str) -> Mean | None:
        return self._means.get((*condition, metric))

    def test(self, condition: Condition, metric: str, against: str) -> Comparison | None:
        return self._tests.get((*condition, metric, against))

    def first_seed(self, condition: Condition) -> int:
        """An outside system has seeds of its own."""
        first, scored = self.params.seeds[0], self._seeds[condition]
        return first if first in scored else min(scored, default=first)

    def named(self, *names: str) -> list[System]:
        """The systems with these names, in this order, with every feature set."""
        return [each for name in dict.fromkeys(names) for each in self.systems if each.name == name]

    def splits(self, lang: str) -> list[str]:
        """The test sets, then val."""
        scored = self.about[lang]["sentences"]
        listed = (split for split in self.params.corpus.splits if split in scored)
        return sorted(listed, key=lambda split: split == VAL)

    def test_splits(self, lang: str) -> list[str]:
        return [split for split in self.splits(lang) if split != VAL] or [VAL]

    def main_split(self, lang: str) -> str:
        """The first test set on which every kind of system was scored."""
        seen = {c.split for c in self.conditions if c.lang == lang and c.regions == DETECTED}
        splits = self.test_splits(lang)
        return next((split for split in splits if split in seen), splits[0])

    def quality_metrics(self, lang: str) -> list[str]:
        return [metric for metric in METRIC_NAMES if metric in self.about[lang]["signatures"]]

    def main_metric(self, lang: str) -> str:
        return ranking_metric(self.quality_metrics(lang))

    def headline_metrics(self, lang: str) -> list[str]:
        return list(dict.fromkeys(("bleu", self.main_metric(lang))))

    def lacks_paraphrases(self, lang: str) -> bool:
        return "paraphrases:no" in self.about[lang]["signatures"].get("meteor", "")

    def metric_name(self, metric: str, lang: str) -> str:
        bare = metric == "meteor" and self.lacks_paraphrases(lang)
        return METRIC_NAMES[metric] + (" (no paraphrases)" if bare else "")

    def beam(self, lang: str) -> int:
        """Under `full`."""
        return int(self.about[lang].get("beam", 1))

    def pair(self, lang: str) -> str:
        return f"{self.params.corpus.source}→{lang}"

    def label(self, system: System) -> str:
        if system not in self.models:
            return f"{system.name} (outside)"
        details = [system.features] if system.sees_images and len(self.feature_sets) > 1 else []
        details += [f"without {mask}"] if (mask := self.mask_of(system)) else []
        details += [f"with {text}" for text in _extra_text(self.models[system]["training"])]
        return f"{system.name} ({', '.join(details)})" if details else system.name
