"""CMU's describer (Jaffe 2017): a second task, in which only the first decoder's state is seen."""

from torch import Tensor, nn
from torch.nn import functional

from simmt.model import kernels
from simmt.model.config import Shape
from simmt.model.fusions.decoder_attention import DecoderSum
from simmt.model.fusions.projecting import ProjectionOptions
from simmt.model.step import Step
from simmt.model.vocabulary import PAD


class SecondDecoder(DecoderSum):
    """A GRU goes on from the decoder's last state, and writes a description in the source language.

    It never sees the picture, and is used only in training.
    """

    writes_source = True

    def __init__(self, shape: Shape, feature_width: int, options: ProjectionOptions) -> None:
        super().__init__(shape, feature_width, options)
        self.scale = shape.width**0.5
        self.start = nn.Linear(shape.width, shape.width)
        self.recurrence = nn.GRU(shape.width, shape.width, batch_first=True)
        self.norm = nn.LayerNorm(shape.width)

    def loss(self, step: Step) -> Tensor:
        assert step.source is not None and step.last_target_states
        if step.source.shape[1] < 2:  # no image of the batch has such a description
            return super().loss(step)
        table, gold = self.word_tables[0], step.source[:, 1:].flatten()
        first = self.start(step.last_target_states()).tanh().float()
        states, _ = self.recurrence(table(step.source[:, :-1]) * self.scale, first[None])
        logits = kernels.linear(self.norm(states).flatten(0, 1), table.weight)
        total = functional.cross_entropy(logits, gold, ignore_index=PAD, reduction="sum")
        return total / (gold != PAD).sum().clamp(min=1)
