"""The sizes of a BUTD network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    """The defaults are those of the published ResNet-101 trained on Visual Genome."""

    blocks: tuple[int, ...] = (3, 4, 23, 3)  # res2 to res5
    width: int = 64  # of the stem; the features are 32 times as wide
    proposal_width: int = 512
    anchor_sizes: tuple[int, ...] = (64, 128, 256, 512)
    anchor_ratios: tuple[float, ...] = (0.5, 1.0, 2.0)
    pooled_side: int = 14
    objects: int = 1600
    attributes: int = 400

    # How the network is meant to be run, unless the settings say otherwise.
    short_side: int = 600
    long_side: int = 1000
    proposals: int = 300
