"""Translating a split with a listed model, or taking the result from the work cache."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from simmt.common.atomic import atomic_file, write_text
from simmt.common.options import recorded_fields
from simmt.common.plugins import plugin_digests
from simmt.features.store import FeatureStore
from simmt.model.folder import FILES, read_model
from simmt.model.fusions import Fusion
from simmt.model.policies import WholeSentence
from simmt.model.provenance import check_same_detector
from simmt.model.translator import Translator
from simmt.pipeline.common import machine, paths, role
from simmt.pipeline.corpus.masks import masked_text
from simmt.pipeline.corpus.selection import selected_text
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.evaluation.contrastive import contrastive_statistics, partners
from simmt.pipeline.evaluation.means import tallied
from simmt.pipeline.evaluation.outputs import NONE, Condition, Output
from simmt.pipeline.evaluation.params import Evaluate, ListedModel
from simmt.pipeline.evaluation.quality.metric import Floats
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.workcache.keys import content_key, files_key


@dataclass(frozen=True)
class SplitInput:
    """A split's source sentences with one kind of regions."""

    split: str
    kind: str
    sources: list[list[str]]
    regions: SentenceRegions | None
    regions_key: str | None = None

    @cached_property
    def key(self) -> str:
        return content_key(self.sources, self.regions_key)


def split_inputs(
    source_lang: str, split: str, features: str | None, aligned: bool
) -> list[SplitInput]:
    """Every kind of regions that the split has. Image systems get none if it has no images."""
    sources = selected_text(source_lang, split)
    if features is None:
        return [SplitInput(split, NONE, sources, None)]
    # The gold store of features that cannot describe a box is empty.
    has_gold = aligned and len(FeatureStore(paths.store(features, "gold"))) > 0
    kinds = ("detected", "gold", "shuffled") if has_gold else ("detected", "shuffled")
    inputs = []
    for kind in kinds:
        regions = SentenceRegions(features, kind, split)
        if any(regions.images):
            inputs.append(SplitInput(split, kind, sources, regions, regions.digest()))
    return inputs


