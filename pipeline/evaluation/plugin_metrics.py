"""Metrics that are not simmt's: the user's plugins, and scores that were made elsewhere."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.textfiles import read_text, write_lines
from simmt.pipeline.corpus.image_files import CLUTTER
from simmt.pipeline.corpus.selection import selected_raw, selected_references, selected_text
from simmt.pipeline.corpus.tokens import readable
from simmt.pipeline.metrics import METRIC_NAMES
from simmt.pipeline.metrics.means import Sentence, SentenceMetric, tallied
from simmt.pipeline.metrics.metric import Floats, blanks_last
from simmt.pipeline.plan import Plan, Split, paths
from simmt.pipeline.plan.parsing import plugin_object
from simmt.pipeline.systems.outputs import Output

FILE_NAME = re.compile(r"([a-z0-9][a-z0-9_-]*)(?:\..*)?\.(jsonl?)(?:\.gz)?")
ROUNDING = 0.02  # a network's score of one sentence differs a little from batch to batch
REMEDY = "Give what `comet-score --to_json` writes, or objects with src, mt, ref and score."
PLAIN_FOLDER = "comet"  # in a language's evaluation


class PluginMetrics:
    """It scores outputs, and writes each as plain text, in the files that `comet-score` takes."""

    def __init__(self, plan: Plan, lang: str, folder: Path) -> None:
        self.lang, self.folder = lang, folder / PLAIN_FOLDER
        self._lower_is_better = plan.params.evaluate.lower_is_better
        self._plugins, self._external = plugin_metrics(plan), external_scores(plan.root)
        if both := sorted(self._plugins.keys() & self._external.keys()):
            raise InputError(
                f"{both[0]} is in both evaluate.own_metrics and {paths.OUTSIDE_SCORES}. Rename one."
            )
        _check_directions(self._lower_is_better, {*self._plugins, *self._external})
        self._texts: dict[Split, tuple[list[str], list[str]]] = {}
        self._known: dict[str, dict[Sentence, float]] = {name: {} for name in self._plugins}
        self._outputs, self._covered = 0, Counter[str]()

    def statistics(self, model: str, split: Split, output: Output) -> dict[str, Floats]:
        sentences = self._sentences(split, output)
        name = f"{model}.{output.condition.policy}.{output.condition.regions}.txt"
        write_lines(self.folder / split.name / "mt" / name, (s.translation for s in sentences))
        scores = {metric: self._by_plugin(metric, sentences) for metric in self._plugins}
        for metric, external in self._external.items():
            found = [score for score in map(external.get, sentences) if score is not None]
            if len(found) == len(sentences):  # a mean over a part would compare with nothing
                scores[metric] = found
        self._outputs += 1
        self._covered.update(scores.keys())
        return {metric: tallied(len(each), enumerate(each)) for metric, each in scores.items()}

    def summary(self, measures: Collection[str]) -> dict[str, bool]:
        """Whether lower is better, for each metric that scored. `measures` are the fusions'."""
        if both := sorted(self._covered.keys() & set(measures)):
            raise InputError(f"{both[0]} names both a fusion's measure and a metric. Rename one.")
        for metric in self._external:
            if lacking := self._outputs - self._covered[metric]:
                notice(
                    f"{metric} is left out for {lacking:,} of {self._outputs:,} outputs in "
                    f"{self.lang}, which have sentences that {paths.OUTSIDE_SCORES} does not "
                    f"score. Their text is in {paths.evaluation(self.lang) / PLAIN_FOLDER}."
                )
        return {metric: metric in self._lower_is_better for metric in sorted(self._covered)}

    def _sentences(self, split: Split, output: Output) -> list[Sentence]:
        if split not in self._texts:
            references = _plain(self.lang, split)
            sources = _plain(split.source_lang, split) if split.source_lang else []
            self._texts[split] = sources or [""] * len(references), references
            for name, lines in zip(("src.txt", "ref.txt"), self._texts[split], strict=True):
                write_lines(self.folder / split.name / name, lines)
        sources, references = self._texts[split]
        lines = output.detokenised or [readable(line.split(), self.lang) for line in output.lines]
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


def _check_directions(lower_is_better: Collection[str], known: set[str]) -> None:
    """An unknown name may stand for any metric that is not listed, which would rank backwards."""
    unlisted = sorted(known.difference(lower_is_better))
    for name in sorted({*lower_is_better} - known):
        unknown = f"evaluate.lower_is_better names {name}, which is none of your metrics."
        if unlisted:
            raise InputError(
                f"{unknown} If you meant {' or '.join(unlisted)}, write that. Otherwise remove "
                f"{name} until its scores are in {paths.OUTSIDE_SCORES}."
            )
        notice(unknown)  # its outside scores may be still to come


