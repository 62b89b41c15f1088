"""Evaluating every listed model of one language."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from simmt.common.atomic import write_json, write_text
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.common import paths
from simmt.pipeline.common.console import notice, progress
from simmt.pipeline.corpus.masks import selected_masks
from simmt.pipeline.corpus.params import TRAIN
from simmt.pipeline.corpus.selection import selected_text
from simmt.pipeline.corpus.sentence_regions import selected_alignments
from simmt.pipeline.evaluation.controls import controls_of, masked_apart
from simmt.pipeline.evaluation.examples import Examples
from simmt.pipeline.evaluation.grounding import Grounding
from simmt.pipeline.evaluation.masked_words import Lexicon, MaskedWords, Text
from simmt.pipeline.evaluation.outputs import output_folder, write_output
from simmt.pipeline.evaluation.outside import outside_outputs
from simmt.pipeline.evaluation.params import EvaluateParams, ListedModel
from simmt.pipeline.evaluation.resources import LabelComparison, open_metrics, paraphrase_table
from simmt.pipeline.evaluation.scoreboard import Reference, Scoreboard
from simmt.pipeline.evaluation.tables import write_table
from simmt.pipeline.evaluation.translating import ModelUnderTest, SplitInput, split_inputs

YARDSTICK_COLUMNS = ["features", "lang", "split", "regions", "choice", "metric", "value"]


@dataclass(frozen=True)
class Task:
    given: SplitInput
    grounding: Grounding | None


def _known_words(lang: str) -> set[str]:
    """Subwords can spell a word that training never saw, but it is still unknown."""
    vocabulary = Vocabulary.load(paths.vocabulary(lang))
    seen = {word for sentence in selected_text(lang, TRAIN) for word in sentence}
    return {word for word in seen if word in vocabulary}


class LanguageEvaluation:
    def __init__(self, params: EvaluateParams, lang: str, folder: Path) -> None:
        self.params, self.lang, self.folder = params, lang, folder
        self.splits = params.splits_in(lang)
        self.alignments = {s: selected_alignments(s) if params.align else None for s in self.splits}
        self.examples = {split: Examples(split, self.alignments[split]) for split in self.splits}
        self.described: dict[str, object] = {}
        self.hidden: dict[tuple[str, str], MaskedWords] = {}
        self.measures: set[str] = set()
        self.curves: list[pd.DataFrame] = []
        self.compare_labels = LabelComparison()
        self.tasks = {features: self._tasks(features) for features in (None, *params.features)}
        known = _known_words(params.corpus.source)
        self.references = {split: self._reference(split, known) for split in self.splits}
        self.board = Scoreboard(open_metrics(lang, paraphrase_table(lang)), self.references)

    def run(self) -> None:
        models = self.params.models()
        for output in outside_outputs(self.lang, self.splits, {each.system for each in models}):
            self.board.add(output)
        for listed in progress(models, f"evaluating {self.lang}", unit="model"):
            self._evaluate(listed)
        if (baseline := self.params.evaluate.baseline) not in set(self.board.scores()["system"]):
            notice(f"evaluate.baseline is {baseline}, which is no system here, so no test uses it.")
        self._write_summaries()

    def _reference(self, split: str, known: set[str]) -> Reference:
        sources = selected_text(self.params.corpus.source, split)
        return Reference(
            [" ".join(words) for words in selected_text(self.lang, split)],
            [len(words) for words in sources],
            [any(word not in known for word in words) for words in sources],
        )

    def _tasks(self, features: str | None) -> list[Task]:
        tasks = []
        for split in self.splits:
            alignments = self.alignments[split]
            for given in split_inputs(self.params.corpus.source, split, features, bool(alignments)):
                grounding = None
                if (regions := given.regions) and alignments:
                    found = (regions.regions(row) for row in range(len(regions)))
                    labels = regions.store.object_labels if given.kind == "detected" else []
                    if given.kind == "detected" and not labels:
                        self.compare_labels.lack_labels()
                    grounding = Grounding(alignments, found, labels, self.compare_labels)
                if features and regions and given.kind == "detected":
                    self.examples[split].add_regions(features, regions)
                tasks.append(Task(given, grounding))
        return tasks

    def _evaluate(self, listed: ListedModel) -> None:
        model = ModelUnderTest(listed, self.lang, self.params.evaluate)
        self.described[listed.name] = model.description()
        self.curves.append(model.curve())
        for task in self.tasks[listed.features]:
            if (given := model.as_it_reads(task.given)) is None:
                continue
            further = model.measures(given)
            self.measures |= further.keys()
            if model.attends:
                attention = model.attention(given)
                further |= task.grounding.statistics(attention) if task.grounding else {}
                if listed.seed == self.params.seeds[0] and given.kind != "shuffled":
                    self.examples[given.split].add_attention(listed.name, given.kind, attention)
            for policy in model.policies:
                output = model.translate(given, policy)
                if model.mask:
                    hidden = self._masked_words(model.mask, given.split)
                    further["masked_words"] = hidden.statistics(output.lines)
                if given.split in self.params.probes.contrastive:
                    further |= model.contrast(given, policy)
                self.board.add(output, further)
                place = output_folder(self.folder / listed.name, given.split, policy, given.kind)
                write_output(place, output, given.sources, self.references[given.split].lines)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(*self._parallel_text(TRAIN))

    def _masked_words(self, mask: str, split: str) -> MaskedWords:
        if (mask, split) not in self.hidden:
            text, masks = self._parallel_text(split), selected_masks(mask, split)
            self.hidden[mask, split] = MaskedWords(self._lexicon, *text, masks)
        return self.hidden[mask, split]

    def _parallel_text(self, split: str) -> tuple[Text, Text]:
        return selected_text(self.params.corpus.source, split), selected_text(self.lang, split)

    def _write_summaries(self) -> None:
        yardsticks = [
            (features, self.lang, task.given.split, task.given.kind, choice, metric, value)
            for features, tasks in self.tasks.items()
            for task in tasks
            if task.grounding and task.given.kind != "shuffled"
            for choice, values in task.grounding.yardsticks().items()
            for metric, value in values.items()
        ]
        tables = {
            "scores": self.board.scores(),
            "means": self.board.means(),
            "tests": self.board.tests(
                self.params.evaluate.baseline,
                controls_of(self.described),
                masked_apart(self.described.values()),
            ),
            "subsets": self.board.subsets(),
            "curves": pd.concat(self.curves),
            "yardsticks": pd.DataFrame(yardsticks, columns=YARDSTICK_COLUMNS),
        }
        for name, table in tables.items():
            write_table(self.folder / f"{name}.csv", table)

        lacking = dict(self.compare_labels.lacking)
        about = {
            "signatures": {metric.name: metric.signature for metric in self.board.metrics},
            "sentences": {split: len(each.lines) for split, each in self.references.items()},
            "lacking": lacking,
            "beam": self.params.evaluate.beam,
            "measures": sorted(self.measures),
            "models": self.described,
        }
        write_json(self.folder / "about.json", about)
        examples = {split: list(each.entries.values()) for split, each in self.examples.items()}
        write_text(self.folder / "examples.json", json.dumps(examples) + "\n")
        for metric, remedy in lacking.items():
            notice(f"{metric} is left out. {remedy}")