class ModelUnderTest:
    def __init__(self, listed: ListedModel, lang: str, params: Evaluate) -> None:
        self.listed = listed
        self.lang = lang
        folders = [paths.model(lang, name) for name in listed.members or [listed.name]]
        models = [read_model(folder, machine.device()) for folder in folders]
        self.folder, self.model, self.translator = folders[0], models[0], Translator(*models)
        self.params, self.policies = params, params.every_policy()
        if self.model.network.config.shape.bidirectional:
            self.policies = {"full": WholeSentence()}
        # An ensemble has no one attention, or gate.
        self.can_be_inspected = bool(listed.features) and not listed.members
        self.attends = self.can_be_inspected and self.model.network.fusion.attends
        self.mask: str | None = self.model.training.get("mask")
        files = files_key(folder / name for folder in folders for name in FILES)
        self.key = content_key(files, plugin_digests(self.model.network.config.fusion))
        self.identity = {"system": listed.system, "features": listed.features or NONE}

    def description(self) -> dict[str, object]:
        network = self.model.network
        return {
            **self.identity,
            "parameters": sum(parameter.numel() for parameter in network.parameters()),
            "network": recorded_fields(network.config),
            "provenance": self.model.features,
            "training": self.model.training,
        }

    def curve(self) -> pd.DataFrame:
        curve = pd.read_csv(self.folder / paths.CURVE_FILE)
        curve = curve[:0] if self.listed.members else curve
        keys = {**self.identity, "lang": self.lang, "seed": self.listed.seed}
        return pd.concat([pd.DataFrame(keys, index=curve.index), curve], axis=1)

    def as_it_reads(self, given: SplitInput) -> SplitInput | None:
        """Under its mask; None for a split in which that hides nothing."""
        if not self.mask:
            return given
        sources = masked_text(self.model.source_lang, given.split, self.mask)
        return None if sources == given.sources else replace(given, sources=sources)

    def condition(self, given: SplitInput, policy: str) -> Condition:
        features = self.listed.features or NONE
        return Condition(self.listed.system, features, self.lang, given.split, policy, given.kind)

    def translate(self, given: SplitInput, policy: str) -> Output:
        beam, chosen = self.params.beam if policy == "full" else 1, self.policies[policy]

        def compute() -> object:
            made = self.translator.translate(
                given.sources, None, given.regions, policy=chosen, beam=beam
            )
            return [each.text for each in made], [each.delays for each in made]

        lines, delays = self._kept(given, content_key(self._policy_key(policy), beam), compute)
        return Output(self.condition(given, policy), self.listed.seed, lines, delays)

    def contrast(self, given: SplitInput, policy: str) -> dict[str, Floats]:
        """The statistics of a contrastive split."""
        own = selected_text(self.lang, given.split)
        partner_of = partners(self.model.source_lang, given.split)
        lengths = [len(self.model.target_vocabulary.encode(words)) + 1 for words in own]

        def log_perplexities(rows: list[int]) -> list[float]:
            targets = [own[row] for row in rows]
            scores = self.translator.score(
                given.sources, targets, None, given.regions, policy=self.policies[policy]
            )
            return [-score / lengths[row] for score, row in zip(scores, rows, strict=True)]

        def compute() -> object:
            return log_perplexities([*range(len(own))]), log_perplexities(partner_of)

        key = content_key(self._policy_key(policy), own, partner_of)
        ours, theirs = self._kept(given, key, compute)
        return contrastive_statistics(ours, theirs, partner_of)

    def measures(self, given: SplitInput) -> dict[str, Floats]:
        """The statistics of the fusion's own numbers, over the words that have a picture."""
        if not (self.can_be_inspected and (regions := given.regions)):
            return {}
        if type(self.model.network.fusion).measures is Fusion.measures:
            return {}
        found = self._kept(
            given, "measures", lambda: self.translator.measures(given.sources, regions)
        )
        rows = [row for row, image in enumerate(regions.images) if image]
        return {
            name: tallied(len(found), ((row, each) for row in rows for each in found[row][name]))
            for name in found[0]
        }

    def _policy_key(self, policy: str) -> str:
        own = self.params.own_policies.get(policy)
        return content_key(own, plugin_digests(own)) if own else policy

    def _kept(self, given: SplitInput, what: str, compute: Callable[[], object]) -> Any:
        piece = self._piece(given, what).with_suffix(".json")
        try:
            return json.loads(piece.read_bytes())
        except (FileNotFoundError, ValueError):
            role.check_may_compute(f"the translation of {given.split} by {self.folder}")
            write_text(piece, json.dumps(made := compute()))
            return made

    def attention(self, given: SplitInput) -> list[NDArray[np.float32]]:
        """For each sentence, [words, regions]. No policy changes it."""
        assert given.regions is not None
        piece = self._piece(given, "attention").with_suffix(".safetensors")
        try:
            rows = safetensors.numpy.load(piece.read_bytes())
        except (FileNotFoundError, safetensors.SafetensorError):
            role.check_may_compute(f"the attention on {given.split} of {self.folder}")
            made = self.translator.attention(given.sources, given.regions)
            rows = {str(row): each.contiguous().numpy() for row, each in enumerate(made)}
            with atomic_file(piece) as partial:
                partial.write_bytes(safetensors.numpy.save(rows))
        return [rows[str(row)] for row in range(len(rows))]

    def _piece(self, given: SplitInput, what: str) -> Path:
        if given.regions and self.model.features:
            store = given.regions.store
            check_same_detector(
                self.model.features, store.provenance, str(self.folder), str(store.path)
            )
        key = content_key(code_keys("translations")[0], self.key, given.key, what)
        return machine.work_folder() / "translations" / key[:2] / key
