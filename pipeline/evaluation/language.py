"""Evaluating every decoder of one language."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from simmt.common.atomic import write_json, write_text
from simmt.common.console import notice, progress
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.masks import masked_sources, selected_masks
from simmt.pipeline.corpus.selection import (
    selected_raw,
    selected_references,
    selected_sources,
    selected_text,
)
from simmt.pipeline.corpus.sentence_regions import selected_alignments
from simmt.pipeline.evaluation.controls import controls_of, masked_apart
from simmt.pipeline.evaluation.decoder import Decoder, SplitInput, split_inputs
from simmt.pipeline.evaluation.examples import Examples
from simmt.pipeline.evaluation.further_metrics import FurtherMetrics
from simmt.pipeline.evaluation.grounding import Grounding
from simmt.pipeline.evaluation.masked_words import Lexicon, MaskedWords, Text
from simmt.pipeline.evaluation.model_decoder import ModelDecoder
from simmt.pipeline.evaluation.outputs import output_folder, write_output
from simmt.pipeline.evaluation.outside import outside_decoders
from simmt.pipeline.evaluation.resources import LabelComparison, open_metrics, paraphrase_table
from simmt.pipeline.evaluation.scoreboard import Reference, Scoreboard
from simmt.pipeline.evaluation.tables import write_table
from simmt.pipeline.metrics.raw import CasedBleu, CasedChrf
from simmt.pipeline.plan import TRAIN, Plan, PlannedDecoder, PlannedFeatures, Split, paths
from simmt.pipeline.runtime.machine import Machine

YARDSTICK_COLUMNS = ["features", "lang", "split", "regions", "choice", "metric", "value"]


@dataclass(frozen=True)
class Task:
    given: SplitInput
    grounding: Grounding | None


def _readings(decoder: Decoder, given: SplitInput) -> list[SplitInput]:
    """The input under the decoder's mask. There is none for a split in which that hides nothing."""
    if not decoder.mask:
        return [given]
    sources = masked_sources(given.split, decoder.mask)
    return [] if sources == given.sources else [replace(given, sources=sources)]


def decode_ahead(plan: Plan, lang: str, planned: list[PlannedDecoder], machine: Machine) -> None:
    """Do the part of an evaluation that needs a network, into the work cache."""
    inputs: dict[str | None, list[SplitInput]] = {}
    for each in progress(planned, f"decoding {lang}", unit="model"):
        decoder = ModelDecoder(plan, each, machine)
        if decoder.features not in inputs:
            inputs[decoder.features] = _inputs(plan, lang, each.members[0].features)
        for given in (
            read for whole in inputs[decoder.features] for read in _readings(decoder, whole)
        ):
            decoder.measures(given)
            decoder.attention(given)
            for policy in decoder.policies(given.split):
                decoder.translate(given, policy)
                if given.split.name in plan.params.probes.contrastive:
                    decoder.contrast(given, policy)


def _inputs(plan: Plan, lang: str, features: PlannedFeatures | None) -> list[SplitInput]:
    splits, aligned = plan.scored_splits(lang), bool(plan.params.align)
    return [given for split in splits for given in split_inputs(split, features, aligned)]


