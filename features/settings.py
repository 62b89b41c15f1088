"""What decides an extractor's output, apart from the image."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, model_validator

from simmt.common.plugins import FORM, is_plugin

DESCRIPTIONS = "descriptions"
DEFAULT_WEIGHTS = {
    "butd": "unc-nlp/frcnn-vg-finetuned",
    "detr": "facebook/detr-resnet-50",
    "encoder": "facebook/dinov2-small",
    DESCRIPTIONS: "sentence-transformers/all-MiniLM-L6-v2",
}
DETECTORS = (*DEFAULT_WEIGHTS, "noise")
# The keys that only some detectors use.
DETECTORS_OF_KEY = {
    **dict.fromkeys(("selection", "proposals"), ("butd",)),
    **dict.fromkeys(("output", "layer", "grid"), ("encoder",)),
    **dict.fromkeys(("short_side", "long_side"), ("butd", "detr", "encoder")),
    "width": ("noise",),
}
KEYS_OF_ANY_DETECTOR = ("detector", "weights", "options")


class ExtractorSettings(BaseModel):
    """None stands for the detector's own default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    # `butd` is the bottom-up, top-down Faster R-CNN with ResNet-101, and needs detectron2. `detr`
    # pools DETR's backbone, and does not. `encoder` is any image encoder, `descriptions` reads a
    # text about each picture, `noise` is a random control, and `plugins/FILE.py:Class` your own.
    detector: str = "butd"
    # A name on the Hugging Face hub, or a path under `data/weights`. BUTD reads the published
    # `.caffemodel`, `.pkl` and `.bin` files, strictly and with restricted unpickling. The others
    # take a folder with `model.safetensors`, `config.json` and, for an encoder of transformers,
    # `preprocessor_config.json`. A text encoder has its tokenizer's files instead.
    weights: str | None = None
    # The most to keep of an image. Empty places are masked, never filled with copies. An encoder
    # keeps all its cells, and a description all its words.
    regions: PositiveInt = 36
    # The image's shorter side in pixels, by default 600 for BUTD and 320 for DETR. An encoder sees
    # a square, by default of its own size.
    short_side: PositiveInt | None = None
    long_side: PositiveInt | None = None  # the limit on the longer side, by default 5/3 of that
    # `caffe` is the paper's non-maximum suppression, for each class on the proposals. The PyTorch
    # `port` suppresses the refined boxes, which then do not give back the same features.
    selection: Literal["caffe", "port"] = "caffe"
    proposals: PositiveInt | None = None  # the boxes considered in each image, by default 300
    # The type to compute in; all approximate `float32`. `int8` only keeps the features that earlier
    # releases made so. See docs/features.md#precision.
    precision: Literal["float32", "float16", "bfloat16", "int8", "auto"] = "float32"
    # The grid of cells (the default), one vector, or the classes' probabilities.
    output: Literal["grid", "pooled", "posteriors"] | None = None
    # The grid's layer as timm or transformers numbers them, by default the last.
    layer: NonNegativeInt | None = None
    grid: PositiveInt | None = None  # average the grid down to this many cells a side
    width: PositiveInt | None = None  # the vectors' width, by default 2048
    options: dict[str, Any] | None = None  # the settings of your own detector

    @model_validator(mode="after")
    def _suits_the_detector(self) -> Self:
        if not (self.detector in DETECTORS or self.is_plugin):
            raise ValueError(
                f"the detector is {self.detector!r}. Use {', '.join(DETECTORS)} or {FORM}."
            )
        if self.options is not None and not self.is_plugin:
            raise ValueError(f"options are for a detector of your own. Drop them, or name {FORM}.")
        for key, field in ExtractorSettings.model_fields.items():
            if key in KEYS_OF_ANY_DETECTOR or getattr(self, key) == field.default:
                continue
            if self.is_plugin:
                raise ValueError(f"{key} does not reach a detector of your own. Use its options.")
            if self.detector not in (users := DETECTORS_OF_KEY.get(key, DETECTORS)):
                raise ValueError(
                    f"{key} is for the detector {' or '.join(users)}, and {self.detector} would "
                    "ignore it. Remove it."
                )
        if not self.has_boxes and (self.grid or self.layer is not None):
            raise ValueError(f"the output {self.output} has no grid or layer. Drop them.")
        if self.detector == "encoder" and self.long_side:
            raise ValueError("an encoder sees a square. Drop long_side.")
        if self.detector == "encoder" and self.precision in ("float16", "int8"):
            raise ValueError("an encoder computes in float32 or bfloat16. Drop precision.")
        if self.reads_text and self.precision not in ("float32", "auto"):
            raise ValueError("descriptions are encoded in float32. Drop precision.")
        if self.reads_text and self.regions != ExtractorSettings.model_fields["regions"].default:
            raise ValueError("a description has a region for each of its words. Drop regions.")
        if self.detector == "noise" and self.precision == "bfloat16":
            raise ValueError("noise is drawn in float32. Drop precision.")
        if self.weights and self.detector not in DEFAULT_WEIGHTS:
            raise ValueError(f"{self.detector} takes no weights. Drop them.")
        return self

    @property
    def is_plugin(self) -> bool:
        return is_plugin(self.detector)

    @property
    def reads_text(self) -> bool:
        """Whether it takes a description of the picture, and not the pixels."""
        return self.detector == DESCRIPTIONS

    @property
    def weights_name(self) -> str:
        """Empty for a detector without any."""
        return self.weights or DEFAULT_WEIGHTS.get(self.detector, "")

    @property
    def has_boxes(self) -> bool:
        return self.output in (None, "grid") and not self.reads_text


def reads_text(provenance: Mapping[str, Any] | None) -> bool:
    """Whether a store, or a model's features, came from descriptions of the pictures."""
    return bool((provenance or {}).get("settings", {}).get("detector") == DESCRIPTIONS)


def without_ignored_keys(recorded: dict[str, Any]) -> dict[str, Any]:
    """Recorded settings, with the default for any key that the first release took and ignored."""
    fields, detector = ExtractorSettings.model_fields, recorded.get("detector")
    ignored = [key for key, users in DETECTORS_OF_KEY.items() if detector not in users]
    return recorded | {key: fields[key].default for key in ignored if key in recorded}
