"""The one answer to what a workspace makes, from what, and where."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from simmt.common.errors import InputError
from simmt.pipeline.plan import data, further_systems
from simmt.pipeline.plan.added_text import AddedText
from simmt.pipeline.plan.data import DESCRIBED, NONE, TASK_2, TRAIN, VAL, PlannedFeatures, Split
from simmt.pipeline.plan.models import PlannedDecoder, PlannedModel, PlannedSystem, Task
from simmt.pipeline.plan.parsing import PARAMS_FILE, Name, Params, check_blocks, parse, read_params
from simmt.pipeline.plan.systems import FineTune, ImageSystem, Pretrained, Teacher, TextSystem

TRAINING_STAGES = ("train_teacher", "pretrain", "train_text", "train_image", "fine_tune")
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
    against: list[Name] = []  # further such systems
    hub_systems: dict[Name, further_systems.HubSystem] = {}
    phrase_based: dict[Name, further_systems.PhraseBased] = {}
    chains: dict[Name, further_systems.Chain] = {}
    retrieval: dict[Name, further_systems.Retrieval] = {}
    rerankers: dict[Name, further_systems.Reranker] = {}
    yardsticks: further_systems.Yardsticks = further_systems.Yardsticks()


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
    teachers: dict[Name, Teacher] = {}
    added_text: dict[Name, AddedText] = {}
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
        corpus = params.corpus
        self.splits, self.extra_text = (
            {
                name: Split(name, stem, corpus.source, root, corpus.references.get(name, 1))
                for name, stem in stems.items()
            }
            for stems in (corpus.splits, corpus.extra)
        )
        self.descriptions = {
            DESCRIBED + name: Split(DESCRIBED + name, f"{TASK_2}{stem}.1", None, root, each.count)
            for each in filter(None, [corpus.descriptions])
            for name, stem in each.splits.items()
        }
        self.teachers = {
            name: PlannedSystem(name, f"teachers.{name}", entry)
            for name, entry in params.teachers.items()
        }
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

    @property
    def all_splits(self) -> dict[str, Split]:
        """Those to translate, and those to describe."""
        return self.splits | self.descriptions

    @property
    def needs_entities(self) -> bool:
        texts = self.params.added_text.values()
        return bool(self.params.align) or any(each.text == "captions" for each in texts)

    def hub_translators(self) -> list[str]:
        """The name or path of each that is used."""
        source, names = self.params.corpus.source, []
        for lang in self.params.langs:
            for name, entry in self.params.teachers.items():
                if entry.hub and not (teacher := self.teacher(name, lang)).is_left_out:
                    names.append(entry.hub.between(*self.task_of(teacher).langs))
            systems = self.params.evaluate.hub_systems.values()
            names += [s.hub.between(source, lang) for s in systems if lang in (s.langs or [lang])]
        return list(dict.fromkeys(names))

    def scored_splits(self, lang: str) -> list[Split]:
        """Not every language has every test set."""
        return _scored(self.splits, lang)

    def scored_descriptions(self, lang: str) -> list[Split]:
        return _scored(self.descriptions, lang)

    def task_of(self, model: PlannedModel) -> Task:
        source, train, val = self.params.corpus.source, self.splits[TRAIN], self.splits[VAL]
        if model.system.describes == "target":
            train, val = (self.descriptions[DESCRIBED + name] for name in (TRAIN, VAL))
            return Task(train, val, (source, model.lang))
        if model.system.describes == "source":
            reads, langs = None, (source, source)
        elif getattr(model.system.entry, "reverse", False):
            reads, langs = model.lang, (model.lang, source)
        else:
            return Task(train, val, (source, model.lang))
        train, val = (replace(each, source_lang=reads, reference_count=1) for each in (train, val))
        return Task(train, val, langs)

    def teacher(self, name: str, lang: str) -> PlannedModel:
        return PlannedModel.pretrained(_named(self.teachers, name, "teachers"), lang, self.root)

    def models(self, lang: str, seed: int) -> dict[str, PlannedModel]:
        """By the name of their folder, less the seed."""
        return {
            model.folder.name.removesuffix(f"-{seed}"): model
            for seeds in self._seeds_of_each_system(lang)
            for model in seeds
            if model.seed == seed
        }

    def decoders(self, lang: str) -> list[PlannedDecoder]:
        """Only these are evaluated, though DVC leaves the folders of systems that were removed."""
        groups = [
            models
            for models in self._seeds_of_each_system(lang)
            if models and models[0].system.describes != "source"
        ]
        return [PlannedDecoder(m.system.name, (m,)) for models in groups for m in models] + [
            PlannedDecoder(f"{models[0].system.name}-ensemble", models, is_ensemble=True)
            for models in groups
            if models[0].system.name in self.params.evaluate.ensembles
        ]

    def evaluated_systems(self, lang: str) -> list[str]:
        """A name stands twice only if two entries of params.yaml have it."""
        params, yardsticks = self.params.evaluate, self.params.evaluate.yardsticks
        wanted = {
            further_systems.CONSTANT: yardsticks.constant,
            further_systems.NEAREST_IMAGE: yardsticks.nearest_image,
            further_systems.HUMAN: yardsticks.human,
        }
        return [
            *dict.fromkeys(decoder.system for decoder in self.decoders(lang)),
            *(*params.hub_systems, *params.phrase_based, *params.chains, *params.rerankers),
            *(
                name + ending
                for name in params.retrieval
                for ending in ("", further_systems.CEILING)
            ),
            *(name for name, is_wanted in wanted.items() if is_wanted),
        ]

    def model_of_stage(self, module: str, arguments: Sequence[str]) -> PlannedModel:
        """The model that one of the TRAINING_STAGES makes, given the arguments of its command."""
        match module, arguments:
            case "train_teacher", [name, lang]:
                return self.teacher(name, lang)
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


def _scored(splits: Mapping[str, Split], lang: str) -> list[Split]:
    return [s for s in splits.values() if not data.is_train(s.name) and s.text(lang).exists()]


def stage_call(command: object) -> tuple[str, list[str]]:
    """The module and the arguments in the command of one of simmt's stages, or else blanks."""
    unquoted = re.sub("['\"]", "", str(command))
    call = re.search(r"simmt\.pipeline\.stages\.(\w+)((?: +[\w-]+(?![^\s;&|]))*)", unquoted)
    return (call[1], call[2].split()) if call else ("", [])


def _named(entries: Mapping[str, Entry], name: str, block: str, by: str = "the command") -> Entry:
    if name not in entries:
        raise InputError(f"{PARAMS_FILE}: {by} names {name}. Add it to {block}, or remove it.")
    return entries[name]
