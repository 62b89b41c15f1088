"""How much of a sentence pair training sees: section 3.2.2's regimes, and multi-path wait-k."""

import random
from dataclasses import dataclass

import torch
from torch import Tensor

from simmt.model.policies import wait_k_of

WHOLE = 10**6  # a k that no sentence reaches
MULTI_PATH = (1, 2, 3, 5, WHOLE)


@dataclass(frozen=True)
class Regime:
    cut_share: float = 0.0
    waits: tuple[int, ...] = (WHOLE,)  # each pair is trained under one of these k

    @classmethod
    def named(cls, name: str) -> "Regime":
        if name == "multi-path":
            return cls(waits=MULTI_PATH)
        if name.startswith("wait-"):
            return cls(waits=(wait_k_of(name) or WHOLE,))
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

    def read(self, source_lengths: Tensor, positions: int, chance: random.Random) -> Tensor:
        """[batch, positions or 1]: the source positions that each target position sees."""
        if self.waits == (WHOLE,):
            return source_lengths[:, None]
        waits = source_lengths.new_tensor(chance.choices(self.waits, k=len(source_lengths)))
        schedule = waits[:, None] + torch.arange(positions, device=source_lengths.device)
        return schedule.minimum(source_lengths[:, None])
