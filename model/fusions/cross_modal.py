"""The paper's cross-modal layer (section 3.3.2) and its supervision (3.3.3)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from simmt.common.errors import InputError
from simmt.model.config import Options, Shape
from simmt.model.fusions.base import Fusion
from simmt.model.inputs import RegionBatch
from simmt.model.layers import Attention, Dropout, KeysValues, layer_norm


@dataclass(frozen=True)
class CrossModalOptions(Options):
    heads: int = 1
    dropout: float = 0.5  # on the projected regions
    standardize: bool = False  # each feature dimension, by its mean and deviation in training
    zero_start: bool = False  # start as a text-only model, which adds nothing from the regions
    geometry: bool = False  # also see each region's box, and the detector's confidence in it


class Geometry(nn.Module):
    """Embeds where a box is, how large, and how sure the detector was of it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(9, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, places: Tensor) -> Tensor:
        sides = (places[..., 2:4] - places[..., :2]).clamp(min=0.01)
        shares = torch.cat([places, sides], dim=2)
        # Each input spreads about as widely as a standardised feature.
        embedded: Tensor = self.layers(torch.cat([4 * shares - 2, sides.log() + 1.5], dim=2))
        return embedded


class CrossModalAttention(Fusion):
    """Each encoder state attends over the regions and adds what it finds."""

    options_type = CrossModalOptions
    feature_mean: Tensor
    feature_deviation: Tensor

    def __init__(self, shape: Shape, feature_width: int, options: CrossModalOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.standardize, self.zero_start = options.standardize, options.zero_start
        self.register_buffer("feature_mean", torch.zeros(feature_width))
        self.register_buffer("feature_deviation", torch.ones(feature_width))
        self.projection = nn.Sequential(
            nn.Linear(feature_width, shape.width),
            nn.LayerNorm(shape.width),
            Dropout(options.dropout),
        )
        self.attention = Attention(shape.width, options.heads, shape.attention_dropout)
        self.norm = layer_norm(shape)
        self.needs_boxes = options.geometry
        self.geometry = Geometry(shape.width) if options.geometry else None

    def calibrate(self, sample: RegionBatch) -> None:
        if self.zero_start:
            nn.init.zeros_(self.attention.output.weight)
        features = sample.features[sample.mask]
        if self.standardize and len(features) > 1:
            deviation = features.std(dim=0)
            self.feature_mean.copy_(features.mean(dim=0))
            # The floor keeps a dimension that is nearly dead in the sample from blowing up later.
            self.feature_deviation.copy_(deviation.clamp(min=0.1 * float(deviation.mean()) + 1e-6))

    def join(self, encoder_norm: nn.LayerNorm) -> None:
        # Normalising twice is normalising once, if only the second scales and shifts.
        self.norm.load_state_dict(encoder_norm.state_dict())
        encoder_norm.reset_parameters()
        nn.init.zeros_(self.attention.output.weight)

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        """Each region's key and value, side by side."""
        rows = regions.mask.any(dim=1).nonzero()[:, 0]
        if len(rows) == len(regions.mask):
            return RegionBatch(self._keys_values(regions), regions.mask)
        # Where few sentences have a picture, the others would be most of the work.
        found = self._keys_values(regions.select(rows))
        spread = found.new_zeros(*regions.mask.shape, found.shape[2]).index_copy(0, rows, found)
        return RegionBatch(spread, regions.mask)

    def _keys_values(self, regions: RegionBatch) -> Tensor:
        features = regions.features
        if self.standardize:
            features = (features - self.feature_mean).div_(self.feature_deviation)
        linear, norm, dropout = self.projection
        projected = norm(linear(features))
        if self.geometry:
            if regions.places is None:
                raise InputError(
                    "This model sees its regions' boxes (fusion.geometry), but got features alone. "
                    "Give it the entries of a store that has boxes."
                )
            projected = projected + self.geometry(regions.places)
        projected = dropout(projected)
        return torch.cat([self.attention.key(projected), self.attention.value(projected)], dim=2)

    def encoder_output(self, states: Tensor, visual: RegionBatch) -> tuple[Tensor, Tensor]:
        seen = KeysValues(*map(self.attention.split, visual.features.chunk(2, dim=2)))
        found, weights = self.attention.with_weights(states, seen, visual.mask[:, None, None, :])
        return self.norm(states + found), weights[:, 0]

    def loss(self, states: Tensor, attention: Tensor | None, alignment: Tensor) -> Tensor:
        """KL(alignment || attention) over the aligned words, per (word, region) link."""
        assert attention is not None
        divergence = alignment.xlogy(alignment) - alignment * attention.clamp(min=1e-18).log()
        return divergence.sum() / alignment.count_nonzero().clamp(min=1)
