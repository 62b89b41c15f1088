"""Small untrained models."""

from dataclasses import replace
from functools import cache

import torch

from simmt.model.config import NetworkConfig, Shape
from simmt.model.folder import Model
from simmt.model.network import Network
from simmt.model.placeholders import with_placeholders
from simmt.model.vocabulary import EOS, Vocabulary

WORDS = list("abcdefghijkl")
OPEN_SUBWORDS = ["a", "b", "c", "ab"]
FEATURE_WIDTH = 6
EVERYWHERE = ["source-word", "source-embeddings", "encoder", "decoder", "target-embeddings"]
SHAPE = Shape(2, 2, 16, 24, 2, 0.1, 0.1, 0.1)


def vocabularies(subwords=False, copies=False):
    pieces = OPEN_SUBWORDS * subwords
    both = Vocabulary(WORDS, pieces), Vocabulary(map(str.upper, WORDS), map(str.upper, pieces))
    return tuple(map(with_placeholders, both)) if copies else both


def new_model(fusion="none", history="recompute", seed=0, subwords=False, copies=False, **shape):
    torch.manual_seed(seed + (fusion == "gated"))  # under seed 0 that one ends at once
    source, target = vocabularies(subwords, copies)
    sees, options = fusion != "none", {"into": EVERYWHERE} if fusion == "global" else {}
    config = NetworkConfig(
        replace(SHAPE, **shape),
        len(source),
        len(target),
        fusion,
        options,
        FEATURE_WIDTH * sees,
        history,
    )
    network = Network(config).eval()
    if network.fusion.remembers:
        network.fusion.remember(torch.randn(9, FEATURE_WIDTH), torch.randint(4, 16, (9, 5)))
    with torch.no_grad():
        # Large weights make the output depend on the input, and not just repeat the last word.
        for name, parameter in network.named_parameters():
            if parameter.dim() > 1 and not name.startswith(("target_embedding", "fusion")):
                parameter *= 3
        network.output_bias[EOS] = 0.3
    return Model(network, source, target, "en", "de", {"weights_digest": "0"} if sees else None)


shared_model = cache(new_model)


def random_regions(seed, count=3):
    return torch.randn(count, FEATURE_WIDTH, generator=torch.Generator().manual_seed(seed)).numpy()
