"""Attention over the regions in every decoder layer, beside that over the source."""

import torch
from torch import Tensor, nn

from simmt.model.config import Shape
from simmt.model.fusions.projecting import (
    Projecting,
    ProjectionOptions,
    attend,
    attend_with_all_heads,
)
from simmt.model.inputs import RegionBatch
from simmt.model.layers import Attention


class DecoderSum(Projecting):
    """The two contexts are added (LIUM-CVC; DEC-ATT of Caglayan et al. 2020)."""

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.layers = [
            Attention(shape.width, shape.heads, shape.attention_dropout)
            for _ in range(shape.decoder_layers)
        ]
        self.attentions = nn.ModuleList(self.layers)

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.keys_values(regions, self.layers)

    def decoder_attention(
        self, layer: int, visual: RegionBatch, queries: Tensor, context: Tensor
    ) -> Tensor:
        return context + attend(self.layers[layer], queries, visual, layer)[0]

    def weights(self, layer: int, visual: RegionBatch, queries: Tensor) -> Tensor:
        """[batch, target positions, regions], the mean of the heads."""
        return attend_with_all_heads(self.layers[layer], queries, visual, layer)[1].mean(dim=1)


class DecoderHierarchical(DecoderSum):
    """A second attention weighs the two contexts (CUNI; Imankulova et al. 2020)."""

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.judges = nn.ModuleList(
            nn.Sequential(
                nn.Linear(2 * shape.width, shape.width), nn.Tanh(), nn.Linear(shape.width, 1, False)
            )
            for _ in self.layers
        )

    def decoder_attention(
        self, layer: int, visual: RegionBatch, queries: Tensor, context: Tensor
    ) -> Tensor:
        found, _ = attend(self.layers[layer], queries, visual, layer)
        of_text, of_image = (
            self.judges[layer](torch.cat([queries, each], dim=2)) for each in (context, found)
        )
        share = torch.sigmoid(of_image - of_text) * visual.mask.any(dim=1)[:, None, None]
        return context + share * (found - context)
