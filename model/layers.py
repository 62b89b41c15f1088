"""The parts of a pre-norm Transformer. Masks are True where attention is allowed."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.model.config import Shape

MAX_POSITIONS = 2048


class KeysValues(NamedTuple):
    keys: Tensor  # [batch, heads, positions, width / heads]
    values: Tensor

    def then(self, later: "KeysValues") -> "KeysValues":
        return KeysValues(*(torch.cat(pair, dim=2) for pair in zip(self, later, strict=True)))

    def select(self, rows: Tensor) -> "KeysValues":
        return KeysValues(self.keys[rows], self.values[rows])


def layer_norm(shape: Shape) -> nn.LayerNorm:
    return nn.LayerNorm(shape.width, eps=1e-6)


class Positions(nn.Module):
    """Adds interleaved sinusoids. As in the authors' code, each channel has its own frequency."""

    table: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        channels = torch.arange(shape.width)
        angles = torch.arange(MAX_POSITIONS)[:, None] / 10_000 ** (channels / shape.width)
        table = torch.where(channels % 2 == 0, angles.sin(), angles.cos())
        self.register_buffer("table", table, persistent=False)
        self.dropout = shape.dropout

    def forward(self, embeddings: Tensor, first: int = 0) -> Tensor:
        placed = embeddings + self.table[first : first + embeddings.shape[1]]
        return functional.dropout(placed, self.dropout, self.training)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = dropout
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    def keys_values(self, states: Tensor) -> KeysValues:
        return KeysValues(self._split(self.key(states)), self._split(self.value(states)))

    def forward(self, states: Tensor, seen: KeysValues, mask: Tensor | None) -> Tensor:
        """states: [batch, queries, width]; mask: broadcasts to [batch, heads, queries, keys]."""
        queries = self._split(self.query(states))
        dropout = self.dropout if self.training else 0.0
        return self._join(functional.scaled_dot_product_attention(queries, *seen, mask, dropout))

    def with_weights(self, states: Tensor, seen: KeysValues, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Also returns the weights before dropout. With every key masked, both are zero."""
        queries = self._split(self.query(states))
        scores = queries @ seen.keys.mT * queries.shape[-1] ** -0.5
        weights = scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(dim=-1) * mask
        dropped = functional.dropout(weights, self.dropout, self.training)
        return self._join(dropped @ seen.values), weights

    def _split(self, states: Tensor) -> Tensor:
        by_head: Tensor = states.unflatten(-1, (self.heads, -1))
        return by_head.transpose(1, 2)

    def _join(self, heads: Tensor) -> Tensor:
        joined: Tensor = self.output(heads.transpose(1, 2).flatten(2))
        return joined


def feed_forward(shape: Shape) -> nn.Module:
    return nn.Sequential(
        layer_norm(shape),
        nn.Linear(shape.width, shape.feed_forward),
        nn.ReLU(),
        nn.Dropout(shape.activation_dropout),
        nn.Linear(shape.feed_forward, shape.width),
    )


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.self_norm = layer_norm(shape)
        self.self_attention = Attention(shape.width, shape.heads, shape.attention_dropout)
        self.feed_forward = feed_forward(shape)
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        normed = self.self_norm(states)
        seen = self.self_attention.keys_values(normed)
        states = states + self.dropout(self.self_attention(normed, seen, mask))
        output: Tensor = states + self.dropout(self.feed_forward(states))
        return output


class DecoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.self_norm = layer_norm(shape)
        self.self_attention = Attention(shape.width, shape.heads, shape.attention_dropout)
        self.source_norm = layer_norm(shape)
        self.source_attention = Attention(shape.width, shape.heads, shape.attention_dropout)
        self.feed_forward = feed_forward(shape)
        self.dropout = nn.Dropout(shape.dropout)

    def forward(
        self,
        states: Tensor,
        past: KeysValues | None,
        self_mask: Tensor,
        source: KeysValues,
        source_mask: Tensor,
        fuse: Callable[[Tensor, Tensor], Tensor],
    ) -> tuple[Tensor, KeysValues]:
        """Returns the new states, and the keys and values of all target positions so far."""
        normed = self.self_norm(states)
        seen = self.self_attention.keys_values(normed)
        seen = past.then(seen) if past else seen
        states = states + self.dropout(self.self_attention(normed, seen, self_mask))
        normed = self.source_norm(states)
        context = fuse(normed, self.source_attention(normed, source, source_mask))
        states = states + self.dropout(context)
        return states + self.dropout(self.feed_forward(states)), seen
