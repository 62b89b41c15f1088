"""How a network is trained: the shared blocks `model`, `fusion` and `train`, under its changes."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from simmt.common.errors import InputError
from simmt.common.options import recorded_fields
from simmt.common.plugins import FORM, is_plugin
from simmt.model.config import FUSION_TRAITS, FusionTraits, Shape
from simmt.pipeline.plan.data import PolicyName
from simmt.pipeline.plan.hub import HubModel
from simmt.pipeline.plan.parsing import Misspelt, Name, Params, parse, plugin_object, value_at

if TYPE_CHECKING:
    from simmt.model.inputs import Loss

DESCRIBING = "describing"  # the regime of a system that reads no sentence
MULTI_PATH: tuple[int | Literal["full"], ...] = (1, 2, 3, 5, "full")


def _check_regime(name: str) -> str:
    if not re.fullmatch("consecutive|prefix|multi-path|wait-[1-9][0-9]{0,8}", name):
        waits = [f"wait-{k}" for k in re.findall("[1-9][0-9]{0,8}", name)]
        raise Misspelt(
            f"{name!r} is not a regime. Use consecutive, prefix, multi-path, wait-1 and so on.",
            ["consecutive", "prefix", "multi-path", *waits],
        )
    return name


def _check_fusion(name: str) -> str:
    if not (name in FUSION_TRAITS or is_plugin(name)):
        choices = ", ".join(FUSION_TRAITS)
        raise Misspelt(f"{name!r} is not a fusion. Use {choices} or {FORM}.", FUSION_TRAITS)
    return name


RegimeName = Annotated[str, AfterValidator(_check_regime)]
History = Literal["recompute", "cache"]
Share = Annotated[float, Field(ge=0, lt=1)]


class RiskParams(Params):
    """End with a minimum-risk phase. See docs/training.md#minimum-risk-training."""

    share: Annotated[float, Field(gt=0, le=1)] = 0.1  # its share of all steps
    # The peak of its own linear schedule, for all weights, with no weight decay.
    lr: PositiveFloat = 0.0002
    samples: Annotated[int, Field(ge=2)] = 6  # the translations sampled for each sentence
    likelihood: NonNegativeFloat = 0.3  # the weight that the usual loss keeps


class Train(Params):
    """Training ends at the first of `epochs`, `steps`, `minutes` and `patience`. The defaults are
    the paper's. See docs/training.md.
    """

    # Adam's betas are 0.9 and 0.98. Muon trains the layers' matrices and leaves the rest to Adam.
    # Its step is scaled so that one `lr` suits both.
    optimizer: Literal["adam", "muon"] = "adam"
    # The highest learning rate. Under `noam` it is a factor instead, and 0.2 peaks at 1.4e-4 for
    # Transformer-base.
    lr: PositiveFloat = 0.2
    fusion_lr: PositiveFloat | None = None  # replaces `lr` for the fusion's own weights
    # Multiply each tensor's rate by its root mean square, as Adafactor does, except in the fusion.
    # It suits T5, whose matrices differ twentyfold in size.
    relative_lr: bool = False
    schedule: Literal["noam", "linear", "constant"] = "noam"  # `linear` rises, then falls to 0
    warmup_steps: PositiveInt = 4000  # the warm-up under `noam`
    warmup_share: Share = 0.1  # the warm-up's share of the steps under `linear`
    weight_decay: NonNegativeFloat = 0.0  # the optimizer's weight decay
    label_smoothing: Share = 0.1  # the probability spread over the vocabulary
    clip_norm: PositiveFloat = 1.0  # the limit on the gradient's norm
    # Of matrix products. See docs/results.md#lower-precision.
    precision: Literal["float32", "tf32", "bfloat16", "auto"] = "float32"
    batch_size: PositiveInt = 32  # counted in `batch_unit`
    # Sentences of one source length, or target tokens.
    batch_unit: Literal["sentences", "tokens"] = "sentences"
    # How often an epoch uses each sentence that has a picture. Text-only systems do so too, to stay
    # fair controls.
    repeat_pictured: PositiveInt = 1
    repeat_train: PositiveInt = 1  # the same for the split `train`, beside any extra text
    consistency: NonNegativeFloat = 0.0  # the weight of the divergence between two dropouts
    # The values of k that `multi-path` draws from. One listed twice is drawn twice as often.
    multi_path: Annotated[list[PositiveInt | Literal["full"]], Field(min_length=1)] = [*MULTI_PATH]
    average: PositiveInt = 1  # end by validating the mean weights of this many last validations
    risk: RiskParams | None = None
    # The rank of LoRA, to tune a pretrained translator through that and not wholly.
    lora: PositiveInt | None = None
    losses: dict[Name, dict[str, Any]] = {}  # your own losses. See docs/plugins.md#a-loss
    epochs: PositiveInt = 100  # the most epochs
    steps: PositiveInt | None = None  # the most steps
    # A budget of time. See docs/training.md#how-long-training-runs.
    minutes: PositiveFloat | None = None
    patience: PositiveInt = 30  # the most validations without a better score
    validate_every: PositiveInt = 1  # the epochs between validations
    # The weights with the best mean score under these policies are kept.
    validate_on: Annotated[list[PolicyName], Field(min_length=1)] = ["full"]
    # That score. Here Meteor never uses paraphrases.
    stop_on: Literal["bleu", "meteor", "chrf", "cider"] = "meteor"

    @model_validator(mode="after")
    def _averages_one_phase(self) -> Self:
        if self.risk and self.average > 1:
            raise ValueError("average would mix weights from before and after risk. Drop one.")
        return self

    @model_validator(mode="after")
    def _scales_only_adam(self) -> Self:
        if self.relative_lr and (self.lora or self.optimizer != "adam"):
            raise ValueError(
                "relative_lr goes with neither Muon nor LoRA. Set `relative_lr: false`."
            )
        return self


