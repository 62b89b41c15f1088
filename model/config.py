"""All that it takes to build a network. This loads no torch, so settings can be checked quickly."""

from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal

from simmt.common.options import Options

Place = Literal["source-word", "source-embeddings", "encoder", "decoder", "target-embeddings"]


@dataclass(frozen=True)
class Sizes(Options):
    """Its whole numbers are positive, and its dropouts are shares."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name.endswith("dropout"):
                if not 0 <= value < 1:
                    raise ValueError(f"{name} is {value}; it must be from 0 to under 1.")
            elif type(value) is int and value < 1:
                raise ValueError(f"{name} is {value}; it must be 1 or more.")


@dataclass(frozen=True)
class Shape(Sizes):
    """The network is a pre-norm Transformer with a causal encoder. The defaults are the paper's,
    Transformer-base. See docs/training.md#systems-and-models.
    """

    encoder_layers: int = 6  # the encoder's depth
    decoder_layers: int = 6  # the decoder's depth
    width: int = 512  # the width of the states
    feed_forward: int = 2048  # the width of the feed-forward layers
    heads: int = 8  # the number of attention heads
    dropout: float = 0.1  # on the embeddings and each sub-layer's output
    attention_dropout: float = 0.1  # on the attention weights
    activation_dropout: float = 0.1  # inside the feed-forward layers
    rotary: bool = False  # add rotary positions in self-attention to the sinusoids
    bidirectional: bool = False  # the encoder sees all the source, so only `full` can translate
    shared_embeddings: bool = False  # one table for source and target; needs `vocabulary.shared`

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads ({self.heads}).")
        if self.rotary and self.width // self.heads % 2:
            raise ValueError(f"rotary needs a width that is a multiple of {2 * self.heads}.")


@dataclass(frozen=True)
class ProjectionOptions(Sizes):
    dropout: float = 0.5  # on the projected features
    standardize: bool = False  # by each dimension's mean and deviation in 256 training images


@dataclass(frozen=True)
class CrossModalOptions(ProjectionOptions):
    heads: int = 1  # attention heads, of which only the first is supervised and scored
    # Begin with a zero output matrix, so that random visual input does not slow early training.
    zero_start: bool = False
    geometry: bool = False  # also embed each region's box and the detector's confidence


@dataclass(frozen=True)
class GlobalOptions(ProjectionOptions):
    into: tuple[Place, ...] = ("source-word",)  # where the image's vector goes

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.into:
            raise ValueError("into is empty. List where the vector goes.")


@dataclass(frozen=True)
class ImaginationOptions(ProjectionOptions):
    dropout: float = 0.0  # on the mean of the encoder's states
    margin: float = 0.1  # by which a prediction must prefer its own image


@dataclass(frozen=True)
class NeighboursOptions(Sizes):
    dropout: float = 0.5  # on the words that are found
    images: int = 3  # how many similar training images to use


@dataclass(frozen=True)
class FusionTraits:
    """What a fusion takes and needs. `Fusion` explains each."""

    options_type: type[Options] = ProjectionOptions
    attends: bool = False
    needs_image: bool = True
    remembers: bool = False
    writes_source: bool = False
    has_loss: bool = False


# A test holds these equal to what the classes in `fusions/` say of themselves.
FUSION_TRAITS = MappingProxyType(
    {
        "cross-modal": FusionTraits(CrossModalOptions, attends=True, has_loss=True),
        "gated": FusionTraits(),
        "selective": FusionTraits(attends=True, has_loss=True),
        "decoder-sum": FusionTraits(),
        "decoder-hierarchical": FusionTraits(),
        "global": FusionTraits(GlobalOptions),
        "imagination": FusionTraits(ImaginationOptions, needs_image=False, has_loss=True),
        "neighbours": FusionTraits(NeighboursOptions, remembers=True),
        "second-decoder": FusionTraits(writes_source=True, has_loss=True),
    }
)


@dataclass(frozen=True)
class HubLayers:
    """What `Shape` does not say of a network that began as a pretrained translator."""

    name: str  # on the hub, or its folder
    family: Literal["t5", "marian", "m2m_100"]  # NLLB has the network of M2M100
    heads: int
    head_width: int
    activation: str
    is_gated: bool
    is_tied: bool  # whether the output matrix is the table of embeddings
    epsilon: float
    embedding_scale: float
    output_scale: float
    positions: int  # or T5's distances; any beyond them count as the last
    prompt: list[int]  # the ids that tell the encoder the languages
    start: list[int]  # and the decoder

    @property
    def is_t5(self) -> bool:
        return self.family == "t5"


@dataclass(frozen=True)
class NetworkConfig:
    shape: Shape
    source_size: int
    target_size: int
    fusion: str = "none"
    fusion_options: dict[str, Any] = field(default_factory=dict)
    feature_width: int = 0  # 0 for a network that sees no image
    # Whether earlier target positions are run again against newly read source, or kept.
    history: Literal["recompute", "cache"] = "recompute"
    describes: bool = False  # it writes from the picture alone, and its source is empty
    hub: HubLayers | None = None
    # Whether that translator's encoder stays bidirectional, and starts again after each read.
    rereads: bool = False
