"""How much of a sentence pair training sees: consecutive, prefix or wait-k (section 3.2.2)."""

import random
from dataclasses import dataclass

import torch
from torch import Tensor

from simmt.model.policies import wait_k_of


@dataclass(frozen=True)
class Regime:
    cut_share: float = 0.0
    wait_k: int | None = None

    @classmethod
    def named(cls, name: str) -> "Regime":
        if name.startswith("wait-"):
            return cls(wait_k=wait_k_of(name))
        return cls(cut_share=0.5 if name == "prefix" else 0.0)

    def lengths(self, source: int, target: int, chance: random.Random) -> tuple[int, int]:
        """How many ids to keep of a source (with EOS) and a target (with BOS and EOS)."""
        if chance.random() >= self.cut_share:
            return source, target
        kept = chance.randint(1, source)
        if kept == source:
            return source, target
        # A cut pair has no EOS on either side.
        return kept, min(max(2, round(kept * target / source)), target - 1)

    def read(self, source_lengths: Tensor, positions: int) -> Tensor:
        """[batch, positions or 1]: the source positions that each target position sees."""
        if self.wait_k is None:
            return source_lengths[:, None]
        schedule = self.wait_k + torch.arange(positions, device=source_lengths.device)
        return schedule.minimum(source_lengths[:, None])
