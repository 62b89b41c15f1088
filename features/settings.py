"""What decides an extractor's output, apart from the image."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

DEFAULT_WEIGHTS = {"butd": "unc-nlp/frcnn-vg-finetuned", "detr": "facebook/detr-resnet-50"}


class ExtractorSettings(BaseModel):
    """None stands for the detector's own default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    detector: Literal["butd", "detr"] = "butd"
    weights: str | None = None  # a path, or a name on the Hugging Face hub
    regions: PositiveInt = 36
    short_side: PositiveInt | None = None
    long_side: PositiveInt | None = None
    selection: Literal["caffe", "port"] = "caffe"  # BUTD only
    proposals: PositiveInt | None = None  # BUTD only
    precision: Literal["float32", "float16", "int8"] = "float32"  # of the arithmetic

    @property
    def weights_name(self) -> str:
        return self.weights or DEFAULT_WEIGHTS[self.detector]
