"""The one answer to what a workspace makes, from what, and where.

A system is a method with a name in `params.yaml`. It has a run for each language, feature set and
seed. `pipeline/systems/` has a subclass of `System` for each kind.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from importlib.util import find_spec
from itertools import product
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, Strict, TypeAdapter, create_model

from simmt.common.errors import InputError
from simmt.model.config import Shape
from simmt.model.policies import Policy, policy_named
from simmt.pipeline.plan import data, paths
from simmt.pipeline.plan.data import DESCRIBED, TASK_2, TRAIN, VAL, PlannedFeatures, Split
from simmt.pipeline.plan.hub import HubModel
from simmt.pipeline.plan.parsing import (
    PARAMS_FILE,
    Mistakes,
    Name,
    Params,
    check_outline,
    plugin_object,
)
from simmt.pipeline.plan.training import FusionParams, Recipe, Train
from simmt.pipeline.runtime.machine import Machine

USUAL_POLICIES = ["wait-1", "wait-2", "wait-3", "full"]
REQUIRED = ("langs", "seeds", "corpus")  # their defaults only let the checks go on without them


class Evaluate(Params):
    """What is scored, and how. See docs/evaluation.md.

    The kinds of system add their own blocks to these keys.
    """

    # The policies to translate under, or `[]` in a workspace that is to have no system. See
    # docs/translating.md#policies.
    policies: list[data.PolicyName] = USUAL_POLICIES
    own_policies: dict[Name, dict[str, Any]] = {}  # your own, too. See docs/plugins.md#a-policy
    # Your own metrics, by their names in the tables. See docs/plugins.md#a-metric.
    own_metrics: dict[Name, dict[str, Any]] = {}
    lower_is_better: list[Name] = []  # your metrics and outside scores that count errors
    beam: PositiveInt = 1  # the beam's size under the policy `full`
    baseline: Name | None = "nmt"  # the system that the others are tested against, or `null`
    against: list[Name] = []  # more such systems
    also: list[Name] = []  # the teachers and entries of `pretrained` to score too
    # Outside systems and rerankers whose files are scored even if they seem to be wrong.
    unchecked: list[str] = []


class AllParams(Params):
    """A preset is a ready-made file, and an unknown key is an error. See docs/pipeline.md#presets.

    The kinds of system add their own blocks to these keys.
    """

    version: int  # the version of this file's format, which is 1
    langs: Annotated[list[Name], Field(min_length=1)] = []  # the target languages
    # The random seeds, as plain numbers, since DVC spells them into paths.
    seeds: Annotated[list[Annotated[NonNegativeInt, Strict()]], Field(min_length=1)] = [1]
    inputs: data.Inputs = data.Inputs()
    demo: data.Demo = data.Demo()
    corpus: data.Corpus = data.Corpus(splits={TRAIN: TRAIN, VAL: VAL})
    images: data.Images = data.Images()
    align: list[Literal["entities"]] = []  # link words to Entities' boxes; `[]` if you have none
    vocabulary: data.VocabularyParams = data.VocabularyParams()
    features: dict[Name, data.FeatureSet] = {}
    model: Shape = Shape()
    fusion: FusionParams = FusionParams()
    train: Train = Train()
    added_text: dict[Name, data.AddedText] = {}
    probes: data.Probes = data.Probes()
    evaluate: Evaluate = Evaluate()


@dataclass(frozen=True, eq=False)
class System:
    """Whatever evaluation can ask for translations. A kind writes `declared` and `decoder`."""

    blocks: ClassVar[Mapping[str, Any]] = {}  # the kind's own keys in params.yaml, and their types
    is_costly: ClassVar[bool] = True  # whether its translations are worth jobs on a cluster
    is_network: ClassVar[bool] = False  # whether its folders hold models of ours

    name: str
    key: str  # of its entry, such as image_systems.mmt
    _: KW_ONLY
    features: Sequence[str] | None = None  # the sets that it is run on; None if it sees no picture
    langs: Sequence[str] | None = None  # None for all
    seed: int | None = None  # its only one; None for each of `seeds`
    home: Path = paths.MODELS
    is_scored: bool = True
    describes: str | None = None  # from the picture alone, in the language `target` or `source`
    reverse: bool = False  # it translates into the source language
    recipe: Recipe | None = None  # of a network that is trained here
    start: "System | None" = None  # the network whose weights it goes on from

    @classmethod
    def declared(cls, plan: "Plan") -> Iterable[Self]:
        """The systems of this kind. The plan has those of the kinds before it already."""
        raise NotImplementedError

    def decoder(self, plan: "Plan", run: "Run", machine: Machine) -> Any:
        """The `Decoder` that translates for this run."""
        raise NotImplementedError

    @classmethod
    def block_problems(cls, plan: "Plan") -> Iterable[str]:
        """The mistakes in the kind's blocks that belong to none of its systems."""
        return ()

    @property
    def is_trained(self) -> bool:
        """Whether `make` does costly work."""
        return self.recipe is not None

    def problems(self, plan: "Plan") -> Iterable[str]:
        """What does not fit the rest of `params.yaml`."""
        return ()

    def lacking(self, plan: "Plan") -> Iterable[str]:
        """The files and libraries that it needs and that are not there."""
        for name in self.places(plan):
            folder = plan.root / name
            if paths.lies_in(name, paths.RESOURCES) and not (folder / "config.json").is_file():
                yield f"{name} is not a model of transformers. Copy one there."
            if ("opus-mt" in name or any(folder.glob("*.spm"))) and not find_spec("sentencepiece"):
                yield f"{name} needs the library sentencepiece. Install simmt's extra `marian`."

    @property
    def hub(self) -> HubModel | None:
        """The pretrained translator that it runs or tunes."""
        return self.recipe.hub if self.recipe else None

    def places(self, plan: "Plan") -> list[str]:
        """That translator's name on the hub, or its path, for each language."""
        runs = (run for lang in plan.params.langs for run in self.runs(plan, lang))
        return [self.hub.between(*plan.task_of(run).langs) for run in runs] if self.hub else []

    def obstacle(self, policy: str) -> str | None:
        """Why it cannot follow a policy, as the rest of a sentence about it."""
        return None

    def make(self, plan: "Plan", run: "Run", machine: Machine) -> None:
        """Write the run's folder, for a kind that has a stage in `dvc.yaml`."""
        raise InputError(f"{self.key} has nothing to train. Mend dvc.yaml.")

    def runs(self, plan: "Plan", lang: str) -> list["Run"]:
        seeds = plan.params.seeds if self.seed is None else [self.seed]
        sets = [None] if self.features is None else self.features
        runs = (plan.run(self, lang, seed, features) for features, seed in product(sets, seeds))
        return [run for run in runs if not run.is_left_out]


