"""Reading what was written about the most similar training images (NICT, Zhang et al. 2017)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.model import kernels
from simmt.model.config import NeighboursOptions, Shape
from simmt.model.fusions.base import Fusion, attend
from simmt.model.inputs import RegionBatch
from simmt.model.layers import Attention, Dropout
from simmt.model.vocabulary import PAD

AXES = 128  # of an image's key
LONGEST = 24  # ids of a description
# A training image must not find itself, whose description is the answer. Rounding, or extracting
# it again on another machine, moves a key by less than this.
SAME_IMAGE = 0.995
MEMORY = ("centre", "axes", "keys", "descriptions")


class Neighbours(Fusion):
    """Every decoder layer also attends over their words. The model's weights hold all of them."""

    options_type = NeighboursOptions
    remembers = True
    centre: Tensor  # [feature width]
    axes: Tensor  # [feature width, axes]
    keys: Tensor  # [images, axes], of length 1
    descriptions: Tensor  # [images, positions]

    def __init__(self, shape: Shape, feature_width: int, options: NeighboursOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.count, self.scale = options.images, shape.width**0.5
        self.register_buffer("centre", torch.zeros(feature_width))
        self.register_buffer("axes", torch.zeros(feature_width, 1))
        self.register_buffer("keys", torch.zeros(1, 1))
        self.register_buffer("descriptions", torch.full((1, 1), PAD))
        self.register_load_state_dict_pre_hook(_make_room)  # type: ignore[no-untyped-call]
        self.places = nn.Embedding(LONGEST, shape.width)
        self.ranks = nn.Embedding(options.images, shape.width)
        self.norm, self.dropout = nn.LayerNorm(shape.width), Dropout(options.dropout)
        self.layers = [
            Attention(shape.width, shape.heads, shape.attention_dropout)
            for _ in range(shape.decoder_layers)
        ]
        self.attentions = nn.ModuleList(self.layers)

    def join(self, encoder_norm: nn.LayerNorm | nn.RMSNorm) -> None:
        for each in self.layers:
            nn.init.zeros_(each.output.weight)

    def remember(self, images: Tensor, targets: Tensor) -> None:
        self.centre = images.mean(dim=0)
        centred = (images - self.centre).double()
        self.axes = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -AXES:].float()
        self.axes = self.axes.contiguous()
        self.keys, self.descriptions = self._keys_of(images), targets[:, :LONGEST].contiguous()

    def _keys_of(self, images: Tensor) -> Tensor:
        return functional.normalize((images - self.centre) @ self.axes, dim=1)

    def nearest(self, regions: RegionBatch) -> tuple[Tensor, Tensor]:
        """[batch, images]: their rows in the memory, and whether there is such an image."""
        whole = regions.averaged()
        with torch.autocast(whole.features.device.type, enabled=False):
            likeness = self._keys_of(whole.features[:, 0].float()) @ self.keys.T
        likeness = likeness.masked_fill(likeness > SAME_IMAGE, -torch.inf)
        best, rows = likeness.topk(min(self.count, len(self.keys)))
        return rows, best.isfinite() & whole.mask

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        rows, is_found = self.nearest(regions)
        ids = self.descriptions[rows]  # [batch, images, positions]
        words = self.word_tables[1](ids) * self.scale + self.places.weight[: ids.shape[2]]
        words = words + self.ranks.weight[: ids.shape[1], None]
        weights = [part.weight for each in self.layers for part in (each.key, each.value)]
        seen = kernels.linear(self.dropout(self.norm(words.flatten(1, 2))), torch.cat(weights))
        return RegionBatch(seen, ((ids != PAD) & is_found[..., None]).flatten(1))

    def decoder_attention(
        self, layer: int, visual: RegionBatch, queries: Tensor, context: Tensor
    ) -> Tensor:
        return context + attend(self.layers[layer], queries, visual, layer)[0]


def _make_room(fusion: Neighbours, tensors: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """The memory is as large as the training set was."""
    for name in (each for each in MEMORY if prefix + each in tensors):
        setattr(fusion, name, getattr(fusion, name).new_empty(tensors[prefix + name].shape))
