"""What a loss sees of one training step."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from simmt.common.options import Options
from simmt.model.inputs import RegionBatch


@dataclass(frozen=True)
class Step:
    source_mask: Tensor  # [batch, source positions]; False on padding
    source_states: Tensor  # [batch, source positions, width], after the fusion
    visual: RegionBatch  # from the fusion's `prepare`
    attention: Tensor | None  # [batch, source positions, regions]
    alignment: Tensor  # the same shape: where attention should fall, or zeros
    target_states: Tensor  # [target ids of the whole batch, width]
    gold: Tensor  # [target ids]: what each of those should predict
    output_layer: tuple[Tensor, Tensor]
    source: Tensor | None = None  # [batch, source positions]: the ids
    last_target_states: Callable[[], Tensor] | None = None  # [batch, width]

    def logits(self) -> Tensor:
        """[target ids, vocabulary]. Training itself never holds them all, so they cost extra."""
        return functional.linear(self.target_states, *self.output_layer).float()


@dataclass(frozen=True)
class Loss(Options, ABC):
    """A further loss. Derive a frozen dataclass, whose fields are its params."""

    @abstractmethod
    def __call__(self, step: Step) -> Tensor:
        """One number, which is added to the others."""
