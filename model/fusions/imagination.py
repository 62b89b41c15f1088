"""Imagination (Elliott and Kádár 2017): the image is something to predict, not an input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.model.config import ImaginationOptions, Shape
from simmt.model.fusions.base import Standardising
from simmt.model.inputs import RegionBatch, Step
from simmt.model.layers import Dropout


class Imagination(Standardising):
    options_type = ImaginationOptions
    needs_image = False

    def __init__(self, shape: Shape, feature_width: int, options: ImaginationOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.margin = options.margin
        self.imagine = nn.Sequential(
            Dropout(options.dropout), nn.Linear(shape.width, feature_width), nn.Tanh()
        )

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        whole = regions.averaged()
        directions = functional.normalize(self.standardised(whole.features), dim=2)
        return RegionBatch(directions, whole.mask)

    def loss(self, step: Step) -> Tensor:
        """A prediction should be nearer its own image than the batch's others, by the margin."""
        has_picture, real = step.visual.mask[:, 0], step.source_mask[..., None]
        means = (step.source_states * real).sum(dim=1) / real.sum(dim=1)
        cosines = self._directions(means) @ step.visual.features[:, 0].T
        shortfalls = (self.margin - cosines.diagonal()[:, None] + cosines).relu()
        is_other = ~torch.eye(len(cosines), dtype=torch.bool, device=cosines.device)
        is_pair = is_other & has_picture & has_picture[:, None]
        return (shortfalls * is_pair).sum() / is_pair.sum().clamp(min=1)

    def measures(self, states: Tensor, visual: RegionBatch) -> dict[str, Tensor]:
        """The cosine between the image and what the words so far make of it."""
        counts = torch.arange(1, states.shape[1] + 1, device=states.device)[:, None]
        return {"imagined": (self._directions(states.cumsum(1) / counts) * visual.features).sum(2)}

    def _directions(self, means: Tensor) -> Tensor:
        return functional.normalize(self.imagine(means), dim=-1)
