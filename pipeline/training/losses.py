"""What training minimises."""

from torch import Tensor

from simmt.model.network import Network
from simmt.pipeline.training.batches import Batch
from simmt.pipeline.training.output_loss import smoothed_loss


def losses(network: Network, batch: Batch, smoothing: float) -> tuple[Tensor, Tensor]:
    """The translation loss per target token, and the fusion's own loss."""
    visual = network.fusion.prepare(batch.regions)
    encoded = network.encode(batch.source, visual, layout=batch.source_layout)
    states, _ = network.decode(
        batch.target[:, :-1], encoded, batch.read, layout=batch.target_layout
    )
    gold = batch.target_layout.pack(batch.target[:, 1:])
    translation = smoothed_loss(states, *network.output_layer(), gold, smoothing)
    fusion = network.fusion.loss(encoded.states, encoded.attention, batch.alignment)
    return translation / max(1, len(gold)), fusion
