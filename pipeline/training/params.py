"""Systems in `params.yaml`: shared `model`, `fusion` and `train` blocks, and each one's changes."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from simmt.common.errors import InputError
from simmt.common.options import recorded_fields
from simmt.common.plugins import FORM, is_plugin
from simmt.model.config import Shape
from simmt.model.fusions import FUSIONS, fusion_named
from simmt.model.policies import WAIT_K, policy_named
from simmt.pipeline.common import paths
from simmt.pipeline.common.params import PARAMS_FILE, Name, Params, StageParams, parse
from simmt.pipeline.corpus.params import MaskName


def _check_policy(name: str) -> str:
    policy_named(name)
    return name


def _check_regime(name: str) -> str:
    if not re.fullmatch(f"consecutive|prefix|multi-path|{WAIT_K}", name):
        raise ValueError(
            f"{name!r} is not a regime. Use consecutive, prefix, multi-path, wait-1 and so on."
        )
    return name


PolicyName = Annotated[str, AfterValidator(_check_policy)]
RegimeName = Annotated[str, AfterValidator(_check_regime)]
Share = Annotated[float, Field(ge=0, lt=1)]
MULTI_PATH: tuple[int | Literal["full"], ...] = (1, 2, 3, 5, "full")


class RiskParams(Params):
    """The last steps of a run, which learn from the BLEU of the model's own samples."""

    share: Annotated[float, Field(gt=0, le=1)] = 0.1  # of the steps
    lr: PositiveFloat = 0.0002
    samples: Annotated[int, Field(ge=2)] = 6  # of each sentence
    likelihood: NonNegativeFloat = 0.3  # the weight that is left to the references' own loss


class Train(Params):
    """The defaults are the paper's."""

    optimizer: Literal["adam", "muon"] = "adam"
    lr: PositiveFloat = 0.2  # a factor under noam; otherwise the highest rate
    fusion_lr: PositiveFloat | None = None  # in place of `lr`, for the fusion's own weights
    schedule: Literal["noam", "linear", "constant"] = "noam"
    warmup_steps: PositiveInt = 4000  # noam
    warmup_share: Share = 0.1  # linear
    weight_decay: NonNegativeFloat = 0.0
    label_smoothing: Share = 0.1
    clip_norm: PositiveFloat = 1.0
    precision: Literal["float32", "bfloat16", "auto"] = "float32"  # of the products
    batch_size: PositiveInt = 32
    batch_unit: Literal["sentences", "tokens"] = "sentences"
    repeat_pictured: PositiveInt = 1  # times an epoch, for each sentence that has a picture
    multi_path: Annotated[list[PositiveInt | Literal["full"]], Field(min_length=1)] = [*MULTI_PATH]
    average: PositiveInt = 1  # the last validation is of the mean weights of so many
    risk: RiskParams | None = None
    losses: dict[Name, dict[str, Any]] = {}  # the user's own
    # Training ends at the first of these limits.
    epochs: PositiveInt = 100
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    patience: PositiveInt = 30  # validations without a better score
    validate_every: PositiveInt = 1  # epochs
    validate_on: Annotated[list[PolicyName], Field(min_length=1)] = ["full"]
    stop_on: Literal["bleu", "meteor", "chrf"] = "meteor"

    @model_validator(mode="after")
    def _averages_one_phase(self) -> Self:
        if self.risk and self.average > 1:
            raise ValueError("average would mix weights from before and after risk. Drop one.")
        return self

    @property
    def patience_in_force(self) -> float:
        """Stopping early would skip a risk phase."""
        return math.inf if self.risk else self.patience

    def in_risk_phase(self) -> "Train":
        """It has one rate of its own, which rises and falls again."""
        assert self.risk
        own = {"schedule": "linear", "lr": self.risk.lr, "fusion_lr": None, "weight_decay": 0.0}
        return self.model_copy(update=own)


class Trained(Params):
    """What every kind of system may set."""

    regime: RegimeName = "prefix"
    history: Literal["recompute", "cache"] | None = None  # None: what suits the regime
    train: dict[str, Any] = {}
    extra_text: list[Name] = []  # entries of corpus.extra to train on too


class Shaped(Trained):
    model: dict[str, Any] = {}


class Pretrained(Shaped):
    seed: NonNegativeInt = 1
    folder: Path | None = None  # with a model for each language, in place of the other keys

    @model_validator(mode="after")
    def _is_trained_or_taken(self) -> Self:
        if self.folder and paths.OUTSIDE_MODELS not in self.folder.parents:
            raise ValueError(
                f"DVC would not see a change to {self.folder}. Copy it into "
                f"{paths.OUTSIDE_MODELS}/ and give that path."
            )
        if self.folder and (others := sorted(self.model_fields_set - {"folder"})):
            raise ValueError(f"a folder is used as it is. Remove {', '.join(others)}, or folder.")
        return self


