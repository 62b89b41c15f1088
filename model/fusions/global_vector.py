"""One vector for the whole image, put in as WMT17's systems did."""

import torch
from torch import Tensor

from simmt.model.config import GlobalOptions, Shape
from simmt.model.fusions.base import Projecting
from simmt.model.inputs import RegionBatch


class GlobalVector(Projecting):
    """A Transformer has no initial state. Its first position, which all others see, stands in."""

    options_type = GlobalOptions

    def __init__(self, shape: Shape, feature_width: int, options: GlobalOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.into = options.into
        self.has_source_word = "source-word" in self.into

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.global_vector(regions)

    def source_word(self, visual: RegionBatch) -> Tensor:
        return visual.features

    def source_embeddings(self, embeddings: Tensor, visual: RegionBatch, first: int) -> Tensor:
        if "source-embeddings" in self.into:
            embeddings = embeddings + visual.features
        return _started(embeddings, visual, first) if "encoder" in self.into else embeddings

    def target_embeddings(self, embeddings: Tensor, visual: RegionBatch, first: int) -> Tensor:
        if "target-embeddings" in self.into:
            embeddings = embeddings * (1 + visual.features.tanh())  # no image changes nothing
        return _started(embeddings, visual, first) if "decoder" in self.into else embeddings


def _started(embeddings: Tensor, visual: RegionBatch, first: int) -> Tensor:
    if first:
        return embeddings
    return torch.cat([embeddings[:, :1] + visual.features, embeddings[:, 1:]], dim=1)
