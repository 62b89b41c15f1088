"""The places at which a picture can enter the network."""

from typing import Any, ClassVar

from torch import Tensor, nn

from simmt.common.options import Options
from simmt.model.config import Shape
from simmt.model.inputs import RegionBatch
from simmt.model.step import Step


class Fusion(nn.Module):
    """Each hook does nothing until it is overridden, so this class itself is text-only.

    States are [batch, positions, width]. A hook treats each position by itself: decoding gives it
    only the new ones, and the values at padding mean nothing. A sentence may have no regions.
    The network gives every matrix Xavier's values and every bias zeros, after `__init__`.
    """

    options_type: ClassVar[type[Options]] = Options
    attends: ClassVar[bool] = False  # whether `encoder_output` gives attention over the regions
    needs_image: ClassVar[bool] = True  # to translate
    needs_boxes = False  # whether it reads `RegionBatch.places`
    has_source_word = False
    remembers: ClassVar[bool] = False  # whether it wants `remember` to be called
    writes_source: ClassVar[bool] = False  # whether a describer's loss wants source sentences
    word_tables: tuple[nn.Embedding, nn.Embedding]  # the network's, of the source and of the target

    def __init__(self, shape: Shape, feature_width: int, options: Any) -> None:
        super().__init__()

    def calibrate(self, sample: RegionBatch) -> None:
        """See some training images, once, before its first training."""

    def remember(self, images: Tensor, targets: Tensor) -> None:
        """See each training image's mean features, and the padded ids of its translation."""

    def join(self, encoder_norm: nn.LayerNorm) -> None:
        """Join a trained text-only network, changing what that computes as little as it can."""

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        """The work that needs only the image. The other hooks get the result."""
        return regions

    def source_word(self, visual: RegionBatch) -> Tensor:
        """With `has_source_word`: an embedding [batch, 1, width] that leads, and costs no read."""
        raise NotImplementedError

    def source_embeddings(self, embeddings: Tensor, visual: RegionBatch, first: int) -> Tensor:
        """`first` is the position of the first of them in its sentence."""
        return embeddings

    def encoder_output(self, states: Tensor, visual: RegionBatch) -> tuple[Tensor, Tensor | None]:
        """What the decoder sees, and any attention over regions: [batch, positions, regions]."""
        return states, None

    def target_embeddings(self, embeddings: Tensor, visual: RegionBatch, first: int) -> Tensor:
        return embeddings

    def decoder_attention(
        self, layer: int, visual: RegionBatch, queries: Tensor, context: Tensor
    ) -> Tensor:
        """Replaces `context`, which is what a decoder layer took from the source."""
        return context

    def loss(self, step: Step) -> Tensor:
        """A second loss, weighted by beta."""
        return step.source_states.new_zeros(())

    def measures(self, states: Tensor, visual: RegionBatch) -> dict[str, Tensor]:
        """Numbers for the report, [batch, positions], from the whole input of `encoder_output`."""
        return {}
