"""What training minimises."""

import math

import torch
from torch import Tensor

from simmt.model.network import Network
from simmt.model.vocabulary import PAD
from simmt.pipeline.training.batches import Batch


def smoothed_loss(log_probabilities: Tensor, gold: Tensor, smoothing: float) -> Tensor:
    """The summed KL divergence from a target with 1 - smoothing on the gold word.

    The other words, padding apart, share the rest evenly.
    log_probabilities: [words, vocabulary]; gold: [words].
    """
    confidence, share = 1 - smoothing, smoothing / (log_probabilities.shape[1] - 2)
    # One gather for both columns, since each gather costs a gradient of the full size.
    columns = torch.stack([gold, torch.full_like(gold, PAD)], dim=1)
    on_gold, on_padding = log_probabilities.gather(1, columns).sum(dim=0)
    on_others = log_probabilities.sum() - on_gold - on_padding
    entropy = -confidence * math.log(confidence) - smoothing * math.log(share or 1)
    loss: Tensor = -confidence * on_gold - share * on_others - len(gold) * entropy
    return loss


def losses(network: Network, batch: Batch, smoothing: float) -> tuple[Tensor, Tensor]:
    """The translation loss per target token, and the fusion's own loss."""
    encoded = network.encode(batch.source, network.fusion.prepare(batch.regions))
    states, _ = network.decode(batch.target[:, :-1], encoded, batch.read)
    following = batch.target[:, 1:]
    real = following != PAD  # the output layer is the dearest part, so padding skips it
    gold = following[real]
    translation = smoothed_loss(network.log_probabilities(states[real]), gold, smoothing)
    fusion = network.fusion.loss(encoded.states, encoded.attention, batch.alignment)
    return translation / max(1, len(gold)), fusion
