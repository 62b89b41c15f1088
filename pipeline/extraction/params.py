"""One named entry of `features` in `params.yaml`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import field_validator, model_validator

from simmt.features.hub import is_hub_name
from simmt.features.settings import ExtractorSettings
from simmt.pipeline.common import paths


class FeatureSet(ExtractorSettings):
    dtype: Literal["float16", "float32"] = "float16"
    store: Path | None = None  # imported features, in place of all the other keys

    @field_validator("weights")
    @classmethod
    def _is_tracked(cls, weights: str | None) -> str | None:
        if weights and not is_hub_name(weights) and paths.WEIGHTS not in Path(weights).parents:
            raise ValueError(
                f"DVC would not see a change to {weights}. Link it into {paths.WEIGHTS}/ and "
                "give that path."
            )
        return weights

    @model_validator(mode="after")
    def _is_imported_or_extracted(self) -> Self:
        if self.store is None:
            return self
        if self.store.parent != paths.IMPORTED or self.store.suffix != ".h5":
            raise ValueError(
                f"DVC would not see a change to {self.store}. Link the output of `simmt import` "
                f"to {paths.IMPORTED}/NAME.h5 and give that path."
            )
        if others := sorted(self.model_fields_set - {"store"}):
            raise ValueError(f"a store is used as it is. Remove {', '.join(others)}, or store.")
        return self

    @property
    def describes_boxes(self) -> bool:
        """Imported features come without their detector, and a pooled vector has no places."""
        if self.is_own:
            # These load torch.
            from simmt.features.extending import Extractor
            from simmt.features.own import own_class

            return own_class(self).pool is not Extractor.pool
        return self.has_boxes and not self.store

    def extractor_settings(self) -> ExtractorSettings:
        return ExtractorSettings(**self.model_dump(exclude={"dtype", "store"}))
