"""Attention over the regions in every decoder layer, beside that over the source."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.model import kernels
from simmt.model.config import ProjectionOptions, Shape
from simmt.model.fusions.base import Projecting, attend
from simmt.model.inputs import RegionBatch, Step
from simmt.model.layers import Attention
from simmt.model.vocabulary import PAD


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
        return attend(self.layers[layer], queries, visual, layer)[1].mean(dim=1)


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


class SecondDecoder(DecoderSum):
    """A GRU goes on from the decoder's last state, and writes a description in the source language.

    It never sees the picture, and is used only in training (CMU's describer, Jaffe 2017).
    """

    writes_source = True

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.scale = shape.width**0.5
        self.start = nn.Linear(shape.width, shape.width)
        self.recurrence = nn.GRU(shape.width, shape.width, batch_first=True)
        self.norm = nn.LayerNorm(shape.width)

    def loss(self, step: Step) -> Tensor:
        if step.source.shape[1] < 2:  # no image of the batch has such a description
            return super().loss(step)
        table, gold = self.word_tables[0], step.source[:, 1:].flatten()
        first = self.start(step.last_target_states()).tanh().float()
        states, _ = self.recurrence(table(step.source[:, :-1]) * self.scale, first[None])
        logits = kernels.linear(self.norm(states).flatten(0, 1), table.weight)
        total = functional.cross_entropy(logits, gold, ignore_index=PAD, reduction="sum")
        return total / (gold != PAD).sum().clamp(min=1)
