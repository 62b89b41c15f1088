"""Systems in `params.yaml`: shared `model`, `fusion` and `train` blocks, and each one's changes."""

import re
from collections.abc import Mapping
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

from simmt.pipeline.plan import paths
from simmt.pipeline.plan.added_text import Hub
from simmt.pipeline.plan.data import MaskName
from simmt.pipeline.plan.parsing import Name, Params, value_at


def _check_regime(name: str) -> str:
    if not re.fullmatch("consecutive|prefix|multi-path|wait-[1-9][0-9]{0,8}", name):
        raise ValueError(
            f"{name!r} is not a regime. Use consecutive, prefix, multi-path, wait-1 and so on."
        )
    return name


RegimeName = Annotated[str, AfterValidator(_check_regime)]
Share = Annotated[float, Field(ge=0, lt=1)]
MULTI_PATH: tuple[int | Literal["full"], ...] = (1, 2, 3, 5, "full")


class RiskParams(Params):
    """The last steps of a run, which learn from the BLEU of the model's own samples."""

    share: Annotated[float, Field(gt=0, le=1)] = 0.1  # of all steps, at the run's end
    lr: PositiveFloat = 0.0002
    samples: Annotated[int, Field(ge=2)] = 6  # translations drawn for each sentence
    likelihood: NonNegativeFloat = 0.3  # the weight of the usual loss beside the risk


class Train(Params):
    """The defaults are the paper's."""

    optimizer: Literal["adam", "muon"] = "adam"
    lr: PositiveFloat = 0.2  # a factor under noam; otherwise the highest rate
    fusion_lr: PositiveFloat | None = None  # in place of `lr`, for the fusion's own weights
    schedule: Literal["noam", "linear", "constant"] = "noam"
    warmup_steps: PositiveInt = 4000  # under the noam schedule
    warmup_share: Share = 0.1  # of all steps, under the linear schedule
    weight_decay: NonNegativeFloat = 0.0
    label_smoothing: Share = 0.1
    clip_norm: PositiveFloat = 1.0
    precision: Literal["float32", "tf32", "bfloat16", "auto"] = "float32"  # of matrix products
    batch_size: PositiveInt = 32
    batch_unit: Literal["sentences", "tokens"] = "sentences"
    repeat_pictured: PositiveInt = 1  # times an epoch, for each sentence that has a picture
    repeat_train: PositiveInt = 1  # the same for the split train, beside any extra text
    consistency: NonNegativeFloat = 0.0  # the weight of the divergence between two dropouts
    multi_path: Annotated[list[PositiveInt | Literal["full"]], Field(min_length=1)] = [*MULTI_PATH]
    average: PositiveInt = 1  # end on the mean of the weights at this many validations
    risk: RiskParams | None = None
    losses: dict[Name, dict[str, Any]] = {}  # further losses, from the user's plugins
    # Training ends at the first of these limits.
    epochs: PositiveInt = 100
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    patience: PositiveInt = 30  # validations without a better score
    validate_every: PositiveInt = 1  # epochs
    validate_on: Annotated[list[str], Field(min_length=1)] = ["full"]
    stop_on: Literal["bleu", "meteor", "chrf", "cider"] = "meteor"

    @model_validator(mode="after")
    def _averages_one_phase(self) -> Self:
        if self.risk and self.average > 1:
            raise ValueError("average would mix weights from before and after risk. Drop one.")
        return self


class Trained(Params):
    """What every kind of system may set."""

    regime: RegimeName = "prefix"
    history: Literal["recompute", "cache"] | None = None  # None: what suits the regime
    train: dict[str, Any] = {}
    extra_text: list[Name] = []  # entries of corpus.extra or added_text to train on too
    learn_policy: bool = False  # afterwards, learn when to read


class Shaped(Trained):
    model: dict[str, Any] = {}


class Pretrained(Shaped):
    seed: NonNegativeInt = 1
    folder: Path | None = None  # with a model for each language, in place of the other keys

    def _check_folder(self) -> None:
        if self.folder and not paths.lies_in(self.folder, paths.OUTSIDE_MODELS):
            raise ValueError(
                f"DVC would not see a change to {self.folder}. Copy it into "
                f"{paths.OUTSIDE_MODELS}/ and give that path."
            )

    @model_validator(mode="after")
    def _is_trained_or_taken(self) -> Self:
        self._check_folder()
        if self.folder and (others := sorted(self.model_fields_set - {"folder"})):
            raise ValueError(f"a folder is used as it is. Remove {', '.join(others)}, or folder.")
        return self


class Teacher(Pretrained):
    """A model that only makes added text."""

    reverse: bool = False  # it translates from the target language into the source language
    langs: list[Name] | None = None  # the only ones that it is made for; None for all
    hub: Hub | None = None  # in place of a training

    @model_validator(mode="after")
    def _is_trained_or_taken(self) -> Self:
        self._check_folder()
        taken = [key for key in ("folder", "hub") if getattr(self, key)]
        if taken and (others := sorted(self.model_fields_set - {taken[0], "reverse", "langs"})):
            raise ValueError(
                f"a model from elsewhere is used as it is. Remove {', '.join(others)}, or "
                f"{taken[0]}."
            )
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


class ImageSystem(TextSystem, Supervision, OnFeatures):
    fusion: dict[str, Any] = {}
    describes: Literal["target", "source"] | None = None  # from the picture alone, in that language

    @model_validator(mode="after")
    def _reads_nothing_if_it_describes(self) -> Self:
        for_reading = {"start", "mask", "regime", "history", "learn_policy", "regions"}
        if self.describes and (unused := sorted(self.model_fields_set & for_reading)):
            raise ValueError(f"a system that describes reads no sentence. Remove {unused[0]}.")
        return self


class FineTuning(Trained, Supervision, OnFeatures):
    """The network and the mask come from the parent, and so does the regime unless it is set."""


class FineTune(Params):
    parents: list[Name] = []
    recipes: dict[Name, FineTuning] = {}


def merged_train(shared: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The shared `train` block under a system's changes. Blocks inside it merge key by key too.

    A system that gives `losses` trains with only those, and `risk: null` turns that phase off.
    """

    def merged(ours: Any, theirs: Any) -> Any:
        is_alike = isinstance(ours, Mapping) and isinstance(theirs, Mapping)
        is_alike = is_alike and theirs.get("name", ours.get("name")) == ours.get("name")
        return {**ours, **theirs} if is_alike else theirs

    train = {**shared, **changes}
    if "risk" in changes:
        train["risk"] = merged(shared.get("risk"), changes["risk"])
    if isinstance(losses := changes.get("losses"), Mapping):
        usual = value_at(shared, "losses")
        train["losses"] = {k: merged(value_at(usual, str(k)), loss) for k, loss in losses.items()}
    return train
