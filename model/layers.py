"""The parts of a pre-norm Transformer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from simmt.model import kernels
from simmt.model.config import Shape
from simmt.model.inputs import PADDED, Layout
from simmt.model.kernels import Mask

MAX_POSITIONS = 2048
ROTARY_BASE = 100  # sentences are short


class KeysValues(NamedTuple):
    keys: Tensor  # [batch, heads, positions, width / heads]
    values: Tensor

    def after(self, earlier: "KeysValues | None") -> "KeysValues":
        if earlier is None:
            return self
        return KeysValues(*(torch.cat(pair, dim=2) for pair in zip(earlier, self, strict=True)))

    def select(self, rows: Tensor) -> "KeysValues":
        return KeysValues(self.keys.index_select(0, rows), self.values.index_select(0, rows))


def layer_norm(shape: Shape) -> nn.LayerNorm:
    return nn.LayerNorm(shape.width, eps=1e-6)


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, states: Tensor) -> Tensor:
        return kernels.dropout(states, self.rate) if self.training else states


class Linear(nn.Linear):
    def forward(self, states: Tensor) -> Tensor:
        return kernels.linear(states, self.weight, self.bias)


class Positions(nn.Module):
    """Adds interleaved sinusoids. As in the authors' code, each channel has its own frequency."""

    table: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        channels = torch.arange(shape.width)
        angles = torch.arange(MAX_POSITIONS)[:, None] / 10_000 ** (channels / shape.width)
        table = torch.where(channels % 2 == 0, angles.sin(), angles.cos())
        self.register_buffer("table", table, persistent=False)
        self.dropout = Dropout(shape.dropout)

    def forward(self, embeddings: Tensor, first: int, layout: Layout) -> Tensor:
        placed = embeddings + self.table[first : first + embeddings.shape[1]]
        output: Tensor = self.dropout(layout.pack(placed))
        return output


def projected_heads(
    states: Tensor, parts: Sequence[nn.Linear], heads: int, layout: Layout
) -> Sequence[Tensor]:
    """Each part's product with the states, as [batch, heads, positions, width / heads]."""
    if len(parts) == 1 or not torch.is_grad_enabled():  # decoding would join them for every word
        return [_split(part(states), heads, layout) for part in parts]
    joined = layout.unpack(kernels.linear(states, torch.cat([part.weight for part in parts])))
    stacked = joined.unflatten(2, (len(parts), heads, -1)).permute(2, 0, 3, 1, 4)
    return kernels.laid_out(stacked).unbind()


def _split(states: Tensor, heads: int, layout: Layout) -> Tensor:
    return kernels.laid_out(layout.unpack(states).unflatten(2, (heads, -1)).transpose(1, 2))


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = dropout
        self.query = Linear(width, width, bias=False)
        self.key = Linear(width, width, bias=False)
        self.value = Linear(width, width, bias=False)
        self.output = Linear(width, width, bias=False)

    def forward(
        self, states: Tensor, seen: KeysValues, mask: Mask, layout: Layout = PADDED
    ) -> Tensor:
        """The mask broadcasts to [batch, heads, queries, keys], and hides no query's every key."""
        return self._attend(self.split(self.query(states), layout), seen, mask, layout)

    def with_weights(self, states: Tensor, seen: KeysValues, real: Tensor) -> tuple[Tensor, Tensor]:
        """Also returns the weights before dropout. Where `real` marks no key, both are zero."""
        queries = self.split(self.query(states))
        scores = queries @ seen.keys.mT * queries.shape[-1] ** -0.5
        weights = scores.where(real, torch.finfo(scores.dtype).min).softmax(dim=-1) * real
        dropped = kernels.dropout(weights, self.dropout * self.training)
        return self._join(dropped @ seen.values), weights

    def split(self, states: Tensor, layout: Layout = PADDED) -> Tensor:
        """As [batch, heads, positions, width / heads]."""
        return _split(states, self.heads, layout)

    def _attend(self, queries: Tensor, seen: KeysValues, mask: Mask, layout: Layout) -> Tensor:
        heads = kernels.attend(queries, *seen, mask, self.dropout * self.training)
        return self._join(heads, layout)

    def _join(self, heads: Tensor, layout: Layout = PADDED) -> Tensor:
        joined: Tensor = self.output(layout.pack(heads.transpose(1, 2).flatten(2)))
        return joined


class SelfAttention(Attention):
    """With `rotary`, pairs of channels of queries and keys turn with position (Su et al. 2021)."""

    turns: Tensor | None  # [positions, width / heads / 2], complex

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape.width, shape.heads, shape.attention_dropout)
        pairs = shape.width // shape.heads // 2
        angles = torch.arange(MAX_POSITIONS)[:, None] / ROTARY_BASE ** (torch.arange(pairs) / pairs)
        self.register_buffer(
            "turns", (1j * angles).exp() if shape.rotary else None, persistent=False
        )

    def after(
        self, states: Tensor, past: KeysValues | None, mask: Mask, layout: Layout
    ) -> tuple[Tensor, KeysValues]:
        """What `states` find in the past and in themselves, and the keys and values of both."""
        first = past.keys.shape[2] if past else 0
        parts = self.query, self.key, self.value
        queries, keys, values = projected_heads(states, parts, self.heads, layout)
        seen = KeysValues(self._turned(keys, first), values).after(past)
        return self._attend(self._turned(queries, first), seen, mask, layout), seen

    def _turned(self, heads: Tensor, first: int) -> Tensor:
        if self.turns is None:
            return heads
        pairs = torch.view_as_complex(heads.float().unflatten(3, (-1, 2)))
        turned = pairs * self.turns[first : first + heads.shape[2]]
        return torch.view_as_real(turned).flatten(3).to(heads.dtype)


def feed_forward(shape: Shape) -> nn.Module:
    return nn.Sequential(
        layer_norm(shape),
        Linear(shape.width, shape.feed_forward),
        nn.ReLU(),
        Dropout(shape.activation_dropout),
        Linear(shape.feed_forward, shape.width),
    )


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.self_norm = layer_norm(shape)
        self.self_attention = SelfAttention(shape)
        self.feed_forward = feed_forward(shape)
        self.dropout = Dropout(shape.dropout)

    def forward(
        self, states: Tensor, layout: Layout, past: KeysValues | None, mask: Mask
    ) -> tuple[Tensor, KeysValues]:
        """Returns the new states, and the keys and values of all source positions so far."""
        found, seen = self.self_attention.after(self.self_norm(states), past, mask, layout)
        states = states + self.dropout(found)
        return states + self.dropout(self.feed_forward(states)), seen


class DecoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.self_norm = layer_norm(shape)
        self.self_attention = SelfAttention(shape)
        self.source_norm = layer_norm(shape)
        self.source_attention = Attention(shape.width, shape.heads, shape.attention_dropout)
        self.feed_forward = feed_forward(shape)
        self.dropout = Dropout(shape.dropout)

    def forward(
        self,
        states: Tensor,
        layout: Layout,
        past: KeysValues | None,
        self_mask: Mask,
        source: KeysValues,
        source_mask: Tensor,
        fuse: Callable[[Tensor, Tensor], Tensor],
    ) -> tuple[Tensor, KeysValues]:
        """Returns the new states, and the keys and values of all target positions so far."""
        found, seen = self.self_attention.after(self.self_norm(states), past, self_mask, layout)
        states = states + self.dropout(found)
        normed = self.source_norm(states)
        context = fuse(normed, self.source_attention(normed, source, source_mask, layout))
        states = states + self.dropout(context)
        return states + self.dropout(self.feed_forward(states)), seen
