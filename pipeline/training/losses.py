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
    further: Tensor  # the consistency loss and those from plugins
    encoded: Encoded


def losses(
    network: Network,
    batch: Batch,
    smoothing: float,
    plugins: Sequence[Loss] = (),
    consistency: float = 0,
) -> Losses:
    translation, step, encoded = _one_pass(network, batch, smoothing)
    further = sum((loss(step) for loss in plugins), translation.new_zeros(()))
    if consistency:  # R-Drop (Liang et al. 2021)
        again, other, _ = _one_pass(network, batch, smoothing)
        translation = (translation + again) / 2
        further = further + consistency * _divergence(step, other)
    return Losses(translation, network.fusion.loss(step), further, encoded)


def _one_pass(network: Network, batch: Batch, smoothing: float) -> tuple[Tensor, Step, Encoded]:
    visual, layout = network.prepare(batch.regions), batch.target_layout
    encoded = network.encode(batch.source, visual, layout=batch.source_layout)
    packed, _ = network.decode(batch.target[:, :-1], encoded, batch.read, layout=layout)
    gold, output_layer = layout.pack(batch.target[:, 1:]), network.output_layer()
    states, gold = packed.flatten(0, -2), gold.flatten()
    words = (gold != PAD).sum().clamp(min=1)
    translation = smoothed_loss(states, *output_layer, gold, smoothing) / words

    def last_states() -> Tensor:
        places = ((batch.target[:, 1:] != PAD).sum(dim=1) - 1).clamp(min=0)
        return layout.unpack(packed).take_along_dim(places[:, None, None], dim=1)[:, 0]

    seen = encoded.states, visual, encoded.attention, batch.alignment
    step = Step(batch.source != PAD, *seen, states, gold, output_layer, batch.source, last_states)
    return translation, step, encoded


def _divergence(one: Step, other: Step) -> Tensor:
    """The mean of the two KL divergences, per target id. The softmaxes' sums cancel out of it."""
    ours, theirs, is_real = one.logits(), other.logits(), one.gold != PAD
    each = ((ours.softmax(dim=1) - theirs.softmax(dim=1)) * (ours - theirs)).sum(dim=1) / 2
    return (each * is_real).sum() / is_real.sum().clamp(min=1)