def _plain(lang: str, split: Split) -> list[str]:
    """As it was written, or else lower-cased, where the workspace has only tokens."""
    is_source = lang == split.source_lang
    tokens = selected_text(lang, split) if is_source else _first_references(lang, split)
    raw = selected_raw(lang, split) or [""] * len(tokens)
    lines = (line.strip() or readable(each, lang) for line, each in zip(raw, tokens, strict=True))
    return [" ".join(line.split()) for line in lines]


def _first_references(lang: str, split: Split) -> list[list[str]]:
    return [line.split() for line in blanks_last(selected_references(lang, split))[0]]


def plain_sentence(*texts: str) -> Sentence:
    """With single spaces, since other tools strip their lines."""
    return Sentence(*(" ".join(text.split()) for text in texts))


def plugin_metrics(plan: Plan) -> dict[str, SentenceMetric]:
    entries = plan.params.evaluate.own_metrics
    return {
        name: plugin_object(entry, SentenceMetric, f"evaluate.own_metrics.{name}", plan.root)
        for name, entry in entries.items()
    }


class ScoredSentence(BaseModel, allow_inf_nan=False):
    src: str
    mt: str
    ref: str | None = None  # None for a metric that needs no reference
    score: float = Field(validation_alias=AliasChoices("COMET", "score"), strict=True)


class ExternalScores:
    """One metric's `data/resources/scores/METRIC[.ANYTHING].json`, as COMET writes them.

    A score is found by the text that it is of, so it can never be given to a later translation.
    """

    def __init__(self) -> None:
        self._scores: dict[Sentence, float] = {}

    def get(self, sentence: Sentence) -> float | None:
        return self._scores.get(sentence, self._scores.get(sentence._replace(reference="")))

    def read(self, path: Path, by_lines: bool) -> None:
        for where, value in _values(path, by_lines):
            try:
                entry = ScoredSentence.model_validate(value)
            except ValidationError as error:
                key = ".".join(map(str, (problem := error.errors()[0])["loc"]))
                reason = f"{key}: {problem['msg']}" if key else "It is no object"
                raise InputError(f"{path}, {where}: {reason}. {REMEDY}") from None
            sentence = plain_sentence(entry.src, entry.mt, entry.ref or "")
            first = self._scores.setdefault(sentence, entry.score)
            if not math.isclose(first, entry.score, rel_tol=ROUNDING, abs_tol=ROUNDING):
                raise InputError(
                    f"{path}, {where} scores {entry.score:g}, but the same sentence scored "
                    f"{first:g} before. Begin the files of another metric with another name."
                )


def external_scores(workspace: Path) -> dict[str, ExternalScores]:
    metrics: dict[str, ExternalScores] = {}
    for path in sorted((folder := workspace / paths.OUTSIDE_SCORES).rglob("[!.]*")):
        if path.is_dir() or CLUTTER.fullmatch(path.name):
            continue
        if not (name := FILE_NAME.fullmatch(path.name.lower())):
            raise InputError(
                f"Cannot tell which metric {path} holds. Name it {folder}/METRIC.json or "
                f"METRIC.ANYTHING.json, or .jsonl for an object a line. {REMEDY}"
            )
        if name[1] in METRIC_NAMES:
            raise InputError(f"{path} has the name of one of simmt's own scores. Rename it.")
        metrics.setdefault(name[1], ExternalScores()).read(path, by_lines=name[2] == "jsonl")
    return metrics


def _values(path: Path, by_lines: bool) -> Iterator[tuple[str, object]]:
    """Each entry, after the words that say where it is."""
    text = read_text(path)
    if by_lines:
        lines = ((n, line) for n, line in enumerate(text.split("\n"), start=1) if line.strip())
        yield from ((f"line {n}", _parsed(line, path, n)) for n, line in lines)
        return
    whole = _parsed(text, path, 1)
    # COMET gives a list for each file that it scored.
    for name, entries in whole.items() if isinstance(whole, dict) else [("the list", whole)]:
        if not isinstance(entries, list):
            raise InputError(f"{path} has no list of sentences under {name}. {REMEDY}")
        yield from ((f"entry {n} of {name}", each) for n, each in enumerate(entries, start=1))


def _parsed(text: str, path: Path, first_line: int) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{path}, line {line} is not valid JSON. Mend it, or end the name in .jsonl if each "
            "line is one object, and in .json if not."
        ) from None