@dataclass(frozen=True)
class Run:
    """One system in one language, with one seed and one feature set."""

    system: System
    lang: str
    seed: int
    features: PlannedFeatures | None
    root: Path

    @property
    def features_name(self) -> str | None:
        return self.features.name if self.features else None

    @property
    def name(self) -> str:
        return paths.model_name(self.system.name, self.features_name, self.seed)

    @property
    def folder(self) -> Path:
        name = self.name if self.system.seed is None else self.system.name
        return self.root / self.system.home / self.lang / name

    @property
    def start(self) -> "Run | None":
        if (system := self.system.start) is None:
            return None
        seed = self.seed if system.seed is None else system.seed
        features = None if system.features is None else self.features
        return Run(system, self.lang, seed, features, self.root)

    @property
    def pace_key(self) -> str:
        """The same for runs whose steps take about as long."""
        recipe = self.system.recipe
        assert recipe
        train = recipe.train.model_dump(exclude={"lr", "fusion_lr", "steps", "epochs", "minutes"})
        fusion = recipe.new_fusion and recipe.new_fusion.name
        return str((recipe.shape, train, recipe.regime, fusion, self.features_name))

    @property
    def is_left_out(self) -> bool:
        """DVC crosses every system with every language and feature set, even unlisted ones."""
        langs, sets = self.system.langs, self.system.features
        lacks_lang = langs is not None and self.lang not in langs
        return lacks_lang or (sets is not None and self.features_name not in sets)


@dataclass(frozen=True)
class Task:
    """What a model learns. Its splits have no source language if it describes pictures."""

    train: Split
    val: Split
    langs: tuple[str, str]  # of its two vocabularies


