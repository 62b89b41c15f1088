"""The places at which a picture can enter the network, and what the fusions share."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from simmt.common.options import Options
from simmt.model import kernels
from simmt.model.config import FusionTraits, ProjectionOptions, Shape
from simmt.model.inputs import RegionBatch, Step
from simmt.model.layers import Attention, Dropout, KeysValues, Linear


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

    @classmethod
    def traits(cls) -> FusionTraits:
        needs = cls.attends, cls.needs_image, cls.remembers, cls.writes_source
        return FusionTraits(cls.options_type, *needs, has_loss=cls.loss is not Fusion.loss)

    def calibrate(self, sample: RegionBatch) -> None:
        """See some training images, once, before its first training."""

    def remember(self, images: Tensor, targets: Tensor) -> None:
        """See each training image's mean features, and the padded ids of its translation."""

    def join(self, encoder_norm: nn.LayerNorm | nn.RMSNorm) -> None:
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


class Standardising(Fusion):
    """Brings features to the network's scale."""

    feature_mean: Tensor
    feature_deviation: Tensor

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.standardize = options.standardize
        self.register_buffer("feature_mean", torch.zeros(feature_width))
        self.register_buffer("feature_deviation", torch.ones(feature_width))

    def calibrate(self, sample: RegionBatch) -> None:
        features = sample.features[sample.mask]
        if self.standardize and len(features) > 1:
            deviation = features.std(dim=0)
            self.feature_mean.copy_(features.mean(dim=0))
            # The floor keeps a dimension that is nearly dead in the sample from blowing up later.
            self.feature_deviation.copy_(deviation.clamp(min=0.1 * float(deviation.mean()) + 1e-6))

    def standardised(self, features: Tensor) -> Tensor:
        if not self.standardize:
            return features
        return (features - self.feature_mean).div_(self.feature_deviation)


class Projecting(Standardising):
    """Also brings them to its width."""

    options_type = ProjectionOptions

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.projection = nn.Sequential(
            Linear(feature_width, shape.width),
            nn.LayerNorm(shape.width),
            Dropout(options.dropout),
        )

    def join(self, encoder_norm: nn.LayerNorm | nn.RMSNorm) -> None:
        nn.init.zeros_(self.get_parameter("projection.1.weight"))

    def projected(self, regions: RegionBatch) -> Tensor:
        found: Tensor = self.projection(self.standardised(regions.features))
        return found

    def global_vector(self, regions: RegionBatch) -> RegionBatch:
        """The projected mean of the regions, as one region; zero where there are none."""
        whole = regions.averaged()
        return RegionBatch(self.projected(whole) * whole.mask[..., None], whole.mask)

    def keys_values(self, regions: RegionBatch, attentions: list[Attention]) -> RegionBatch:
        """Each region's key and value for each attention, side by side."""
        # Where few sentences have a picture, the others would be most of a CPU's work. A GPU
        # would have to be waited for, to learn which they are.
        has_picture = regions.mask.any(dim=1)
        rows = has_picture.nonzero()[:, 0] if has_picture.is_cpu and not has_picture.all() else None
        projected = self.projected(regions if rows is None else regions.select(rows))
        weights = [part.weight for each in attentions for part in (each.key, each.value)]
        found = kernels.linear(projected, torch.cat(weights))
        if rows is not None:
            found = found.new_zeros(*regions.mask.shape, found.shape[2]).index_copy(0, rows, found)
        return RegionBatch(found, regions.mask)


def attend(
    attention: Attention, states: Tensor, visual: RegionBatch, index: int = 0
) -> tuple[Tensor, Tensor]:
    """What `states` find among the `index`th keys and values, and each head's weights."""
    parts = visual.features.split(states.shape[2], dim=2)[2 * index : 2 * index + 2]
    seen = KeysValues(*(attention.split(part) for part in parts))
    return attention.with_weights(states, seen, visual.mask[:, None, None, :])
