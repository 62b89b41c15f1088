"""Scores of outputs, and the tables that summarise and compare them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

import numpy as np
import pandas as pd

from simmt.common.console import progress
from simmt.pipeline.metrics import METRICS, ranking_metric
from simmt.pipeline.metrics.latency import corpus_latency, latency_statistics
from simmt.pipeline.metrics.means import MeanOf, prefix_matches, tallied
from simmt.pipeline.metrics.metric import Floats, Metric, blanks_last, present, rejoin_hyphens
from simmt.pipeline.metrics.significance import Formula, bootstrap_interval, randomisation_test
from simmt.pipeline.plan.data import NONE, is_val
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.systems.outputs import DETECTED, SHUFFLED, Condition, Output, SystemKey

Result = TypeVar("Result")

KEYS = ["system", "features", "lang", "seed", "split", "policy", "regions"]
CONDITION = list(Condition._fields)
PREFIX_LENGTHS = (1, 2, 3)


@dataclass(frozen=True)
class Reference:
    """A split as it is scored."""

    texts: list[list[str]]  # the lines of each reference
    source_lengths: list[int]
    has_unknown: list[bool]  # whether the source has a word that training did not teach
    raw: list[str] | None = None  # the first reference, as it was written
    metrics: Sequence[Metric] = ()  # which only this split has

    def __post_init__(self) -> None:
        object.__setattr__(self, "texts", blanks_last(self.texts))


def _words_in(line: str) -> int:
    """As BLEU counts them."""
    return len(rejoin_hyphens(line).split())


def _where_scorable(lines: list[str], used: list[str], first: list[str]) -> list[str]:
    """A sentence whose references are all outside the `used` ones is blanked, so adds nothing."""
    rows = zip(lines, used, first, strict=True)
    return ["" if other.strip() and not own.strip() else line for line, own, other in rows]


def _prefix_statistics(lines: list[str], references: list[list[str]], words: int) -> Floats:
    """`references` has those of each sentence, and none for one that is left out."""
    matches = (
        (row, 100 * any(prefix_matches([line] * len(own), own, words)))
        for row, (line, own) in enumerate(zip(lines, references, strict=True))
        if own
    )
    return tallied(len(lines), matches)


def _total(metric: Formula, statistics: Floats) -> float:
    return float(metric.from_totals(statistics.sum(axis=0)))


def _once(resample: Callable[..., Result]) -> Callable[..., Result]:
    """Many statistics recur: grounding, for one, is the same under every policy."""
    results: dict[tuple[Formula, str], Result] = {}

    def remembering(metric: Formula, *sides: Floats) -> Result:
        key = metric, content_key([side.shape for side in sides], *(s.tobytes() for s in sides))
        if key not in results:
            results[key] = resample(metric, *sides)
        return results[key]

    return remembering


class Scoreboard:
    def __init__(
        self,
        metrics: list[Metric],
        references: Mapping[str, Reference],
        cased: Sequence[Metric] = (),
    ) -> None:
        """The `cased` metrics score detokenised text, where there is some and a raw reference."""
        self.metrics, self.cased = metrics, cased
        self.references = references
        self._scores: list[dict[str, object]] = []
        self._subsets: list[dict[str, object]] = []
        self._statistics: dict[tuple[Condition, Formula], list[Floats]] = defaultdict(list)
        self._features: dict[str, set[str]] = defaultdict(set)  # of each system

    def add(self, output: Output, others: Mapping[str, Floats] = {}) -> None:
        """Score an output. `others` holds the statistics of other means, by their names."""
        reference = self.references[output.condition.split]
        key = {**output.condition._asdict(), "seed": output.seed}
        self._features[output.condition.system].add(output.condition.features)
        unknown, first = np.array(reference.has_unknown), reference.texts[0]
        texts = reference.texts[output.is_first_reference :]
        lines = _where_scorable(output.lines, texts[0], first)
        values = {}

        def keep(metric: Formula, statistics: Floats) -> None:
            self._statistics[output.condition, metric].append(statistics)
            values[metric.name] = _total(metric, statistics)

        for metric in (*self.metrics, *reference.metrics):
            keep(metric, statistics := metric.statistics(lines, *texts))
            for subset, rows in (("with-unknown", unknown), ("without-unknown", ~unknown)):
                if rows.any():
                    part = {"subset": subset, "sentences": int(rows.sum()), "metric": metric.name}
                    self._subsets.append(key | part | {"value": _total(metric, statistics[rows])})
        if output.detokenised is not None and reference.raw is not None:
            detokenised = _where_scorable(output.detokenised, reference.raw, first)
            for metric in self.cased:
                keep(metric, metric.statistics(detokenised, reference.raw))
        by_sentence = [
            present(own) if own[0].strip() or not other.strip() else []
            for other, *own in zip(first, *texts, strict=True)
        ]
        if reference_words := sum(fmean(map(_words_in, own)) for own in by_sentence if own):
            values["length_ratio"] = sum(map(_words_in, lines)) / reference_words
        means = {f"prefix{n}": _prefix_statistics(lines, by_sentence, n) for n in PREFIX_LENGTHS}
        lengths = reference.source_lengths, [len(line.split()) for line in texts[0]]
        if output.delays is not None:
            means |= latency_statistics(output.delays, *lengths)
        for name, statistics in (means | dict(others)).items():
            if statistics[:, 1].any():
                keep(MeanOf(name), statistics)
        if output.delays is not None:
            values |= corpus_latency(output.delays, *lengths)
        self._scores += [{**key, "metric": name, "value": value} for name, value in values.items()]

    def signatures(self, split: str | None = None) -> dict[str, str]:
        """Of the metrics that scored `split`. Without one, each metric's is of its first split."""
        used = {(condition.split, metric) for condition, metric in self._statistics}
        found: dict[str, str] = {}
        for name in [split] if split else self.references:
            reference = self.references[name]
            for metric in (*self.metrics, *self.cased, *reference.metrics):
                if metric in self.metrics or (name, metric) in used:
                    texts = reference.texts[: 1 if metric in self.cased else None]
                    found.setdefault(metric.name, metric.signature_with(*texts))
        return found

    def scores(self) -> pd.DataFrame:
        return pd.DataFrame(self._scores, columns=[*KEYS, "metric", "value"])

    def subsets(self) -> pd.DataFrame:
        columns = [*KEYS, "subset", "sentences", "metric", "value"]
        return pd.DataFrame(self._subsets, columns=columns)

    def means(self) -> pd.DataFrame:
        """Over seeds. All but AL, LAAL, AP, DAL and length also get a 95 % bootstrap interval."""
        keys = [*CONDITION, "metric"]
        by_seed = self.scores().groupby(keys, sort=False)["value"]
        means = by_seed.agg(seeds="count", mean="mean", deviation="std").reset_index()
        interval = _once(bootstrap_interval)
        intervals = [
            (*condition, metric.name, *interval(metric, self._stacked(condition, metric)))
            for condition, metric in progress([*self._statistics], "intervals", unit="score")
        ]
        return means.merge(pd.DataFrame(intervals, columns=[*keys, "low", "high"]), "left", keys)

    def tests(
        self,
        baseline: str,
        controls: Mapping[SystemKey, Mapping[str, SystemKey]] = {},
        unranked: Collection[SystemKey] = (),
        others: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Each system against the baseline, `controls`, shuffled images, the best and `others`."""
        rows, best, test = [], self._best(unranked), _once(randomisation_test)
        for condition, metric in progress([*self._statistics], "significance tests", unit="score"):
            # val chose the checkpoints, so a test on it would prove nothing.
            if is_val(condition.split) or condition.regions == SHUFFLED:
                continue
            if metric.name in METRICS and not METRICS[metric.name].is_tested:
                continue
            own = controls.get(condition.system_key, {})
            opponents = dict(self._opponents(condition, metric, baseline, own))
            named = {name: self._rival(condition, metric, name) for name in others}
            opponents |= {f"system {name}": rival for name, rival in named.items() if rival}
            opponents |= {"best": top} if (top := best.get((condition, metric))) else {}
            for against, other in opponents.items():
                sides = [self._stacked(each, metric) for each in (condition, other)]
                ours, theirs = (metric.from_totals(side.sum(axis=1)).mean() for side in sides)
                rows.append((*condition, metric.name, against, ours - theirs, test(metric, *sides)))
        return pd.DataFrame(rows, columns=[*CONDITION, "metric", "against", "difference", "p"])

    def statistics(self, condition: Condition, metric: Formula) -> list[Floats]:
        """Those of each seed that was scored."""
        return self._statistics.get((condition, metric), [])

    def _best(self, unranked: Collection[SystemKey]) -> dict[tuple[Condition, Formula], Condition]:
        """For each headline condition, the best on its split and policy, by Meteor or else BLEU."""
        by_name = {each.name: each for each in self.metrics}
        if (metric := by_name.get(ranking_metric(by_name))) is None:
            return {}
        contests: dict[tuple[str, str], dict[Condition, float]] = defaultdict(dict)
        for condition, other in self._statistics:
            is_ranked = condition.system_key not in unranked
            if other is metric and is_ranked and condition.regions in (NONE, DETECTED):
                score = metric.from_totals(self._stacked(condition, metric).sum(axis=1)).mean()
                contests[condition.split, condition.policy][condition] = float(score)
        return {
            (condition, metric): max(scores, key=scores.__getitem__)
            for scores in contests.values()
            for condition in scores
        }

    def _opponents(
        self,
        condition: Condition,
        metric: Formula,
        baseline: str,
        controls: Mapping[str, SystemKey],
    ) -> Iterator[tuple[str, Condition]]:
        if rival := self._rival(condition, metric, baseline):
            yield "baseline", rival
        for against, control in controls.items():
            other = control.at(condition.lang, condition.split, condition.policy)
            if condition.regions == DETECTED and (other, metric) in self._statistics:
                yield against, other
        shuffled = condition._replace(regions=SHUFFLED)
        if condition.regions == DETECTED and (shuffled, metric) in self._statistics:
            yield SHUFFLED, shuffled

    def _rival(self, condition: Condition, metric: Formula, system: str) -> Condition | None:
        """That system on text alone, or on the same features, or on the only ones that it has."""
        sets = self._features[system]
        for features in (NONE, condition.features, *(sets if len(sets) == 1 else ())):
            other = SystemKey(system, features).at(
                condition.lang, condition.split, condition.policy
            )
            if condition.system != system and (other, metric) in self._statistics:
                return other
        return None

    def _stacked(self, condition: Condition, metric: Formula) -> Floats:
        return np.stack(self._statistics[condition, metric])
