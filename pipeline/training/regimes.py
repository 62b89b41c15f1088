"""How much of a sentence pair training sees: section 3.2.2's regimes, and multi-path wait-k."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from simmt.pipeline.plan.training import DESCRIBING, MULTI_PATH

WHOLE = 10**6  # a k that no sentence reaches


@dataclass(frozen=True)
class Regime:
    cut_share: float = 0.0
    waits: tuple[int, ...] = (WHOLE,)  # each pair is trained under one of these k
    describes: bool = False  # the decoder sees only the first position, an empty sentence's EOS

    @classmethod
    def named(cls, name: str, paths: Sequence[int | str] = MULTI_PATH) -> "Regime":
        if name == "multi-path":
            return cls(waits=tuple(WHOLE if k == "full" else int(k) for k in paths))
        if name == DESCRIBING:
            return cls(describes=True)
        if name.startswith("wait-"):
            return cls(waits=(int(name.removeprefix("wait-")),))
        return cls(cut_share=0.5 if name == "prefix" else 0.0)

    def cuts(self, rng: random.Random) -> bool:
        return rng.random() < self.cut_share

    def lengths(self, source: int, target: int, rng: random.Random) -> tuple[int, int]:
        """How many words to keep of a source (with EOS) and a target (with BOS and EOS)."""
        kept = rng.randint(1, source)
        if kept == source:
            return source, target
        # A cut pair has no EOS on either side.
        return kept, min(max(2, round(kept * target / source)), target - 1)

    def read(self, source_ends: Tensor, target_ends: Tensor, rng: random.Random) -> Tensor:
        """[batch, target positions or 1]: the source positions that each target position sees.

        The arguments mark the ids that end a word, EOS and BOS among them: [batch, positions].
        """
        if self.describes:
            return torch.ones(len(source_ends), 1, dtype=torch.long)
        if self.waits == (WHOLE,):
            target_ends = target_ends[:, :1]  # every position sees the same
        waits = torch.tensor(rng.choices(self.waits, k=len(source_ends)))
        return visible_positions(source_ends, target_ends, waits)


def visible_positions(source_ends: Tensor, target_ends: Tensor, waits: Tensor) -> Tensor:
    """As `Regime.read`, given each row's k."""
    complete = source_ends.cumsum(dim=1)
    words = complete[:, -1:].minimum(waits[:, None] + target_ends.cumsum(dim=1) - 1)
    return torch.searchsorted(complete, words) + 1
