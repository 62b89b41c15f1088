"""The five blocks of `params.yaml` that declare a network, and the recipe that an entry gives."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeInt, model_validator

from simmt.model.config import Shape
from simmt.pipeline.plan import Plan, System, paths
from simmt.pipeline.plan.data import MaskName, Names
from simmt.pipeline.plan.hub import HubName
from simmt.pipeline.plan.parsing import Name, Params
from simmt.pipeline.plan.training import (
    DESCRIBING,
    Base,
    FusionChoice,
    FusionParams,
    History,
    Recipe,
    RegimeName,
    Supervision,
    Train,
    merged_train,
)


class Trained(Params):
    """What every entry may set."""

    # How much of the source training sees: `consecutive`, `prefix`, `wait-K` or `multi-path`. The
    # default is that of its start or parent, or else `prefix`.
    regime: RegimeName | None = None
    # Whether earlier target words see newly read source. The default suits the regime.
    history: History | None = None
    train: dict[str, Any] = {}  # changes to the shared block
    extra_text: list[Name] = []  # entries of `corpus.extra` or `added_text` to train on too
    learn_policy: bool = False  # afterwards, learn when to read


class Shaped(Trained):
    model: dict[str, Any] = {}  # changes to the shared block
    # The only languages to make it for. It has none that its start lacks.
    langs: list[Name] | None = None


class Pretrained(Shaped):
    """Text-only models that systems can start from. See
    docs/training.md#starting-from-a-text-only-model.
    """

    seed: NonNegativeInt = 1  # its only seed
    folder: Path | None = None  # with a trained model for each language, in place of the other keys
    # A pretrained translator to tune. See docs/systems.md#tuning-a-pretrained-translator.
    hub: HubName | None = None

    @model_validator(mode="after")
    def _is_trained_or_taken(self) -> Self:
        if self.folder and not paths.lies_in(self.folder, paths.OUTSIDE_MODELS):
            raise ValueError(
                f"DVC would not see a change to {self.folder}. Copy it into "
                f"{paths.OUTSIDE_MODELS}/ and give that path."
            )
        taken = "folder" if self.folder else "hub" if self.is_used_as_it_is else None
        if taken and (others := sorted(self.model_fields_set - {taken, "reverse", "langs"})):
            raise ValueError(
                f"a model from elsewhere is used as it is. Remove {', '.join(others)}, or "
                f"{taken}{'' if self.folder else ', or give it a `train` block to tune it'}."
            )
        return self

    @property
    def is_used_as_it_is(self) -> bool:
        """Whether it names a pretrained translator that is not to be tuned."""
        return False

    def placing(self, plan: Plan, name: str) -> dict[str, Any]:
        """The fields of `System` that say where and for what it is made."""
        is_scored = name in plan.params.evaluate.also
        place = {"home": paths.PRETRAINED, "seed": self.seed, "langs": self.langs}
        return place | {"is_scored": is_scored}


class Teacher(Pretrained):
    """Models that make added text. See docs/training.md#teachers. `reverse` and `langs` go with
    `folder` and `hub` too.
    """

    reverse: bool = False  # translate into the source language
    hub: HubName | None = None  # a pretrained translator, which is tuned only if `train` is given

    @property
    def is_used_as_it_is(self) -> bool:
        return bool(self.hub) and "train" not in self.model_fields_set

    def placing(self, plan: Plan, name: str) -> dict[str, Any]:
        own = {"home": paths.TEACHERS, "reverse": self.reverse}
        return super().placing(plan, name) | own


class TextSystem(Shaped):
    """Systems that see only text. See docs/training.md#systems-and-models."""

    start: Name | None = None  # the entry of `pretrained` to start from
    mask: MaskName | None = None  # one of `probes.masks`, to hide some source words


class OnFeatures(Supervision):
    features: list[Name] | None = None  # the feature sets to train on, by default all


class ImageSystem(TextSystem, OnFeatures):
    """Systems that also see the picture. See
    docs/training.md#supervising-attention.
    """

    fusion: FusionParams = FusionParams()  # changes to the shared block
    # Describe the picture in that language, and translate nothing.
    describes: Literal["target", "source"] | None = None

    @model_validator(mode="after")
    def _reads_nothing_if_it_describes(self) -> Self:
        for_reading = {"start", "mask", "regime", "history", "learn_policy", "regions"}
        if self.describes and (unused := sorted(self.model_fields_set & for_reading)):
            raise ValueError(f"a system that describes reads no sentence. Remove {unused[0]}.")
        return self


class FineTuning(Trained, OnFeatures):
    """The settings to train them further with.

    The network and the mask come from the parent, and so does the regime unless it is set.
    """


class FineTune(Params):
    """Training systems further. See docs/training.md#fine-tuning."""

    parents: list[Name] = []  # the image systems to train further
    # The text-only ones, each with its list of recipes, or `null` for all.
    text_parents: dict[Name, Names | None] = {}
    recipes: dict[Name, FineTuning] = {}


def recipe_of(
    plan: Plan, key: str, entry: Trained, parent: System | None, describes: bool
) -> Recipe:
    params, mistakes = plan.params, plan.mistakes
    start = parent.recipe if parent else None  # one that was trained elsewhere has none
    shared = params.train.model_dump(exclude_unset=True)
    train = mistakes.parse(Train, merged_train(shared, entry.train), f"{key}.train") or Train()
    if describes:
        train = train.model_copy(update={"validate_on": ["full"]})
    hub = getattr(entry, "hub", None)
    base = Base(is_from_hub=bool(hub)) if parent or hub else Base(params.model)
    if start:
        base = Base(start.shape, start.regime, start.history, start.base.is_from_hub)
    changes = getattr(entry, "model", {})
    shape = asdict(
        mistakes.parse(Shape, asdict(base.shape) | changes, f"{key}.model") or base.shape
    )
    fusion = getattr(entry, "fusion", None)
    return Recipe(
        train,
        Supervision(**entry.model_dump(include=set(Supervision.model_fields))),
        DESCRIBING if describes else entry.regime,
        entry.history,
        {k: v for k, v in shape.items() if k in changes or v != getattr(base.shape, k)},
        base,
        fusion and FusionChoice(params.fusion, fusion, plan.root),
        entry.mask if isinstance(entry, TextSystem) else start.mask if start else None,
        tuple(entry.extra_text),
        entry.learn_policy,
        plan.root,
        hub,
    )
