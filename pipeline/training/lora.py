"""Tuning a pretrained translator through low-rank changes to its matrices (Hu et al. 2022)."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor

from simmt.model.network import Network

MATRICES = r"\w+_stack\.parts\.\d+\.(query|key|value|output|widen|gate)"


@contextmanager
def through_lora(network: Network, rank: int | None, seed: int = 0) -> Iterator[None]:
    """Meanwhile only those changes and the fusion learn. Then they are merged into the matrices."""
    if not rank:
        yield
        return
    import peft  # slow to load

    torch.manual_seed(seed)
    # With this scale one learning rate suits every rank (Kalajdzievski 2023).
    config = peft.LoraConfig(r=rank, lora_alpha=16, use_rslora=True, target_modules=MATRICES)
    adapted = peft.LoraModel(network, config, "default")
    network.fusion.requires_grad_()
    yield
    adapted.merge_and_unload()


def load_tuned(network: Network, weights: Mapping[str, Tensor], rank: int | None) -> None:
    """A checkpoint has LoRA's changes apart, and a finished model has them merged."""
    with through_lora(network, None if weights.keys() == network.state_dict().keys() else rank):
        network.load_state_dict(weights)
