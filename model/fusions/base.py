"""The places at which a picture can enter the network."""

from typing import Any, ClassVar

from torch import Tensor, nn

from simmt.model.config import Options, Shape
from simmt.model.inputs import RegionBatch


class Fusion(nn.Module):
    """Each hook does nothing until it is overridden, so this class itself is text-only.

    States are [batch, positions, width]. A hook treats each position by itself: decoding gives it
    only the new ones, and the values at padding mean nothing.
    """

    options_type: ClassVar[type[Options]] = Options
    needs_boxes = False  # whether it reads `RegionBatch.places`

    def __init__(self, shape: Shape, feature_width: int, options: Any) -> None:
        super().__init__()

    def calibrate(self, sample: RegionBatch) -> None:
        """See some training images, once, before its first training."""

    def join(self, encoder_norm: nn.LayerNorm) -> None:
        """Join a trained text-only network, changing what that computes as little as it can."""

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        """The work that needs only the image. The other hooks get the result."""
        return regions

    def source_embeddings(self, embeddings: Tensor, visual: RegionBatch) -> Tensor:
        return embeddings

    def encoder_output(self, states: Tensor, visual: RegionBatch) -> tuple[Tensor, Tensor | None]:
        """What the decoder sees, and any attention over regions: [batch, positions, regions]."""
        return states, None

    def target_embeddings(self, embeddings: Tensor, visual: RegionBatch) -> Tensor:
        return embeddings

    def decoder_attention(
        self, layer: int, visual: RegionBatch, queries: Tensor, context: Tensor
    ) -> Tensor:
        """Replaces `context`, which is what a decoder layer took from the source."""
        return context

    def loss(self, states: Tensor, attention: Tensor | None, alignment: Tensor) -> Tensor:
        """A second loss, weighted by beta, from what `encoder_output` returned."""
        return states.new_zeros(())
