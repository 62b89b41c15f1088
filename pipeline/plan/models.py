"""Systems, the models that are trained of them, and the decoders that are evaluated.

A system is a method, named in `params.yaml`. It has one model for each language, feature set and
seed. A model is trained from nothing or from a start: a pretrained text-only model, or the parent
that a recipe fine-tunes.
"""

from dataclasses import dataclass
from pathlib import Path

from simmt.pipeline.plan import paths
from simmt.pipeline.plan.data import PlannedFeatures, Split
from simmt.pipeline.plan.systems import OnFeatures, Pretrained, Teacher, Trained


@dataclass(frozen=True)
class PlannedSystem:
    name: str
    key: str  # of its entry in params.yaml, such as image_systems.mmt
    entry: Trained
    start: "PlannedSystem | None" = None

    @property
    def sees_images(self) -> bool:
        return isinstance(self.entry, OnFeatures)

    @property
    def describes(self) -> str | None:
        """In which language, `target` or `source`. None for a translator."""
        return self.start.describes if self.start else getattr(self.entry, "describes", None)

    def uses(self, features: str) -> bool:
        """Whether it is trained on this feature set."""
        if not isinstance(self.entry, OnFeatures):
            return False
        is_listed = self.entry.features is None or features in self.entry.features
        parent = self.start if self.start and self.start.sees_images else None
        return is_listed and (parent is None or parent.uses(features))


@dataclass(frozen=True)
class PlannedModel:
    system: PlannedSystem
    lang: str
    seed: int
    features: PlannedFeatures | None
    root: Path

    @classmethod
    def pretrained(cls, system: PlannedSystem, lang: str, root: Path) -> "PlannedModel":
        assert isinstance(system.entry, Pretrained)
        return cls(system, lang, system.entry.seed, None, root)

    @property
    def features_name(self) -> str | None:
        return self.features.name if self.features else None

    @property
    def folder(self) -> Path:
        if isinstance(self.system.entry, Teacher):
            return self.root / paths.teacher(self.lang, self.system.name)
        if isinstance(self.system.entry, Pretrained):
            return self.root / paths.pretrained(self.lang, self.system.name)
        name = paths.model_name(self.system.name, self.features_name, self.seed)
        return self.root / paths.model(self.lang, name)

    @property
    def start(self) -> "PlannedModel | None":
        if (system := self.system.start) and system.sees_images:
            return PlannedModel(system, self.lang, self.seed, self.features, self.root)
        return PlannedModel.pretrained(system, self.lang, self.root) if system else None

    @property
    def copied_from(self) -> Path | None:
        """The folder of a pretrained model that was made elsewhere."""
        folder = getattr(self.system.entry, "folder", None)
        return self.root / folder / self.lang if folder else None

    @property
    def is_left_out(self) -> bool:
        """DVC crosses every system with every feature set and language, even unlisted ones."""
        if isinstance(entry := self.system.entry, Teacher):
            return entry.langs is not None and self.lang not in entry.langs
        return self.features is not None and not self.system.uses(self.features.name)

    @property
    def is_trained(self) -> bool:
        return not (self.is_left_out or self.copied_from or getattr(self.system.entry, "hub", None))


@dataclass(frozen=True)
class Task:
    """What a model learns. Its splits have no source language if it describes pictures."""

    train: Split
    val: Split
    langs: tuple[str, str]  # of its two vocabularies


@dataclass(frozen=True)
class PlannedDecoder:
    """One model, or an ensemble of a system's seeds, which is listed under the first seed."""

    system: str
    members: tuple[PlannedModel, ...]
    is_ensemble: bool = False

    @property
    def name(self) -> str:
        return paths.model_name(self.system, self.members[0].features_name, self.members[0].seed)
