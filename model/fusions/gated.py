"""Gated fusion (Wu et al. 2021), and selective attention (Li et al. 2022)."""

import torch
from torch import Tensor, nn

from simmt.model.config import ProjectionOptions, Shape
from simmt.model.fusions.base import Projecting, attend
from simmt.model.fusions.cross_modal import alignment_loss
from simmt.model.inputs import RegionBatch, Step
from simmt.model.layers import Attention


class Gated(Projecting):
    """Adds the image's vector to each encoder state, through a gate that is computed from both."""

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.gate = nn.Linear(2 * shape.width, shape.width)

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.global_vector(regions)

    def encoder_output(self, states: Tensor, visual: RegionBatch) -> tuple[Tensor, Tensor | None]:
        found, weights = self._look(states, visual)
        return states + self._opening(states, found) * found, weights

    def measures(self, states: Tensor, visual: RegionBatch) -> dict[str, Tensor]:
        return {"gate": self._opening(states, self._look(states, visual)[0]).mean(dim=2)}

    def _look(self, states: Tensor, visual: RegionBatch) -> tuple[Tensor, Tensor | None]:
        return visual.features.expand_as(states), None

    def _opening(self, states: Tensor, found: Tensor) -> Tensor:
        return torch.sigmoid(self.gate(torch.cat([states, found], dim=2)))


class Selective(Gated):
    """The same gate, over what one head of attention finds among the patches."""

    attends = True

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.attention = Attention(shape.width, 1, shape.attention_dropout)

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.keys_values(regions, [self.attention])

    def loss(self, step: Step) -> Tensor:
        return alignment_loss(step)

    def _look(self, states: Tensor, visual: RegionBatch) -> tuple[Tensor, Tensor]:
        found, weights = attend(self.attention, states, visual)
        return found, weights[:, 0]