class Plan:
    """`root` is the workspace's folder. Every path that the plan gives lies under it.

    Reading raises nothing for a wrong key, but notes it in `mistakes`. The functions of
    `pipeline/systems/` give plans that have none.
    """

    def __init__(self, values: Mapping[str, Any], root: Path, kinds: Sequence[type[System]]):
        check_outline(values)
        self.values, self.root = values, root
        blocks = (block for kind in kinds for block in kind.blocks)
        self.mistakes = Mistakes(["corpus", "corpus.extra", "features", "added_text", *blocks])
        self.kinds: tuple[Any, ...] = tuple(kinds)
        params = self.mistakes.parse(params_type(self.kinds), values)
        assert params, "Every block has a default."
        self.params, corpus = params, params.corpus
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
        sources = {each.file for each in params.features.values()}
        self.sets_differ = len(sources) > 1 and params.images.missing == "mask"  # in their images
        self.features = {
            name: PlannedFeatures(name, each, root, self.sets_differ)
            for name, each in params.features.items()
        }
        self.systems: list[System] = []
        for kind in self.kinds:
            self.systems += [*kind.declared(self)]

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process reads the values again, since their type is made at run time."""
        return Plan, (self.values, self.root, self.kinds)

    def block(self, key: str) -> Any:
        """The typed value of one of the kinds' `blocks`."""
        return attrgetter(key)(self.params)

    def entries(self, block: str) -> Iterator[tuple[str, str, Any]]:
        """The name, the dotted key and the typed value of each entry of a block."""
        return ((name, f"{block}.{name}", entry) for name, entry in self.block(block).items())

    def systems_in(self, home: Path) -> dict[str, System]:
        """The teachers, or the pretrained starts, by name."""
        return {system.name: system for system in self.systems if system.home == home}

    def run(self, system: System, lang: str, seed: int = 1, features: str | None = None) -> Run:
        seed = seed if system.seed is None else system.seed
        return Run(system, lang, seed, self.feature_set(features) if features else None, self.root)

    def run_of_stage(self, home: str, name: str, lang: str, *rest: str) -> Run:
        """What the stage `train` makes of its arguments, which end in any seed and feature set."""
        for system in self.systems:
            count = (system.seed is None) + (system.features is not None)
            if (system.home.name, system.name, count) == (home, name, len(rest)):
                return self.run(system, lang, int(rest[0]) if rest else 1, *rest[1:])
        raise InputError(f"{PARAMS_FILE} has no such system as {name}. Add it, or mend dvc.yaml.")

    def scored_runs(self, lang: str, costly_only: bool = False) -> list[Run]:
        systems = (s for s in self.systems if s.is_scored and (s.is_costly or not costly_only))
        runs = (run for each in systems for run in each.runs(self, lang))
        sets = [None, *self.features]

        def place(run: Run) -> tuple[int, int]:
            is_of_grid = getattr(run.system, "member", run.system).is_network  # or its ensemble
            return self.kinds.index(type(run.system)), is_of_grid * sets.index(run.features_name)

        return sorted(runs, key=place)

    def teacher(self, name: str, lang: str) -> Run:
        return self.run_of_stage(paths.TEACHERS.name, name, lang)

    def task_of(self, run: Run) -> Task:
        source, train, val = self.params.corpus.source, self.splits[TRAIN], self.splits[VAL]
        if run.system.describes == "target":
            train, val = (self.descriptions[DESCRIBED + name] for name in (TRAIN, VAL))
            return Task(train, val, (source, run.lang))
        if run.system.describes == "source":
            reads, langs = None, (source, source)
        elif run.system.reverse:
            reads, langs = run.lang, (run.lang, source)
        else:
            return Task(train, val, (source, run.lang))
        train, val = (replace(each, source_lang=reads, reference_count=1) for each in (train, val))
        return Task(train, val, langs)

    def feature_set(self, name: str) -> PlannedFeatures:
        if name not in self.features:
            raise InputError(f"{PARAMS_FILE} has no features.{name}. Add it, or mend dvc.yaml.")
        return self.features[name]

    def policies(self) -> dict[str, Policy]:
        """Those to evaluate under. This loads the user's own."""
        return {name: policy_named(name) for name in self.params.evaluate.policies} | {
            name: plugin_object(entry, Policy, key, self.root)
            for name, key, entry in self.entries("evaluate.own_policies")
        }

    @property
    def all_splits(self) -> dict[str, Split]:
        """Those to translate, and those to describe."""
        return self.splits | self.descriptions

    @property
    def translates(self) -> bool:
        """A workspace that only prepares the data says so by listing no policy."""
        return bool(self.params.evaluate.policies)

    @property
    def needs_photographs(self) -> bool:
        return any(each.needs_photographs for each in self.params.features.values())

    @property
    def description_files(self) -> list[Path]:
        """Those of the feature sets that read a text about each picture."""
        return sorted({each.file for each in self.params.features.values() if each.file})

    @property
    def needs_entities(self) -> bool:
        texts = self.params.added_text.values()
        return bool(self.params.align) or any(each.text == "captions" for each in texts)

    def scored_splits(self, lang: str) -> list[Split]:
        """Not every language has every test set."""
        return _scored(self.splits, lang)

    def scored_descriptions(self, lang: str) -> list[Split]:
        return _scored(self.descriptions, lang)


@cache
def params_type(kinds: tuple[type[System], ...]) -> type[AllParams]:
    """The type of the whole file, with the blocks of these kinds."""
    inner: dict[str, Any] = {}
    outer: dict[str, Any] = {}
    for key, kind in (block for each in kinds for block in each.blocks.items()):
        parent, _, name = key.rpartition(".")
        empty: object = [] if getattr(kind, "__origin__", kind) is list else {}
        (inner if parent else outer)[name] = kind, TypeAdapter(kind).validate_python(empty)
    evaluate = create_model("Evaluate", __base__=Evaluate, **inner)
    return create_model("AllParams", __base__=AllParams, **outer, evaluate=(evaluate, evaluate()))


def shared_langs(*limits: Sequence[str] | None) -> list[str] | None:
    """The `langs` of a system that needs each of several others."""
    given = [each for each in limits if each is not None]
    return [lang for lang in given[0] if all(lang in each for each in given)] if given else None


def _scored(splits: Mapping[str, Split], lang: str) -> list[Split]:
    return [s for s in splits.values() if not data.is_train(s.name) and s.text(lang).exists()]