class Supervision(Params):
    # Train on the detector's regions or the annotated boxes. Validation always uses detected
    # regions.
    regions: Literal["detected", "gold"] = "detected"
    alpha: NonNegativeFloat = 1.0  # the weight of the translation loss
    # The weight of the fusion's own loss, such as the KL loss that supervises attention, or
    # Imagination's.
    beta: NonNegativeFloat = 0.0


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


class FusionParams(Params, extra="allow"):
    """How the picture enters the network. A fusion takes only the keys that it has. See
    docs/systems.md#fusions.

    Its other keys are the options of the fusion that it names.
    """

    # The default lets the encoder's states attend over the regions. Or name a rival or a plugin.
    name: Annotated[str, AfterValidator(_check_fusion)] = "cross-modal"

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


@dataclass(frozen=True)
class FusionChoice:
    """A system's fusion. A plugin's class is loaded only when it is asked about."""

    shared: FusionParams
    own: FusionParams
    root: Path

    @property
    def name(self) -> str:
        return (self.own if "name" in self.own.model_fields_set else self.shared).name

    @cached_property
    def traits(self) -> FusionTraits:
        if not is_plugin(self.name):
            return FUSION_TRAITS[self.name]
        from simmt.model.fusions import fusion_named

        return fusion_named(self.name, self.root).traits()

    def shared_options(self) -> dict[str, Any]:
        """Those that this fusion has. One that no fusion has is the shared fusion's mistake."""
        keys = {each.name for each in fields(self.traits.options_type)}
        if self.name == self.shared.name:
            theirs = {key.name for t in FUSION_TRAITS.values() for key in fields(t.options_type)}
            keys |= self.shared.options.keys() - theirs
        return {key: value for key, value in self.shared.options.items() if key in keys}

    def options(self) -> dict[str, Any]:
        """As a model's folder keeps them."""
        parsed = parse(self.traits.options_type, self.shared_options() | self.own.options, "fusion")
        try:
            json.dumps(vars(parsed))
        except TypeError:
            raise InputError(
                f"The options of {self.name} cannot be saved. Use only numbers, text, lists and "
                "dicts."
            ) from None
        return recorded_fields(parsed)


@dataclass(frozen=True)
class Base:
    """What a recipe changes: the shared `model` block, or the model that it starts from."""

    shape: Shape = field(default_factory=Shape)
    regime: str | None = None
    history: History | None = None
    is_from_hub: bool = False  # it is, or began as, a pretrained translator


@dataclass(frozen=True)
class Recipe:
    """All the settings of one system's training."""

    train: Train
    supervision: Supervision = field(default_factory=Supervision)
    own_regime: str | None = None
    own_history: History | None = None
    own_shape: Mapping[str, Any] = field(default_factory=dict)
    base: Base = field(default_factory=Base)
    new_fusion: FusionChoice | None = None  # None keeps the start's, or sees no picture
    mask: str | None = None
    extra_text: tuple[str, ...] = ()
    learn_policy: bool = False
    root: Path = Path()
    hub: HubModel | None = None  # the pretrained translator that it tunes, in place of a start

    @property
    def shape(self) -> Shape:
        return replace(self.base.shape, **self.own_shape)

    @property
    def regime(self) -> str:
        return self.own_regime or self.base.regime or "prefix"

    @property
    def history(self) -> History:
        inherited = None if self.own_regime else self.base.history
        # Wait-k training shows each target position only its own part of the source.
        suited: History = "recompute" if self.regime in ("consecutive", "prefix") else "cache"
        return self.own_history or inherited or suited

    @property
    def rereads(self) -> bool:
        """Where all of a target sees the same source, a pretrained encoder needs no mask."""
        sees_one = self.regime in ("consecutive", "prefix") and self.history == "recompute"
        return self.base.is_from_hub and sees_one

    @property
    def can_learn_policy(self) -> bool:
        return self.history == "cache" and not self.shape.bidirectional

    @cached_property
    def plugin_losses(self) -> "tuple[Loss, ...]":
        if not self.train.losses:
            return ()
        from simmt.model.inputs import Loss

        losses = self.train.losses.items()
        return tuple(plugin_object(e, Loss, f"train.losses.{n}", self.root) for n, e in losses)

    def conflict(self) -> str | None:
        """What keeps its regime from its network, as the rest of a sentence about the system."""
        reads_whole = self.regime in ("consecutive", DESCRIBING)
        if self.shape.bidirectional and not (reads_whole and self.train.validate_on == ["full"]):
            return (
                "has a bidirectional encoder, which reads whole sentences. "
                "Give it `regime: consecutive` and `validate_on: [full]`."
            )
        if self.regime == DESCRIBING and (self.train.risk or self.shape.bidirectional):
            return (
                "describes pictures, which needs a causal encoder and no risk phase. "
                "Give it `train: {risk: null}` and `model: {bidirectional: false}`."
            )
        if self.train.lora and not self.base.is_from_hub:
            return "has no pretrained translator for train.lora to tune. Give it `lora: null`."
        if self.base.is_from_hub and self.new_fusion and self.new_fusion.name != "cross-modal":
            return "starts from a pretrained translator, which takes only the fusion cross-modal."
        if self.train.risk and self.regime == "prefix":
            return (
                "trains on cut pairs, which train.risk cannot score. "
                "Give it another regime, or `train: {risk: null}`."
            )
        return None