class LanguageEvaluation:
    def __init__(self, plan: Plan, lang: str, folder: Path) -> None:
        self.plan, self.params, self.lang, self.folder = plan, plan.params, lang, folder
        splits = plan.scored_splits(lang)
        self.alignments = {s: selected_alignments(s) if plan.params.align else None for s in splits}
        self.examples = {split.name: Examples(split, self.alignments[split]) for split in splits}
        self.described: dict[str, object] = {}
        self.hidden: dict[tuple[str, Split], MaskedWords] = {}
        self.measures: set[str] = set()
        self.curves: list[pd.DataFrame] = []
        self.compare_labels = LabelComparison(plan.root)
        self.further_metrics = FurtherMetrics(plan, lang, folder)
        self.tasks = {
            name: self._tasks(plan.features.get(name or "")) for name in (None, *plan.features)
        }
        self.references = {split.name: self._reference(split) for split in splits}
        metrics = open_metrics(lang, paraphrase_table(plan.root, lang))
        self.board = Scoreboard(metrics, self.references, [CasedBleu(lang), CasedChrf()])

    def run(self, machine: Machine) -> None:
        for decoder in outside_decoders(self.plan, self.lang):
            self.evaluate(decoder)
        for planned in progress(self.plan.decoders(self.lang), f"evaluating {self.lang}", "model"):
            self.evaluate(ModelDecoder(self.plan, planned, machine))
        if (baseline := self.params.evaluate.baseline) not in set(self.board.scores()["system"]):
            notice(f"evaluate.baseline is {baseline}, which is no system here, so no test uses it.")
        self._write_summaries()

    def evaluate(self, decoder: Decoder) -> None:
        if description := decoder.description():
            self.described[decoder.name] = description
        if (curve := decoder.curve()) is not None:
            self.curves.append(curve)
        for task in self.tasks[decoder.features]:
            for given in _readings(decoder, task.given):
                self._score(decoder, given, task.grounding)

    def _score(self, decoder: Decoder, given: SplitInput, grounding: Grounding | None) -> None:
        split, further = given.split.name, decoder.measures(given)
        self.measures |= further.keys()
        if (attention := decoder.attention(given)) is not None:
            further |= grounding.statistics(attention) if grounding else {}
            if decoder.seed == self.params.seeds[0] and given.kind != "shuffled":
                self.examples[split].add_attention(decoder.name, given.kind, attention)
        label = f"{self.lang}/{decoder.name} on {split}, regions {given.kind}"
        for policy in progress([*decoder.policies(given.split)], label, unit="policy"):
            output = decoder.translate(given, policy)
            if self.references[split].raw is not None:
                output = replace(output, proper=decoder.proper(given, output))
            if decoder.mask:
                hidden = self._masked_words(decoder.mask, given.split)
                further["masked_words"] = hidden.statistics(output.lines)
            if split in self.params.probes.contrastive:
                further |= decoder.contrast(given, policy)
            by_others = self.further_metrics.statistics(decoder.name, given.split, output)
            self.board.add(output, further | by_others)
            if output.delays is not None:
                place = output_folder(self.folder / decoder.name, split, policy, given.kind)
                write_output(place, output, given.sources, self.references[split].texts[0])

    @cached_property
    def _known_words(self) -> set[str]:
        """Subwords can spell a word that training never saw, but it is still unknown."""
        vocabulary = Vocabulary.load(self.plan.root / paths.vocabulary(self.params.corpus.source))
        seen = {word for sentence in selected_sources(self.plan.splits[TRAIN]) for word in sentence}
        return {word for word in seen if word in vocabulary}

    def _reference(self, split: Split) -> Reference:
        sources = selected_sources(split)
        return Reference(
            selected_references(self.lang, split),
            [len(words) for words in sources],
            [any(word not in self._known_words for word in words) for words in sources],
            selected_raw(self.lang, split),
        )

    def _tasks(self, features: PlannedFeatures | None) -> list[Task]:
        tasks = []
        for given in _inputs(self.plan, self.lang, features):
            grounding, regions = None, given.regions
            if regions and (alignments := self.alignments[given.split]):
                found = (regions.regions(row) for row in range(len(regions)))
                labels = regions.store.object_labels if given.kind == "detected" else []
                if given.kind == "detected" and not labels:
                    self.compare_labels.lack_labels()
                grounding = Grounding(alignments, found, labels, self.compare_labels)
            if features and regions and given.kind == "detected":
                self.examples[given.split.name].add_regions(features.name, regions)
            tasks.append(Task(given, grounding))
        return tasks

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(*self._parallel_text(self.plan.splits[TRAIN]))

    def _masked_words(self, mask: str, split: Split) -> MaskedWords:
        if (mask, split) not in self.hidden:
            text, masks = self._parallel_text(split), selected_masks(mask, split)
            self.hidden[mask, split] = MaskedWords(self._lexicon, *text, masks)
        return self.hidden[mask, split]

    def _parallel_text(self, split: Split) -> tuple[Text, Text]:
        return selected_sources(split), selected_text(self.lang, split)

    def _write_summaries(self) -> None:
        yardsticks = [
            (features, self.lang, task.given.split.name, task.given.kind, choice, metric, value)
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
            "signatures": self.board.signatures(),
            "sentences": {split: len(each.texts[0]) for split, each in self.references.items()},
            "lacking": lacking,
            "beam": self.params.evaluate.beam,
            "measures": sorted(self.measures),
            "further_metrics": self.further_metrics.summary(self.measures),
            "models": self.described,
        }
        write_json(self.folder / "about.json", about)
        examples = {split: list(each.entries.values()) for split, each in self.examples.items()}
        write_text(self.folder / "examples.json", json.dumps(examples) + "\n")
        for metric, remedy in lacking.items():
            notice(f"{metric} is left out. {remedy}")
