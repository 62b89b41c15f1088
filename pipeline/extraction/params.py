"""One named entry of `features` in `params.yaml`."""

from pathlib import Path
from typing import Literal

from pydantic import field_validator

from simmt.features.hub import is_hub_name
from simmt.features.settings import ExtractorSettings
from simmt.pipeline.common import paths


class FeatureSet(ExtractorSettings):
    dtype: Literal["float16", "float32"] = "float16"

    @field_validator("weights")
    @classmethod
    def _is_tracked(cls, weights: str | None) -> str | None:
        if weights and not is_hub_name(weights) and paths.WEIGHTS not in Path(weights).parents:
            raise ValueError(
                f"DVC would not see a change to {weights}. Link it into {paths.WEIGHTS}/ and "
                "give that path."
            )
        return weights

    def extractor_settings(self) -> ExtractorSettings:
        return ExtractorSettings(**self.model_dump(exclude={"dtype"}))
