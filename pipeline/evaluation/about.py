"""A language's `about.json`: all that its evaluation found, apart from tables and translations."""

import json
from collections.abc import Collection, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, Field

from simmt.common.atomic import write_json
from simmt.common.errors import InputError
from simmt.common.textfiles import read_text
from simmt.pipeline.metrics.significance import Effect
from simmt.pipeline.systems.outputs import SystemKey

ABOUT_FILE = "about.json"


class _AboutSeed(BaseModel):
    system: str
    features: str

    @property
    def key(self) -> SystemKey:
        return SystemKey(self.system, self.features)


class AboutModel(_AboutSeed):
    """One of our networks, with the records of its `config.json`."""

    parameters: int
    network: dict[str, Any]
    provenance: dict[str, Any] | None  # of its features
    training: dict[str, Any]

    @property
    def describes(self) -> bool:
        return bool(self.network.get("describes"))

    @property
    def mask(self) -> str:
        return str(self.training.get("mask") or "")

    @property
    def extractor_settings(self) -> dict[str, Any]:
        return (self.provenance or {}).get("settings") or {}

    @property
    def sees_noise(self) -> bool:
        return self.extractor_settings.get("detector") == "noise"

    @property
    def extra_text(self) -> list[str]:
        """That of the models that it descends from, and then its own."""
        names = (name for each in self._trainings for name in each.get("extra_text", ()))
        return list(dict.fromkeys(names))

    @property
    def steps(self) -> int:
        """The steps that it was given, with those of the models that it descends from."""
        return sum(each.get("planned_steps", 0) for each in self._trainings)

    @property
    def _trainings(self) -> list[Mapping[str, Any]]:
        """The earliest first."""
        found: list[Mapping[str, Any]] = []
        training: Mapping[str, Any] | None = self.training
        while training:
            found, training = [training, *found], training.get("parent")
        return found


class AboutSystem(_AboutSeed):
    """A system of any other kind that simmt runs, such as a reranker."""

    summary: str
    is_unconstrained: bool = False
    is_ranked: bool = True  # False for a yardstick, which competes with nothing
    weights: dict[str, float] = {}  # of a reranker's features


class Side(NamedTuple):
    """A system under a policy, and the row of the paper's tables that is most like it."""

    system: SystemKey
    policy: str
    published_as: str


class Finding(BaseModel):
    """One of the paper's claims, tested. Each of `ours` is compared with its like in `theirs`."""

    claim: str
    ours: list[Side]
    theirs: list[Side]
    split: str
    metric: str
    sentences: int
    seeds: int
    has_equal_steps: bool
    effect: Effect


class AboutEvaluation(BaseModel, populate_by_name=True):
    """The two aliases are keys of the file, which version 0.1.0 did not write."""

    signatures: dict[str, str]  # of each metric, on the first split that has it
    split_signatures: dict[str, dict[str, str]] = {}  # by split, as their references may differ
    sentences: dict[str, int]  # of each split
    lacking: dict[str, str] = {}  # for each metric that was left out, what to supply
    beam: int = 1  # under `full`
    measures: list[str] = []  # the fusions' own
    # For each of the user's metrics, whether lower is better.
    plugin_metrics: dict[str, bool] = Field(default={}, alias="further_metrics")
    # These two are by the name of each seed's folder.
    models: dict[str, AboutModel] = {}
    other_systems: dict[str, AboutSystem] = Field(default={}, alias="further_systems")
    claims: list[Finding] | None = None  # None if a release before 0.3.0 evaluated

    @classmethod
    def load(cls, folder: Path) -> Self:
        text = read_text(path := folder / ABOUT_FILE)
        try:
            return cls.model_validate(json.loads(text))
        except ValueError:
            raise InputError(f"{path} is damaged. Run `dvc repro`, or `dvc pull`.") from None

    def save(self, folder: Path) -> None:
        write_json(folder / ABOUT_FILE, self.model_dump(by_alias=True, exclude_unset=True))

    def signatures_on(self, split: str) -> dict[str, str]:
        return self.split_signatures.get(split, self.signatures)

    def splits_by_signatures(self) -> list[tuple[list[str], dict[str, str]]]:
        groups = groupby(self.sentences, self.signatures_on)
        return [([*splits], signatures) for signatures, splits in groups]

    @property
    def unranked(self) -> set[SystemKey]:
        yardsticks = {each.key for each in self.other_systems.values() if not each.is_ranked}
        return masked_apart(self.models.values()) | yardsticks


def masked_apart(models: Collection[AboutModel]) -> set[SystemKey]:
    """The systems that do another task than the rest: the masked ones, unless all are."""
    masked = [model.key for model in models if model.mask]
    return set(masked) if len(masked) < len(models) else set()


def controls_of(models: Collection[AboutModel]) -> dict[SystemKey, dict[str, SystemKey]]:
    """For each system that sees pictures, the probes' controls by their kind.

    `noise` is the system of its own name on noise, or else the first; `masked` is the first
    text-only one. Both have its mask.
    """
    masks = {model.key: model.mask for model in models}
    on_noise = {model.key for model in models if model.sees_noise}
    controls: dict[SystemKey, dict[str, SystemKey]] = {}
    for system, mask in masks.items():
        if not system.sees_images:
            continue
        alike = [other for other in masks if masks[other] == mask]
        noisy = sorted((s for s in alike if s in on_noise), key=lambda s: s.name != system.name)
        found = {
            "noise": [] if system in on_noise else noisy,
            "masked": [other for other in alike if mask and not other.sees_images],
        }
        controls[system] = {kind: others[0] for kind, others in found.items() if others}
    return controls
