"""The paper's cross-modal layer (section 3.3.2) and its supervision (3.3.3)."""

import torch
from torch import Tensor, nn

from simmt.common.errors import InputError
from simmt.model.config import CrossModalOptions, Shape
from simmt.model.fusions.base import Projecting, attend
from simmt.model.inputs import RegionBatch, Step
from simmt.model.layers import Attention, layer_norm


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


class CrossModalAttention(Projecting):
    """Each encoder state attends over the regions and adds what it finds."""

    options_type = CrossModalOptions
    attends = True

    def __init__(self, shape: Shape, feature_width: int, options: CrossModalOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.zero_start, self.needs_boxes = options.zero_start, options.geometry
        self.attention = Attention(shape.width, options.heads, shape.attention_dropout)
        self.norm = layer_norm(shape)
        self.geometry = Geometry(shape.width) if options.geometry else None

    def calibrate(self, sample: RegionBatch) -> None:
        super().calibrate(sample)
        if self.zero_start:
            nn.init.zeros_(self.attention.output.weight)

    def join(self, encoder_norm: nn.LayerNorm | nn.RMSNorm) -> None:
        # Normalising twice is normalising once, if only the second scales and shifts.
        self.norm.load_state_dict(encoder_norm.state_dict())
        encoder_norm.reset_parameters()
        nn.init.zeros_(self.attention.output.weight)

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.keys_values(regions, [self.attention])

    def projected(self, regions: RegionBatch) -> Tensor:
        if self.geometry is None:
            return super().projected(regions)
        if regions.places is None:
            raise InputError(
                "This model sees its regions' boxes (fusion.geometry), but got features alone. "
                "Give it the entries of a store that has boxes."
            )
        linear, norm, dropout = self.projection
        seen = norm(linear(self.standardised(regions.features))) + self.geometry(regions.places)
        dropped: Tensor = dropout(seen)
        return dropped

    def encoder_output(self, states: Tensor, visual: RegionBatch) -> tuple[Tensor, Tensor]:
        found, weights = attend(self.attention, states, visual)
        return self.norm(states + found), weights[:, 0]

    def loss(self, step: Step) -> Tensor:
        return alignment_loss(step)


def alignment_loss(step: Step) -> Tensor:
    """KL(alignment || attention) over the aligned words, per (word, region) link."""
    assert step.attention is not None
    alignment = step.alignment
    divergence = alignment.xlogy(alignment) - alignment * step.attention.clamp(min=1e-18).log()
    return divergence.sum() / alignment.count_nonzero().clamp(min=1)
