"""The one answer to what a workspace makes, from what, and where."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from simmt.common.errors import InputError
from simmt.pipeline.plan import data
from simmt.pipeline.plan.data import NONE, TRAIN, PlannedFeatures, Split
from simmt.pipeline.plan.models import PlannedDecoder, PlannedModel, PlannedSystem
from simmt.pipeline.plan.parsing import PARAMS_FILE, Name, Params, check_blocks, parse, read_params
from simmt.pipeline.plan.systems import FineTune, ImageSystem, Pretrained, TextSystem

TRAINING_STAGES = ("pretrain", "train_text", "train_image", "fine_tune")
USUAL_POLICIES = ["wait-1", "wait-2", "wait-3", "full"]

Entry = TypeVar("Entry")


class Evaluate(Params):
    policies: Annotated[list[str], Field(min_length=1)] = USUAL_POLICIES
    own_policies: dict[Name, dict[str, Any]] = {}  # the user's plugins, which are evaluated too
    own_metrics: dict[Name, dict[str, Any]] = {}  # the same for metrics
    lower_is_better: list[Name] = []  # of those metrics, and of the scores made elsewhere
    beam: PositiveInt = 1  # under `full`
    ensembles: list[Name] = []  # systems whose seeds also translate together
    baseline: Name = "nmt"  # the system that the others are tested against


class AllParams(Params):
    version: int
    langs: Annotated[list[Name], Field(min_length=1)] = []
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = []
    inputs: data.Inputs = data.Inputs()
    demo: data.Demo = data.Demo()
    corpus: data.Corpus
    images: data.Images = data.Images()
    align: list[Literal["entities"]] = []
    vocabulary: data.VocabularyParams = data.VocabularyParams()
    features: dict[Name, data.FeatureSet] = {}
    # These three are shared by the systems, and are checked once each has made its own changes.
    model: dict[str, Any] = {}
    fusion: dict[str, Any] = {}
    train: dict[str, Any] = {}
    pretrained: dict[Name, Pretrained] = {}
    text_systems: dict[Name, TextSystem] = {}
    image_systems: dict[Name, ImageSystem] = {}
    fine_tune: FineTune = FineTune()
    probes: data.Probes = data.Probes()
    evaluate: Evaluate = Evaluate()

    @field_validator("features")
    @classmethod
    def _has_no_reserved_name(cls, features: dict[str, Any]) -> dict[str, Any]:
        if NONE in features:
            raise ValueError(f"the name {NONE} marks text-only systems in the scores. Rename it.")
        return features


class Plan:
    """`root` is the workspace's folder. Every path that the plan gives lies under it."""

    def __init__(self, values: Mapping[str, Any], root: Path) -> None:
        check_blocks(values)
        self.values, self.root = values, root
        self.params = params = parse(AllParams, values)
        self.splits, self.extra_text = (
            {name: Split(name, stem, params.corpus.source, root) for name, stem in stems.items()}
            for stems in (params.corpus.splits, params.corpus.extra)
        )
        self.features = {n: PlannedFeatures(n, each, root) for n, each in params.features.items()}
        self.pretrained = {
            name: PlannedSystem(name, f"pretrained.{name}", entry)
            for name, entry in params.pretrained.items()
        }
        self.text_systems = self._with_starts("text_systems", params.text_systems)
        self.image_systems = self._with_starts("image_systems", params.image_systems)
        tuned = [
            self._fine_tuned(parent, recipe)
            for parent in params.fine_tune.parents
            for recipe in params.fine_tune.recipes
        ]
        # Those that are evaluated. A pretrained model is only a start.
        self.systems = [*self.text_systems.values(), *self.image_systems.values(), *tuned]

    @classmethod
    def read(cls, root: Path) -> "Plan":
        return cls(read_params(root / PARAMS_FILE), root)

    def scored_splits(self, lang: str) -> list[Split]:
        """Not every language has every test set."""
        return [s for s in self.splits.values() if s.name != TRAIN and s.text(lang).exists()]

    def decoders(self, lang: str) -> list[PlannedDecoder]:
        """Only these are evaluated, though DVC leaves the folders of systems that were removed."""
        groups = list(self._seeds_of_each_system(lang))
        return [PlannedDecoder(m.system.name, (m,)) for models in groups for m in models] + [
            PlannedDecoder(f"{models[0].system.name}-ensemble", models, is_ensemble=True)
            for models in groups
            if models and models[0].system.name in self.params.evaluate.ensembles
        ]

    def model_of_stage(self, module: str, arguments: Sequence[str]) -> PlannedModel:
        """The model that one of the TRAINING_STAGES makes, given the arguments of its command."""
        match module, arguments:
            case "pretrain", [name, lang]:
                system = _named(self.pretrained, name, "pretrained")
                return PlannedModel.pretrained(system, lang, self.root)
            case "train_text", [name, lang, seed]:
                system = _named(self.text_systems, name, "text_systems")
                return PlannedModel(system, lang, int(seed), None, self.root)
            case "train_image", [name, features, lang, seed]:
                system = _named(self.image_systems, name, "image_systems")
            case "fine_tune", [parent, recipe, features, lang, seed]:
                system = self._fine_tuned(parent, recipe)
            case _:
                raise InputError(f"The stage {module} has the wrong arguments. See dvc.yaml.")
        return PlannedModel(system, lang, int(seed), self.feature_set(features), self.root)

    def feature_set(self, name: str) -> PlannedFeatures:
        return _named(self.features, name, "features")

    def extra_text_named(self, name: str) -> Split:
        return _named(self.extra_text, name, "corpus.extra", "extra_text")

    def _seeds_of_each_system(self, lang: str) -> Iterator[tuple[PlannedModel, ...]]:
        for features in (None, *self.features.values()):
            for system in self.systems:
                if system.uses(features.name) if features else not system.sees_images:
                    seeds = self.params.seeds
                    yield tuple(PlannedModel(system, lang, s, features, self.root) for s in seeds)

    def _with_starts(
        self, block: str, entries: Mapping[str, TextSystem]
    ) -> dict[str, PlannedSystem]:
        systems = {}
        for name, entry in entries.items():
            key = f"{block}.{name}"
            start = entry.start and _named(
                self.pretrained, entry.start, "pretrained", f"{key}.start"
            )
            systems[name] = PlannedSystem(name, key, entry, start or None)
        return systems

    def _fine_tuned(self, parent: str, recipe: str) -> PlannedSystem:
        start = _named(self.image_systems, parent, "image_systems", "fine_tune.parents")
        entry = _named(self.params.fine_tune.recipes, recipe, "fine_tune.recipes")
        return PlannedSystem(f"{parent}-{recipe}", f"fine_tune.recipes.{recipe}", entry, start)


def stage_call(command: object) -> tuple[str, list[str]]:
    """The module and the arguments in the command of one of simmt's stages, or else blanks."""
    unquoted = re.sub("['\"]", "", str(command))
    call = re.search(r"simmt\.pipeline\.stages\.(\w+)((?: +[\w-]+(?![^\s;&|]))*)", unquoted)
    return (call[1], call[2].split()) if call else ("", [])


def _named(entries: Mapping[str, Entry], name: str, block: str, by: str = "the command") -> Entry:
    if name not in entries:
        raise InputError(f"{PARAMS_FILE}: {by} names {name}. Add it to {block}, or remove it.")
    return entries[name]
