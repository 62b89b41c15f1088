"""What the evaluations found, and the systems of one task: translating or describing."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from simmt.common.textfiles import read_lines, read_text
from simmt.features.settings import DESCRIPTIONS, reads_text
from simmt.model.policies import is_fixed
from simmt.pipeline.evaluation.about import AboutEvaluation, AboutModel, masked_apart
from simmt.pipeline.evaluation.tables import OF_START, TABLES, read_table
from simmt.pipeline.metrics import METRICS, Family, MetricInfo, names_of, ranking_metric
from simmt.pipeline.metrics.significance import SIGNIFICANCE
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import is_val
from simmt.pipeline.report.steps import Steps
from simmt.pipeline.report.table import UNCONSTRAINED, UNEQUAL
from simmt.pipeline.systems.outputs import DETECTED, Condition, SystemKey, output_folder

FULL = "full"
PLUGIN_DECIMALS = 3  # such metrics often run from 0 to 1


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
    """The files of every language's evaluation, joined and indexed."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        folders = {lang: plan.root / paths.evaluation(lang) for lang in plan.params.langs}
        self.about = {lang: AboutEvaluation.load(folder) for lang, folder in folders.items()}
        self.examples: dict[str, dict[str, list[dict[str, Any]]]] = {  # by language and split
            lang: json.loads(read_text(folder / "examples.json"))
            for lang, folder in folders.items()
        }
        self.tables = {
            name: pd.concat(read_table(folder / f"{name}.csv") for folder in folders.values())
            for name in TABLES
        }
        curves = self.tables["curves"]
        is_start = curves["system"].str.endswith(OF_START)
        self.start_curves, self.tables["curves"] = curves[is_start], curves[~is_start]
        key = [*Condition._fields, "metric"]
        means = rows_of(self.tables["means"], [*key, "mean", "deviation", "low", "high"])
        self.means = {row[:7]: Mean(*row[7:]) for row in means}
        tests = rows_of(self.tables["tests"], [*key, "against", "difference", "p"])
        self.tests = {row[:8]: Comparison(*row[8:]) for row in tests}
        self.conditions = dict.fromkeys(Condition(*row[:6]) for row in means)
        self.seeds: dict[Condition, set[int]] = defaultdict(set)
        for *condition, seed in set(rows_of(self.tables["scores"], [*Condition._fields, "seed"])):
            self.seeds[Condition(*condition)].add(seed)

        self.sizes = {  # of each whole split, of which only a part may be scored
            (lang, name): len(read_lines(split.text(lang)))
            for lang, about in self.about.items()
            for name, split in plan.all_splits.items()
            if name in about.sentences
        }

        abouts = self.about.values()
        self.models = [model for about in abouts for model in about.models.values()]
        self.others = [each for about in abouts for each in about.other_systems.values()]
        # In any language. A model of version 0.1.0 records only the names of its extra text.
        self.unconstrained = {each.key for each in self.others if each.is_unconstrained} | {
            model.key
            for model in self.models
            if model.training.get("unconstrained")
            or plan.params.corpus.extra.keys() & model.extra_text
        }


def in_order(policies: Iterable[str]) -> list[str]:
    """Each kind by its numbers, and whole sentences last."""

    def place(policy: str) -> tuple[bool, str, list[int]]:
        return policy == FULL, re.sub(r"\d", "", policy), [*map(int, re.findall(r"\d+", policy))]

    return sorted(policies, key=place)


