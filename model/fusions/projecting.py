"""What the fusions share: bringing features to the network's scale and width."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from simmt.model import kernels
from simmt.model.config import Shape, Sizes
from simmt.model.fusions.base import Fusion
from simmt.model.inputs import RegionBatch
from simmt.model.layers import Attention, Dropout, KeysValues


@dataclass(frozen=True)
class ProjectionOptions(Sizes):
    dropout: float = 0.5  # on the projected features
    standardize: bool = False  # each feature dimension, by its mean and deviation in training


class Standardising(Fusion):
    feature_mean: Tensor
    feature_deviation: Tensor

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.standardize = options.standardize
        self.register_buffer("feature_mean", torch.zeros(feature_width))
        self.register_buffer("feature_deviation", torch.ones(feature_width))

    def calibrate(self, sample: RegionBatch) -> None:
        features = sample.features[sample.mask]
        if self.standardize and len(features) > 1:
            deviation = features.std(dim=0)
            self.feature_mean.copy_(features.mean(dim=0))
            # The floor keeps a dimension that is nearly dead in the sample from blowing up later.
            self.feature_deviation.copy_(deviation.clamp(min=0.1 * float(deviation.mean()) + 1e-6))

    def standardised(self, features: Tensor) -> Tensor:
        if not self.standardize:
            return features
        return (features - self.feature_mean).div_(self.feature_deviation)


class Projecting(Standardising):
    options_type = ProjectionOptions

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.projection = nn.Sequential(
            nn.Linear(feature_width, shape.width),
            nn.LayerNorm(shape.width),
            Dropout(options.dropout),
        )

    def join(self, encoder_norm: nn.LayerNorm) -> None:
        nn.init.zeros_(self.get_parameter("projection.1.weight"))

    def projected(self, regions: RegionBatch) -> Tensor:
        found: Tensor = self.projection(self.standardised(regions.features))
        return found

    def global_vector(self, regions: RegionBatch) -> RegionBatch:
        """The projected mean of the regions, as one region; zero where there are none."""
        whole = regions.averaged()
        return RegionBatch(self.projected(whole) * whole.mask[..., None], whole.mask)

    def keys_values(self, regions: RegionBatch, attentions: list[Attention]) -> RegionBatch:
        """Each region's key and value for each attention, side by side."""
        # Where few sentences have a picture, the others would be most of a CPU's work. A GPU
        # would have to be waited for, to learn which they are.
        has_picture = regions.mask.any(dim=1)
        rows = has_picture.nonzero()[:, 0] if has_picture.is_cpu and not has_picture.all() else None
        projected = self.projected(regions if rows is None else regions.select(rows))
        weights = [part.weight for each in attentions for part in (each.key, each.value)]
        found = kernels.linear(projected, torch.cat(weights))
        if rows is not None:
            found = found.new_zeros(*regions.mask.shape, found.shape[2]).index_copy(0, rows, found)
        return RegionBatch(found, regions.mask)


def attend(
    attention: Attention, states: Tensor, visual: RegionBatch, index: int = 0
) -> tuple[Tensor, Tensor]:
    """What `states` find among the `index`th keys and values, and the first head's weights."""
    found, weights = attend_with_all_heads(attention, states, visual, index)
    return found, weights[:, 0]


def attend_with_all_heads(
    attention: Attention, states: Tensor, visual: RegionBatch, index: int
) -> tuple[Tensor, Tensor]:
    parts = visual.features.split(states.shape[2], dim=2)[2 * index : 2 * index + 2]
    seen = KeysValues(*(attention.split(part) for part in parts))
    return attention.with_weights(states, seen, visual.mask[:, None, None, :])
