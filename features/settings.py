"""What decides an extractor's output, apart from the image."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, model_validator

from simmt.common.plugins import FORM, is_plugin

DEFAULT_WEIGHTS = {
    "butd": "unc-nlp/frcnn-vg-finetuned",
    "detr": "facebook/detr-resnet-50",
    "encoder": "facebook/dinov2-small",
}
DETECTORS = (*DEFAULT_WEIGHTS, "noise")
DETECTOR_OF_KEY = {"output": "encoder", "layer": "encoder", "grid": "encoder", "width": "noise"}
KEYS_OF_ANY_DETECTOR = ("detector", "weights", "options")


class ExtractorSettings(BaseModel):
    """None stands for the detector's own default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    detector: str = "butd"  # one of DETECTORS, or the user's own
    weights: str | None = None  # a path, or a name on the Hugging Face hub
    regions: PositiveInt = 36  # an encoder keeps all its cells
    short_side: PositiveInt | None = None
    long_side: PositiveInt | None = None
    selection: Literal["caffe", "port"] = "caffe"  # BUTD only
    proposals: PositiveInt | None = None  # BUTD only
    precision: Literal["float32", "float16", "int8"] = "float32"  # of the arithmetic
    output: Literal["grid", "pooled", "posteriors"] | None = None
    layer: NonNegativeInt | None = None  # of the grid, as the encoder's library numbers them
    grid: PositiveInt | None = None  # cells a side, to average the grid down to
    width: PositiveInt | None = None
    options: dict[str, Any] | None = None  # of the user's own

    @model_validator(mode="after")
    def _suits_the_detector(self) -> Self:
        if not (self.detector in DETECTORS or self.is_own):
            raise ValueError(
                f"the detector is {self.detector!r}. Use {', '.join(DETECTORS)} or {FORM}."
            )
        if self.options is not None and not self.is_own:
            raise ValueError(f"options are for a detector of your own. Drop them, or name {FORM}.")
        for key, field in ExtractorSettings.model_fields.items():
            if key in KEYS_OF_ANY_DETECTOR or getattr(self, key) == field.default:
                continue
            if self.is_own:
                raise ValueError(f"{key} does not reach a detector of your own. Use its options.")
            if (detector := DETECTOR_OF_KEY.get(key, self.detector)) != self.detector:
                raise ValueError(f"{key} is for the detector {detector}. Choose that, or drop it.")
        if not self.has_boxes and (self.grid or self.layer is not None):
            raise ValueError(f"the output {self.output} has no grid or layer. Drop them.")
        if self.detector == "encoder" and (self.long_side or self.precision != "float32"):
            raise ValueError("an encoder sees a square, in float32. Drop long_side and precision.")
        if self.weights and self.detector not in DEFAULT_WEIGHTS:
            raise ValueError(f"{self.detector} takes no weights. Drop them.")
        return self

    @property
    def is_own(self) -> bool:
        return is_plugin(self.detector)

    @property
    def weights_name(self) -> str:
        """Empty for a detector without any."""
        return self.weights or DEFAULT_WEIGHTS.get(self.detector, "")

    @property
    def has_boxes(self) -> bool:
        return self.output in (None, "grid")