class TextSystem(Shaped):
    start: Name | None = None  # an entry of `pretrained`
    mask: MaskName | None = None


class Supervision(Params):
    regions: Literal["detected", "gold"] = "detected"
    alpha: NonNegativeFloat = 1.0
    beta: NonNegativeFloat = 0.0  # towards a word's gold boxes, or the regions that overlap them


class OnFeatures(Params):
    features: list[Name] | None = None  # the only feature sets to train on; None for all

    def uses(self, features: str) -> bool:
        return self.features is None or features in self.features


class ImageSystem(TextSystem, Supervision, OnFeatures):
    fusion: dict[str, Any] = {}


class FineTuning(Trained, Supervision, OnFeatures):
    """The network and the mask come from the parent, and so does the regime unless it is set."""


class FineTune(Params):
    parents: list[Name] = []
    recipes: dict[Name, FineTuning] = {}


@dataclass(frozen=True)
class System:
    """A system with the shared blocks merged in."""

    train: Train
    regime: str
    history: Literal["recompute", "cache"]
    supervision: Supervision
    mask: str | None = None
    extra_text: tuple[str, ...] = ()


def check_reading(shape: Shape, system: System, where: str) -> None:
    reads_whole = system.regime == "consecutive" and system.train.validate_on == ["full"]
    if shape.bidirectional and not reads_whole:
        raise InputError(
            f"{PARAMS_FILE}: {where} has a bidirectional encoder, which reads whole sentences. "
            "Give it `regime: consecutive` and `validate_on: [full]`."
        )
    if system.train.risk and system.regime == "prefix":
        raise InputError(
            f"{PARAMS_FILE}: {where} trains on cut pairs, which train.risk cannot score. "
            "Give it another regime, or `train: {risk: null}`."
        )


class SystemsParams(StageParams):
    model: dict[str, Any] = {}
    fusion: dict[str, Any] = {}
    train: dict[str, Any] = {}
    pretrained: dict[Name, Pretrained] = {}
    text_systems: dict[Name, TextSystem] = {}
    image_systems: dict[Name, ImageSystem] = {}
    fine_tune: FineTune = FineTune()

    def system(self, entry: Trained, where: str, parent: Mapping[str, Any] = {}) -> System:
        """`parent` is the training record of the model that it starts from, if any."""
        inherits = bool(parent) and "regime" not in entry.model_fields_set
        regime = parent["regime"] if inherits else entry.regime
        # Wait-k training shows each target position only its own part of the source.
        suited = "recompute" if regime in ("consecutive", "prefix") else "cache"
        history: Any = entry.history or (parent["history"] if inherits else suited)
        parse(Train, self.train, "train")
        train = parse(Train, self.train | entry.train, f"{where}.train")
        supervision = Supervision(**entry.model_dump(include=set(Supervision.model_fields)))
        mask = getattr(entry, "mask", parent.get("mask"))
        return System(train, regime, history, supervision, mask, tuple(entry.extra_text))

    def shape(self, entry: Shaped, where: str, inherited: Shape | None = None) -> Shape:
        """`inherited` is that of the model that it starts from, and replaces the shared block."""
        parse(Shape, self.model, "model")
        shared = asdict(inherited) if inherited else self.model
        shape = parse(Shape, shared | entry.model, f"{where}.model")
        if inherited and (fixed := [key for key in entry.model if not key.endswith("dropout")]):
            raise InputError(
                f"{PARAMS_FILE}: {where} takes its {fixed[0]} from its start. Drop it."
            )
        return shape

    def fusion_of(self, entry: ImageSystem, where: str) -> tuple[str, dict[str, Any]]:
        """The name and options. A fusion takes those of the shared options that it has."""
        shared_name = self.fusion.get("name", "cross-modal")
        name = entry.fusion.get("name", shared_name)
        where = f"{where}.fusion" if entry.fusion else "fusion"
        known = [each for each in FUSIONS if each != "none"]
        if not (name in known or is_plugin(name)):
            raise InputError(
                f"{PARAMS_FILE}: {where}.name is {name!r}. Use {', '.join(known)} or {FORM}."
            )
        kind = fusion_named(name).options_type
        keys = {each.name for each in fields(kind)}
        if name == shared_name:  # it answers for the keys that no fusion has
            theirs = {key.name for each in FUSIONS.values() for key in fields(each.options_type)}
            keys |= self.fusion.keys() - theirs
        options = {key: value for key, value in self.fusion.items() if key in keys} | entry.fusion
        options.pop("name", None)
        parsed = parse(kind, options, where)
        try:
            json.dumps(vars(parsed))  # as a model's folder keeps them
        except TypeError:
            raise InputError(
                f"The options of {name} cannot be saved. Use only numbers, text, lists and dicts."
            ) from None
        return name, recorded_fields(parsed)
