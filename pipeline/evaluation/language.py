"""Evaluating every decoder of one language."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from simmt.common.atomic import write_text
from simmt.common.console import notice, progress
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.masks import masked_sources, selected_masks
from simmt.pipeline.corpus.selection import (
    has_raw,
    selected_raw,
    selected_references,
    selected_sources,
    selected_text,
)
from simmt.pipeline.corpus.sentence_regions import selected_alignments
from simmt.pipeline.evaluation.about import (
    AboutEvaluation,
    AboutModel,
    AboutSystem,
    Finding,
    controls_of,
)
from simmt.pipeline.evaluation.claims import findings
from simmt.pipeline.evaluation.faithfulness import Faithfulness
from simmt.pipeline.evaluation.grounding import Examples, Grounding
from simmt.pipeline.evaluation.labels import LabelComparison
from simmt.pipeline.evaluation.masked_words import Lexicon, MaskedWords, Text
from simmt.pipeline.evaluation.plugin_metrics import PluginMetrics
from simmt.pipeline.evaluation.scoreboard import Reference, Scoreboard
from simmt.pipeline.evaluation.tables import OF_START, write_table
from simmt.pipeline.metrics import Family, names_of, open_metric, open_metrics, paraphrases_in
from simmt.pipeline.plan import TRAIN, Plan, PlannedFeatures, Run, Split, paths
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import Decoder, SplitInput, split_inputs
from simmt.pipeline.systems.outputs import DETECTED, SHUFFLED, Output, output_folder, write_output
from simmt.pipeline.systems.phrase_based.thot import NEEDS_THOT, has_thot

YARDSTICK_COLUMNS = ["features", "lang", "split", "regions", "choice", "metric", "value"]


@dataclass(frozen=True)
class GroundedInput:
    given: SplitInput
    grounding: Grounding | None


class LanguageEvaluation:
    def __init__(self, plan: Plan, lang: str, folder: Path) -> None:
        self.plan, self.params, self.lang, self.folder = plan, plan.params, lang, folder
        splits = _splits(plan, lang)
        self.alignments = {
            s: selected_alignments(s) if _is_aligned(plan, s) else None for s in splits
        }
        self.examples = {split.name: Examples(split, self.alignments[split]) for split in splits}
        self.models: dict[str, AboutModel] = {}
        self.other_systems: dict[str, AboutSystem] = {}
        self.faithfulness = Faithfulness(plan, lang)
        self.hidden: dict[tuple[str, Split], MaskedWords] = {}
        self.measures: set[str] = set()
        self.curves: list[pd.DataFrame] = []
        self.compare_labels = LabelComparison(plan.root)
        self.plugin_metrics = PluginMetrics(plan, lang, folder)
        self.inputs = {
            name: self._grounded_inputs(plan.features.get(name or ""))
            for name in (None, *plan.features)
        }
        self.references = {split.name: self._reference(split) for split in splits}
        metrics = open_metrics(lang, paraphrases_in(plan.root / paths.RESOURCES, lang))
        cased = [open_metric(name, lang) for name in names_of(Family.CASED)]
        self.board = Scoreboard(metrics, self.references, cased)

    def run(self, machine: Machine) -> None:
        # One at a time, so that only one run's models are in memory.
        for run in progress(self.plan.scored_runs(self.lang), f"evaluating {self.lang}", "model"):
            self.evaluate(run.system.decoder(self.plan, run, machine))
        params, scores = self.params.evaluate, self.board.scores()
        if unused := [p for p in params.policies if p not in set(scores["policy"])]:
            notice(
                f"No system here can translate under {', '.join(unused)}, so there is no score. "
                "A learnt policy needs `learn_policy: true`, and wait-k needs a causal encoder."
            )
        self.curves += start_curves(self.plan, self.lang)
        self._write_summaries()

    def evaluate(self, decoder: Decoder) -> None:
        if description := decoder.description():
            self.models[decoder.name] = AboutModel.model_validate(description)
        if about := decoder.about():
            self.other_systems[decoder.name] = AboutSystem(
                system=decoder.system, features=decoder.features or NONE, **asdict(about)
            )
        if (curve := decoder.curve()) is not None:
            self.curves.append(curve)
        for each in self.inputs[decoder.features]:
            for given in _readings(decoder, each.given):
                self._score(decoder, given, each.grounding)

    def _score(self, decoder: Decoder, given: SplitInput, grounding: Grounding | None) -> None:
        split, means = given.split.name, decoder.measures(given)
        self.measures |= means.keys()
        if (attention := decoder.attention(given)) is not None:
            means |= grounding.statistics(attention) if grounding else {}
            if decoder.seed == self.params.seeds[0] and given.kind != SHUFFLED:
                self.examples[split].add_attention(decoder.name, given.kind, attention)
        label = f"{self.lang}/{decoder.name} on {split}, regions {given.kind}"
        for policy in progress([*decoder.policies(given.split)], label, unit="policy"):
            output = _output(decoder, given, policy)
            if decoder.mask:
                hidden = self._masked_words(decoder.mask, given.split)
                means["masked_words"] = hidden.statistics(output.lines)
            if split in self.params.probes.contrastive:
                means |= decoder.contrast(given, policy)
            by_plugins = self.plugin_metrics.statistics(decoder.name, given.split, output)
            linked = self.faithfulness.statistics(given.split, output)
            self.board.add(output, means | by_plugins | linked)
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
            [] if split.source_lang else [open_metric("cider", self.lang)],
        )

    def _grounded_inputs(self, features: PlannedFeatures | None) -> list[GroundedInput]:
        inputs = []
        for given in _inputs(self.plan, self.lang, features):
            grounding, regions = None, given.regions
            if regions and (alignments := self.alignments[given.split]):
                found = (regions.regions(row) for row in range(len(regions)))
                labels = regions.store.object_labels if given.kind == DETECTED else []
                if given.kind == DETECTED and not labels:
                    self.compare_labels.lack_labels()
                grounding = Grounding(alignments, found, labels, self.compare_labels)
            if features and regions and given.kind == DETECTED:
                self.examples[given.split.name].add_regions(features.name, regions)
            inputs.append(GroundedInput(given, grounding))
        return inputs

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

    def _claims(self) -> list[Finding]:
        """An ensemble has the records of one of its members, so it would pass for that."""
        names = {run.name for run in self.plan.scored_runs(self.lang) if run.system.is_network}
        pictured = {
            (features, given.split.name): [*map(bool, given.regions.images)]
            for features, inputs in self.inputs.items()
            for given in (each.given for each in inputs)
            if features and given.regions and given.kind == DETECTED
        }
        models = [model for name, model in self.models.items() if name in names]
        return findings(self.board, self.lang, models, pictured)

    def _write_summaries(self) -> None:
        of_grounding = [
            (features, self.lang, each.given.split.name, each.given.kind, choice, metric, value)
            for features, inputs in self.inputs.items()
            for each in inputs
            if each.grounding and each.given.kind != SHUFFLED
            for choice, values in each.grounding.yardsticks().items()
            for metric, value in values.items()
        ]
        of_references = [
            (NONE, self.lang, split.name, NONE, *row)
            for split in self.plan.scored_splits(self.lang)
            for row in self.faithfulness.of_references(split)
        ]
        lacking = dict(self.compare_labels.lacking)
        lacking |= {} if has_thot() else dict.fromkeys(("invented", "aligned_lag"), NEEDS_THOT)
        about = AboutEvaluation(
            signatures=self.board.signatures(),
            split_signatures={split: self.board.signatures(split) for split in self.references},
            sentences={split: len(each.texts[0]) for split, each in self.references.items()},
            lacking=lacking,
            beam=self.params.evaluate.beam,
            measures=sorted(self.measures),
            plugin_metrics=self.plugin_metrics.summary(self.measures),
            models=self.models,
            other_systems=self.other_systems,
            claims=self._claims(),
        )
        tables = {
            "scores": self.board.scores(),
            "means": self.board.means(),
            "tests": self.board.tests(
                self.params.evaluate.baseline or "",
                controls_of(self.models.values()),
                about.unranked,
                self.params.evaluate.against,
            ),
            "subsets": self.board.subsets(),
            "curves": pd.concat(self.curves),
            "yardsticks": pd.DataFrame(of_grounding + of_references, columns=YARDSTICK_COLUMNS),
        }
        for name, table in tables.items():
            write_table(self.folder / f"{name}.csv", table)
        about.save(self.folder)
        examples = {split: list(each.entries.values()) for split, each in self.examples.items()}
        write_text(self.folder / "examples.json", json.dumps(examples) + "\n")
        for metric, remedy in lacking.items():
            notice(f"{metric} is left out. {remedy}")


def decode_ahead(plan: Plan, lang: str, runs: Sequence[Run], machine: Machine) -> None:
    """Do the costly part of an evaluation, into the work cache."""
    inputs: dict[str | None, list[SplitInput]] = {}
    for run in progress(runs, f"decoding {lang}", unit="model"):
        decoder: Decoder = run.system.decoder(plan, run, machine)
        if (features := decoder.features) not in inputs:
            inputs[features] = _inputs(plan, lang, plan.features.get(features or ""))
        for given in (read for whole in inputs[features] for read in _readings(decoder, whole)):
            decoder.measures(given)
            decoder.attention(given)
            for policy in decoder.policies(given.split):
                _output(decoder, given, policy)
                if given.split.name in plan.params.probes.contrastive:
                    decoder.contrast(given, policy)


def start_curves(plan: Plan, lang: str) -> list[pd.DataFrame]:
    """A start that was trained elsewhere has none."""
    starts = filter(None, (run.start for run in plan.scored_runs(lang)))
    curves = []
    for file, start in {each.folder / paths.CURVE_FILE: each for each in starts}.items():
        if not start.system.is_scored and file.exists():
            curve, name = pd.read_csv(file), start.system.name + OF_START
            curve = curve.assign(system=name, features=NONE, lang=lang, seed=start.seed)
            curves.append(curve)
    return curves


def _output(decoder: Decoder, given: SplitInput, policy: str) -> Output:
    """Also as proper text, which may take more decoding, if that is scored or shown."""
    output = decoder.translate(given, policy)
    if given.split.source_lang and not has_raw(decoder.lang, given.split):
        return output
    return replace(output, detokenised=decoder.proper(given, output))


def _readings(decoder: Decoder, given: SplitInput) -> list[SplitInput]:
    """The input under the decoder's mask. There is none for a split in which that hides nothing."""
    if not decoder.policies(given.split):
        return []
    if not decoder.mask:
        return [given]
    sources = masked_sources(given.split, decoder.mask)
    return [] if sources == given.sources else [replace(given, sources=sources)]


def _splits(plan: Plan, lang: str) -> list[Split]:
    return [*plan.scored_splits(lang), *plan.scored_descriptions(lang)]


def _is_aligned(plan: Plan, split: Split) -> bool:
    return bool(plan.params.align and split.source_lang)


def _inputs(plan: Plan, lang: str, features: PlannedFeatures | None) -> list[SplitInput]:
    splits = _splits(plan, lang)
    return [given for s in splits for given in split_inputs(s, features, _is_aligned(plan, s))]
