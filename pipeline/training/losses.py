"""What training minimises."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from simmt.model.network import Encoded, Network
from simmt.model.step import Loss, Step
from simmt.model.vocabulary import PAD
from simmt.pipeline.training.batches import Batch
from simmt.pipeline.training.output_loss import smoothed_loss


class Losses(NamedTuple):
    translation: Tensor  # per target id
    fusion: Tensor
    further: Tensor  # the sum of the losses from plugins
    encoded: Encoded


def losses(
    network: Network, batch: Batch, smoothing: float, plugins: Sequence[Loss] = ()
) -> Losses:
    visual = network.prepare(batch.regions)
    encoded = network.encode(batch.source, visual, layout=batch.source_layout)
    states, _ = network.decode(
        batch.target[:, :-1], encoded, batch.read, layout=batch.target_layout
    )
    gold, output_layer = batch.target_layout.pack(batch.target[:, 1:]), network.output_layer()
    states, gold = states.flatten(0, -2), gold.flatten()
    words = (gold != PAD).sum().clamp(min=1)
    translation = smoothed_loss(states, *output_layer, gold, smoothing) / words
    seen = encoded.states, visual, encoded.attention, batch.alignment
    step = Step(batch.source != PAD, *seen, states, gold, output_layer)
    further = sum((loss(step) for loss in plugins), translation.new_zeros(()))
    return Losses(translation, network.fusion.loss(step), further, encoded)
