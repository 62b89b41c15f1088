"""The decoder of a trained model, or of an ensemble. The work cache keeps what it computes."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmt.common.options import recorded_fields
from simmt.common.plugin_files import plugin_fingerprints
from simmt.model.folder import FILES, POLICY, check_same_detector, read_model
from simmt.model.fusions import Fusion
from simmt.model.policies import Policy, WaitLearnt, WholeSentence
from simmt.model.stream import Translation
from simmt.model.text.translator import Sentences, TextTranslator
from simmt.model.text.typesetter import spell
from simmt.model.translator import Translator
from simmt.pipeline.corpus.selection import selected_raw, selected_text
from simmt.pipeline.metrics import check_measure_names
from simmt.pipeline.metrics.means import tallied
from simmt.pipeline.metrics.metric import Floats
from simmt.pipeline.plan import Plan, Run, Split, paths
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.runtime.cache import content_key, files_key
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import Arrays, Decoder, SplitInput, cached
from simmt.pipeline.systems.network.contrastive import (
    contrastive_statistics,
    incorrect_translations,
    partners,
)
from simmt.pipeline.systems.outputs import Output

# What a cache entry holds, unless it is damaged. Each outer list has an entry for each sentence.
Translations = tuple[list[str], list[list[int]]]
Contrasts = tuple[list[float], list[float]]
Measures = list[dict[str, list[float]]]


class ModelDecoder(Decoder):
    def __init__(self, plan: Plan, run: Run, machine: Machine, members: Sequence[Run] = ()) -> None:
        """An ensemble has `members`."""
        super().__init__(run.system.name, run.features_name, run.lang, run.seed)
        self.plan, self.cache, self.is_ensemble = plan, machine.cache, bool(members)
        folders = [each.folder for each in members or [run]]
        models = [read_model(folder, machine.device, plan.root) for folder in folders]
        self.folder, self.model, self.translator = folders[0], models[0], Translator(*models)
        self._text_translator = TextTranslator(self.translator)
        config, self.mask = self.model.network.config, self.model.training.get("mask")
        self._policies = {
            name: policy
            for name, policy in plan.policies().items()
            if self.translator.has_learnt_policy or not isinstance(policy, WaitLearnt)
        }
        if config.shape.bidirectional or config.describes:
            self._policies = {"full": WholeSentence()}
        files = files_key(folder / name for folder in folders for name in FILES)
        plugins = plugin_fingerprints([config.fusion, config.fusion_options], plan.root)
        self.key = content_key(files, plugins)
        self._identity = {"system": self.system, "features": self.features or NONE}
        # What all policies share. Only the latest input's encodings are kept.
        self._texts: dict[Split, list[Sentences]] = {}
        self._encoded: dict[str, dict[str, Callable[[str | Policy], list[Translation]]]] = {}

    def policies(self, split: Split) -> list[str]:
        is_its_task = self.translator.describes == (split.source_lang is None)
        return list(self._policies) if is_its_task else []

    def description(self) -> dict[str, object]:
        network = self.model.network
        return {
            **self._identity,
            "parameters": sum(parameter.numel() for parameter in network.parameters()),
            "network": recorded_fields(network.config),
            "provenance": self.model.features,
            "training": self.model.training,
        }

    def curve(self) -> pd.DataFrame | None:
        if self.is_ensemble or not (file := self.folder / paths.CURVE_FILE).exists():
            return None  # a model from elsewhere has none
        curve = pd.read_csv(file)
        keys = {**self._identity, "lang": self.lang, "seed": self.seed}
        return pd.concat([pd.DataFrame(keys, index=curve.index), curve], axis=1)

    def translate(self, given: SplitInput, policy: str) -> Output:
        lines, delays = self._translations(given, policy)
        return Output(self.condition(given, policy), self.seed, lines, delays)

    def n_best(self, given: SplitInput, size: int) -> list[list[str]]:
        def compute() -> object:
            return self.translator.n_best(given.sources, size, given.regions)

        found: list[list[str]] = self._cached(given, f"{size}-best", compute, list[list[str]])
        return found

    def score(self, given: SplitInput, lists: list[list[str]]) -> list[list[float]]:
        """The log-probability of each of each sentence's candidates."""

        def compute() -> object:
            rows = [row for row, own in enumerate(lists) for _ in own]
            regions = [*given.regions] if given.regions else [None] * len(lists)
            sources, images = [given.sources[n] for n in rows], [regions[n] for n in rows]
            texts = [text for own in lists for text in own]
            scores = iter(self.translator.score(sources, texts, None, images))
            return [[*islice(scores, len(own))] for own in lists]

        found: list[list[float]] = self._cached(
            given, content_key(lists), compute, list[list[float]]
        )
        return found

    def proper(self, given: SplitInput, output: Output) -> list[str] | None:
        """What `simmt translate` prints. Only sentences with copies are decoded again."""
        if self.translator.describes:
            return self.spelt(output.lines)
        lang, policy = given.split.source_lang, output.condition.policy
        if given.split not in self._texts:
            raw = selected_raw(lang, given.split) if lang and not self.mask else None
            self._texts[given.split] = self._text_translator.read(raw or given.sources)

        def translate_tokens(rows: list[int], sources: list[list[str]]) -> list[Translation]:
            assert output.delays is not None
            made = [Translation(output.lines[row].split(), output.delays[row]) for row in rows]
            if changed := [n for n, row in enumerate(rows) if sources[n] != given.sources[row]]:
                again = self._translations(given, policy, [(rows[n], sources[n]) for n in changed])
                for n, line, delays in zip(changed, *again, strict=True):
                    made[n] = Translation(line.split(), delays)
            return made

        made = self._text_translator.translate_with(self._texts[given.split], translate_tokens)
        return [each.text for each in made]

    def spelt(self, lines: list[str]) -> list[str]:
        """As proper text, with no source to take names from."""
        return [spell(line.split(), self.model.target_lang, self.model.recaser) for line in lines]

    def contrast(self, given: SplitInput, policy: str) -> dict[str, Floats]:
        references, partner_of = selected_text(self.lang, given.split), partners(given.split)
        incorrect = incorrect_translations(given.split, self.lang)

        def log_perplexities(targets: list[list[str]]) -> list[float]:
            lengths = [len(self.model.target_vocabulary.encode(words)) + 1 for words in targets]
            scores = self.translator.score(
                given.sources, targets, None, given.regions, policy=self._policies[policy]
            )
            return [-score / length for score, length in zip(scores, lengths, strict=True)]

        def compute() -> object:
            return log_perplexities(references), log_perplexities(incorrect)

        is_swap = incorrect == [references[row] for row in partner_of]
        key = content_key(
            self._policy_key(policy), references, partner_of if is_swap else incorrect
        )
        ours, theirs = self._cached(given, key, compute, Contrasts)
        return contrastive_statistics(ours, theirs, partner_of)

    def measures(self, given: SplitInput) -> dict[str, Floats]:
        """Those of the fusion, over the words that have a picture. An ensemble has none."""
        network, regions = self.model.network, given.regions
        if self.is_ensemble or not regions or type(network.fusion).measures is Fusion.measures:
            return {}
        found = self._cached(
            given, "measures", lambda: self.translator.measures(given.sources, regions), Measures
        )
        check_measure_names(found[0], network.config.fusion)
        rows = [row for row, image in enumerate(regions.images) if image]
        return {
            name: tallied(len(found), ((row, each) for row in rows for each in found[row][name]))
            for name in found[0]
        }

    def attention(self, given: SplitInput) -> list[NDArray[np.float32]] | None:
        if (
            self.is_ensemble
            or not (regions := given.regions)
            or not self.model.network.fusion.attends
        ):
            return None

        def compute() -> object:
            made = self.translator.attention(given.sources, regions)
            return {str(row): each.contiguous().numpy() for row, each in enumerate(made)}

        rows = self._cached(given, "attention", compute, Arrays)
        return [rows[str(row)] for row in range(len(rows))]

    def _beam(self, policy: str) -> int:
        return self.plan.params.evaluate.beam if policy == "full" else 1

    def _translations(
        self, given: SplitInput, policy: str, part: Sequence[tuple[int, list[str]]] = ()
    ) -> Translations:
        """Of the whole input, or of a `part`: some rows, each with another source."""
        sources = [source for _, source in part] or given.sources

        def compute() -> object:
            regions: Sequence[Any] | None = given.regions
            if regions and part:
                regions = [regions[row] for row, _ in part]
            made = self._decode(given, sources, regions, policy)
            return [each.text for each in made], [each.delays for each in made]

        key = content_key(self._policy_key(policy), self._beam(policy), *part)
        found: Translations = self._cached(given, key, compute, Translations, len(sources))
        return found

    def _decode(
        self,
        given: SplitInput,
        sources: list[list[str]],
        regions: Sequence[Any] | None,
        policy: str,
    ) -> list[Translation]:
        """`sources` are those of the input, or else those of its sentences that have copies."""
        chosen, beam = self._policies.get(policy, policy), self._beam(policy)
        if beam > 1:
            return self.translator.translate(sources, None, regions, policy=chosen, beam=beam)
        if (key := content_key(given.key, given.split.name)) not in self._encoded:
            self._encoded = {key: {}}
        if (part := content_key(sources)) not in (encoded := self._encoded[key]):
            encoded[part] = self.translator.under_any_policy(sources, regions)
        return encoded[part](chosen)

    def _policy_key(self, policy: str) -> str:
        if isinstance(self._policies.get(policy), WaitLearnt):
            return content_key(policy, files_key([self.folder / POLICY]))
        entry = self.plan.params.evaluate.own_policies.get(policy)
        return content_key(entry, plugin_fingerprints(entry, self.plan.root)) if entry else policy

    def _cached(
        self, given: SplitInput, task: str, compute: Callable[[], object], kind: Any, rows: int = 0
    ) -> Any:
        """The result has an entry for each of the input's sentences, or for so many `rows`."""
        if given.regions and self.model.features:
            store = given.regions.store
            check_same_detector(
                self.model.features, store.provenance, str(self.folder), str(store.path)
            )
        what = f"the translation of {given.split.name} by {self.folder}"
        inputs, count = (self.key, given.key, task), rows or len(given.sources)
        return cached(self.cache, what, "translations", inputs, compute, kind, count)