class Results:
    """Of the translators, or with `describes` of the describers. Either may be absent."""

    def __init__(self, evaluated: Evaluated, describes: bool = False) -> None:
        self._evaluated, self.describes = evaluated, describes
        self.plan, self.params = evaluated.plan, evaluated.plan.params
        self.about, self.tables = evaluated.about, evaluated.tables
        self.examples, self.start_curves = evaluated.examples, evaluated.start_curves
        self.baseline = self.params.evaluate.baseline or ""
        self.synthetic = bool(self.params.demo.draw)
        self._splits = self.plan.descriptions if describes else self.plan.splits
        self.conditions = dict.fromkeys(c for c in evaluated.conditions if c.split in self._splits)
        scored = {each.lang for each in self.conditions}
        self.langs = [lang for lang in self.params.langs if lang in scored]

        self.models: dict[SystemKey, AboutModel] = {}  # each one's first seed
        for model in evaluated.models:
            if model.describes == describes:
                self.models.setdefault(model.key, model)
        self.steps = Steps(self.about, self.models, self.baseline)
        found = dict.fromkeys(each.system_key for each in self.conditions)
        self.others = {each.key: each for each in evaluated.others if each.key in found}
        self.unconstrained = evaluated.unconstrained
        self.yardsticks = [system for system, each in self.others.items() if not each.is_ranked]
        systems = sorted(found, key=lambda s: (s.name != self.baseline, s not in self.models))
        self.masked_systems = sorted(filter(self.mask_of, systems), key=self.mask_of)
        apart = {*masked_apart(self.models.values()), *self.yardsticks}
        self.systems = [each for each in systems if each not in apart]  # those that compete
        self.with_yardsticks = [*self.systems, *self.yardsticks]
        self.all_systems = [*dict.fromkeys([*self.with_yardsticks, *systems])]
        self.image_systems = [system for system in self.systems if system.sees_images]
        self.feature_sets = list(dict.fromkeys(s.features for s in systems if s.sees_images))

        used = {each.policy for each in self.conditions}
        trained = {c.policy for c in self.conditions if c.system_key in self.models}
        self.adaptive_policies = in_order(policy for policy in used if not is_fixed(policy))
        # The paper's tables and the charts keep to wait-k and full, unless there are no others.
        self.main_policies = in_order(trained - {*self.adaptive_policies} or trained or used)
        self.fixed_policies = in_order({*filter(is_fixed, used), *self.main_policies})
        self.policies = [*dict.fromkeys([*self.fixed_policies, *self.adaptive_policies])]

    @property
    def has_baseline(self) -> bool:
        return any(system.name == self.baseline for system in self.all_systems)

    def mask_of(self, system: SystemKey) -> str:
        return self.models[system].mask if system in self.models else ""

    def mean(self, condition: Condition, metric: str) -> Mean | None:
        return self._evaluated.means.get((*condition, metric))

    def test(self, condition: Condition, metric: str, against: str) -> Comparison | None:
        return self._evaluated.tests.get((*condition, metric, against))

    def seeds_of(self, condition: Condition) -> set[int]:
        return self._evaluated.seeds[condition]

    def output_folder(self, condition: Condition) -> Path:
        """The first seed's. An external system has seeds of its own."""
        first, scored = self.params.seeds[0], self.seeds_of(condition)
        seed = first if first in scored else min(scored, default=first)
        model = condition.system_key.model_name(seed)
        place = self.plan.root / paths.evaluation(condition.lang) / model
        return output_folder(place, condition.split, condition.policy, condition.regions)

    def named(self, *names: str) -> list[SystemKey]:
        """The systems with these names, in this order, with every feature set."""
        return [each for name in dict.fromkeys(names) for each in self.systems if each.name == name]

    def splits(self, lang: str) -> list[str]:
        """The test sets, then val."""
        scored = self.about[lang].sentences
        return sorted((split for split in self._splits if split in scored), key=is_val)

    def counted(self, lang: str, split: str) -> str:
        """The size of the whole split, such as "1,000 sentences"."""
        things = "pictures" if split in self.plan.descriptions else "sentences"
        return f"{self._evaluated.sizes[lang, split]:,} {things}"

    def part_scored(self, lang: str, split: str) -> str:
        """Such as "243 of 1,000 sentences". It is empty if the whole split was scored."""
        scored = self.about[lang].sentences[split]
        is_part = scored < self._evaluated.sizes[lang, split]
        return f"{scored:,} of {self.counted(lang, split)}" if is_part else ""

    def start_of(self, system: SystemKey) -> str:
        """The entry of `pretrained` that it was trained further from, if any."""
        starts = (each.start for each in self.plan.systems if each.name == system.name)
        return next(
            (start.name for start in starts if start and start.home == paths.PRETRAINED), ""
        )

    def test_splits(self, lang: str) -> list[str]:
        return [split for split in self.splits(lang) if not is_val(split)] or self.splits(lang)

    def main_split(self, lang: str) -> str:
        """The first test set on which every kind of system was scored."""
        seen = {c.split for c in self.conditions if c.lang == lang and c.regions == DETECTED}
        splits = self.test_splits(lang)
        return next((split for split in splits if split in seen), splits[0])

    def quality_metrics(self, lang: str) -> list[str]:
        families = [Family.QUALITY, Family.CASED, *[Family.CONSENSUS] * self.describes]
        return [metric for metric in names_of(*families) if metric in self.about[lang].signatures]

    def ranking_metrics(self, lang: str) -> list[str]:
        """Those of WMT17's tables, and CIDEr-D."""
        return [m for m in self.quality_metrics(lang) if m in ("bleu", "meteor", "ter", "cider")]

    def main_metric(self, lang: str) -> str:
        return ranking_metric(self.quality_metrics(lang))

    def headline_metrics(self, lang: str) -> list[str]:
        return list(dict.fromkeys(["bleu", self.main_metric(lang), *["cider"] * self.describes]))

    def lacks_paraphrases(self, lang: str) -> bool:
        return "paraphrases:no" in self.about[lang].signatures.get("meteor", "")

    def info(self, metric: str, lang: str) -> MetricInfo:
        is_lower = self.about[lang].plugin_metrics.get(metric, False)
        return METRICS.get(metric, MetricInfo(metric, Family.PLUGIN, is_lower, PLUGIN_DECIMALS))

    def heading(self, metric: str, lang: str) -> str:
        bare = metric == "meteor" and self.lacks_paraphrases(lang)
        return self.info(metric, lang).heading + (" (no paraphrases)" if bare else "")

    def pair(self, lang: str) -> str:
        return f"{'picture' if self.describes else self.params.corpus.source}→{lang}"

    def marked_name(self, system: SystemKey) -> str:
        marks = UNCONSTRAINED * (system in self.unconstrained)
        return system.name + marks + UNEQUAL * (system in self.steps.unequal)

    def label(self, system: SystemKey) -> str:
        name = self.marked_name(system)
        if system not in self.models and system not in self.others:
            return f"{name} (outside)"
        details = [system.features] if system.sees_images and len(self.feature_sets) > 1 else []
        if system in self.models and reads_text(self.models[system].provenance):
            details = [*(each for each in details if each != DESCRIPTIONS), "machine's description"]
        details += [f"without {mask}"] if (mask := self.mask_of(system)) else []
        return f"{name} ({', '.join(details)})" if details else name
