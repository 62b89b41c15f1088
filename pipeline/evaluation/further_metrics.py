"""Metrics that are not simmt's: the user's plugins, and scores that were made elsewhere."""

import math
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.textfiles import write_lines
from simmt.pipeline.corpus.moses import readable
from simmt.pipeline.corpus.selection import selected_raw, selected_text
from simmt.pipeline.evaluation.outputs import Output
from simmt.pipeline.evaluation.outside_scores import outside_scores, plain_sentence
from simmt.pipeline.metrics import METRIC_NAMES
from simmt.pipeline.metrics.means import tallied
from simmt.pipeline.metrics.quality.metric import Floats
from simmt.pipeline.metrics.sentence_metric import Sentence, SentenceMetric
from simmt.pipeline.plan import Plan, Split, paths
from simmt.pipeline.plan.parsing import PARAMS_FILE, plugin_object

PLAIN_FOLDER = "comet"  # in a language's evaluation


def plugin_metrics(plan: Plan) -> dict[str, SentenceMetric]:
    entries = plan.params.evaluate.own_metrics
    if taken := [name for name in entries if name in METRIC_NAMES]:
        raise InputError(
            f"{PARAMS_FILE}: evaluate.own_metrics.{taken[0]} has the name of one of simmt's own "
            "scores. Rename it."
        )
    return {
        name: plugin_object(entry, SentenceMetric, f"evaluate.own_metrics.{name}", plan.root)
        for name, entry in entries.items()
    }


class FurtherMetrics:
    """It also writes each output as plain text, in the files that `comet-score` takes."""

    def __init__(self, plan: Plan, lang: str, folder: Path) -> None:
        self.lang, self.folder = lang, folder / PLAIN_FOLDER
        self._lower_is_better = plan.params.evaluate.lower_is_better
        self._plugins, self._outside = plugin_metrics(plan), outside_scores(plan.root)
        if both := sorted(self._plugins.keys() & self._outside.keys()):
            raise InputError(
                f"{both[0]} is in both evaluate.own_metrics and {paths.OUTSIDE_SCORES}. Rename one."
            )
        self._texts: dict[Split, tuple[list[str], list[str]]] = {}
        self._known: dict[str, dict[Sentence, float]] = {name: {} for name in self._plugins}
        self._outputs, self._covered = 0, Counter[str]()

    def statistics(self, model: str, split: Split, output: Output) -> dict[str, Floats]:
        sentences = self._sentences(split, output)
        name = f"{model}.{output.condition.policy}.{output.condition.regions}.txt"
        write_lines(self.folder / split.name / "mt" / name, (s.translation for s in sentences))
        scores = {metric: self._by_plugin(metric, sentences) for metric in self._plugins}
        for metric, outside in self._outside.items():
            found = [score for score in map(outside.get, sentences) if score is not None]
            if len(found) == len(sentences):  # a mean over a part would compare with nothing
                scores[metric] = found
        self._outputs += 1
        self._covered.update(scores.keys())
        return {metric: tallied(len(each), enumerate(each)) for metric, each in scores.items()}

    def summary(self, measures: Collection[str]) -> dict[str, bool]:
        """Whether lower is better, for each metric that scored. `measures` are the fusions'."""
        if both := sorted(self._covered.keys() & set(measures)):
            raise InputError(f"{both[0]} names both a fusion's measure and a metric. Rename one.")
        for metric in self._outside:
            if lacking := self._outputs - self._covered[metric]:
                notice(
                    f"{metric} is left out for {lacking:,} of {self._outputs:,} outputs in "
                    f"{self.lang}, which have sentences that {paths.OUTSIDE_SCORES} does not "
                    f"score. Their text is in {paths.evaluation(self.lang) / PLAIN_FOLDER}."
                )
        for metric in sorted({*self._lower_is_better} - {*self._plugins, *self._outside}):
            notice(f"evaluate.lower_is_better names {metric}, which is none of your metrics.")
        return {metric: metric in self._lower_is_better for metric in sorted(self._covered)}

    def _sentences(self, split: Split, output: Output) -> list[Sentence]:
        if split not in self._texts:
            references = _plain(self.lang, split)
            sources = _plain(split.source_lang, split) if split.source_lang else []
            self._texts[split] = sources or [""] * len(references), references
            for name, lines in zip(("src.txt", "ref.txt"), self._texts[split], strict=True):
                write_lines(self.folder / split.name / name, lines)
        sources, references = self._texts[split]
        lines = output.proper or [readable(line.split(), self.lang) for line in output.lines]
        return [plain_sentence(*texts) for texts in zip(sources, lines, references, strict=True)]

    def _by_plugin(self, metric: str, sentences: list[Sentence]) -> list[float]:
        """Most outputs repeat sentences of others, and a plugin may be slow."""
        known = self._known[metric]
        if new := [each for each in dict.fromkeys(sentences) if each not in known]:
            returned = self._plugins[metric].score(new, self.lang)
            scores = [*returned] if hasattr(returned, "__iter__") else []
            is_numbers = all(hasattr(each, "__float__") and math.isfinite(each) for each in scores)
            if len(scores) != len(new) or not is_numbers:
                raise InputError(
                    f"The metric {metric} was given {len(new):,} sentences. Have its method "
                    "`score` return one finite number for each."
                )
            known.update(zip(new, map(float, scores), strict=True))
        return [known[each] for each in sentences]


def _plain(lang: str, split: Split) -> list[str]:
    """As it was written, or else lower-cased, where the workspace has only tokens."""
    lines = selected_raw(lang, split) or [readable(s, lang) for s in selected_text(lang, split)]
    return [" ".join(line.split()) for line in lines]
