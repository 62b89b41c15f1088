"""A layout for training on a CPU, in which no position is worked on in vain."""

from dataclasses import dataclass

import torch
from torch import Tensor

from simmt.model.inputs import Layout


@dataclass(frozen=True)
class Shared(Layout):
    """Packed states, of which several positions may have the same. Padding unpacks as any."""

    rows: Tensor  # [batch, positions]: each one's state
    places: Tensor  # of each state's first position, counted row by row

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.places)

    def unpack(self, packed: Tensor) -> Tensor:
        return packed.index_select(0, self.rows.flatten()).view(*self.rows.shape, -1)


@dataclass(frozen=True)
class Gapless(Shared):
    """Attention can use `closed`, which has the same states without the hidden positions."""

    closed: Shared
    columns: Tensor  # [batch, positions of `closed`]: where each was, or -1 for padding

    @classmethod
    def of(cls, is_shown: Tensor, pieces: Tensor | None = None) -> "Gapless":
        """With `pieces`, sentences that begin alike share those states, as a causal encoder's can.

        All begin with the prompt. They then share its dropout too, which keeps the mean gradient.
        """
        sentences, positions = is_shown.nonzero(as_tuple=True)
        ranks = (is_shown.cumsum(dim=1) - 1)[is_shown]
        states = firsts = torch.arange(len(ranks))
        if pieces is not None:
            states, firsts = _prefixes(pieces[is_shown].tolist(), ranks.tolist())

        def grid(values: Tensor, at: Tensor, width: int) -> Tensor:
            return values.new_zeros(len(is_shown), width).index_put_((sentences, at), values)

        wide, narrow = is_shown.shape[1], int(ranks.max()) + 1
        closed = Shared(grid(states, ranks, narrow), (sentences * narrow + ranks)[firsts])
        places = (sentences * wide + positions)[firsts]
        columns = grid(positions + 1, ranks, narrow) - 1
        return cls(grid(states, positions, wide), places, closed, columns)

    def for_queries(self, mask: Tensor) -> Tensor:
        """mask: [batch, heads or 1, positions or 1, keys]."""
        if mask.shape[2] == 1:
            return mask
        return mask.take_along_dim(self.columns.clamp(min=0)[:, None, :, None], dim=2)

    def for_both(self, mask: Tensor) -> Tensor:
        """The same, where the keys are these positions too."""
        keys = self.columns[:, None, None]
        closed = self.for_queries(mask).take_along_dim(keys.clamp(min=0), dim=3)
        return closed.masked_fill(keys < 0, torch.finfo(mask.dtype).min)


def _prefixes(pieces: list[int], ranks: list[int]) -> tuple[Tensor, Tensor]:
    """The number of the prefix that each piece ends, and the first piece that ends each prefix."""
    known: dict[tuple[int, int], int] = {}
    numbers, firsts = [-1], list[int]()
    for index, (piece, rank) in enumerate(zip(pieces, ranks, strict=True)):
        numbers.append(known.setdefault((numbers[-1] if rank else -1, piece), len(known)))
        if len(known) > len(firsts):
            firsts.append(index)
    return torch.tensor(numbers[1:]), torch.tensor(firsts)
