"""The layers of T5, Marian and NLLB. Conversion checks them against those of transformers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.model import kernels
from simmt.model.config import HubLayers, Shape
from simmt.model.hub.gapless import Gapless
from simmt.model.inputs import Layout
from simmt.model.layers import Dropout, KeysValues, Linear

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "swish": functional.silu,
}


class Given(Linear):
    def reset_parameters(self) -> None:
        """Its weights are always loaded, and drawing them first would take seconds."""


def norm(shape: Shape, hub: HubLayers) -> nn.LayerNorm | nn.RMSNorm:
    return (nn.RMSNorm if hub.is_t5 else nn.LayerNorm)(shape.width, eps=hub.epsilon)


class Attention(nn.Module):
    def __init__(self, shape: Shape, hub: HubLayers) -> None:
        super().__init__()
        self.heads, self.dropout = hub.heads, shape.attention_dropout
        self.scale = hub.head_width**0.5 if hub.is_t5 else 1.0  # T5 does not scale its scores
        inner, bias = hub.heads * hub.head_width, not hub.is_t5
        self.query, self.key, self.value = (Given(shape.width, inner, bias) for _ in range(3))
        self.output = Given(inner, shape.width, bias)

    def keys_values(self, states: Tensor, layout: Layout) -> KeysValues:
        return KeysValues(*(self._split(part(states), layout) for part in (self.key, self.value)))

    def forward(self, states: Tensor, seen: KeysValues, mask: Tensor, layout: Layout) -> Tensor:
        queries = self._split(self.query(states) * self.scale, layout)
        heads = kernels.attend(queries, *seen, mask, self.dropout * self.training)
        joined: Tensor = self.output(layout.pack(heads.transpose(1, 2).flatten(2)))
        return joined

    def _split(self, states: Tensor, layout: Layout) -> Tensor:
        return kernels.laid_out(
            layout.unpack(states).unflatten(2, (self.heads, -1)).transpose(1, 2)
        )


class FeedForward(nn.Module):
    def __init__(self, shape: Shape, hub: HubLayers) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[hub.activation]
        self.widen = Given(shape.width, shape.feed_forward, not hub.is_t5)
        self.gate = Given(shape.width, shape.feed_forward, False) if hub.is_gated else None
        self.dropout = Dropout(shape.activation_dropout)
        self.output = Given(shape.feed_forward, shape.width, not hub.is_t5)

    def forward(self, states: Tensor) -> Tensor:
        hidden = self.activation(self.widen(states))
        if self.gate is not None:
            hidden = hidden * self.gate(states)
        output: Tensor = self.output(self.dropout(hidden))
        return output


class Source(NamedTuple):
    by_layer: list[KeysValues]
    mask: Tensor


class Stack(nn.Module):
    """An encoder or a decoder. Each part has a norm before it, and one more follows the last.

    Marian normalises after each part. That is the same, if the first part has no norm and each
    adds to its normalised input.
    """

    positions: Tensor  # T5's bias for each distance and head, or else each position's embedding

    def __init__(self, shape: Shape, hub: HubLayers, is_decoder: bool) -> None:
        super().__init__()
        self.is_t5, self.is_post_norm = hub.is_t5, hub.family == "marian"
        kinds = [Attention, *[Attention] * is_decoder, FeedForward]
        self.parts_a_layer = len(kinds)
        kinds *= shape.decoder_layers if is_decoder else shape.encoder_layers
        self.parts = nn.ModuleList(kind(shape, hub) for kind in kinds)
        self.norms = nn.ModuleList(norm(shape, hub) for _ in kinds)
        if self.is_post_norm:
            self.norms[0] = nn.Identity()
        self.norm, self.dropout = norm(shape, hub), Dropout(shape.dropout)
        columns = hub.heads if hub.is_t5 else shape.width
        self.register_buffer("positions", torch.empty(hub.positions, columns))

    def for_source(self, states: Tensor, layout: Layout) -> list[KeysValues]:
        """The encoder's states, as each layer of a decoder sees them."""
        parts = list(self.parts)[1 :: self.parts_a_layer]
        return [each.keys_values(states, layout) for each in parts if isinstance(each, Attention)]

    def forward(
        self,
        embeddings: Tensor,
        places: Tensor,
        mask: Tensor,
        layout: Layout,
        past: list[KeysValues] | None = None,
        source: Source | None = None,
    ) -> tuple[Tensor, list[KeysValues]]:
        """The states of the new positions, and the keys and values of all.

        embeddings: [batch, new, width]; places: [batch, all]; mask: [batch, 1, new or 1, all].
        """
        own, last = places[:, -embeddings.shape[1] :], len(self.positions) - 1
        if self.is_t5:
            distances = places[:, None] - own[..., None] + last // 2
            mask = mask + self.positions[distances.clamp(0, last)].permute(0, 3, 1, 2)
        else:
            embeddings = embeddings + self.positions[own.clamp(max=last)]
        states, seen = self.dropout(layout.pack(embeddings)), []
        if isinstance(layout, Gapless):
            source = source and source._replace(mask=layout.for_queries(source.mask))
            mask, layout = layout.for_both(mask), layout.closed
        for index, (part, before) in enumerate(zip(self.parts, self.norms, strict=True)):
            layer, step = divmod(index, self.parts_a_layer)
            normed = before(states)
            if not isinstance(part, Attention):
                found = part(normed)
            elif step and source:
                found = part(normed, source.by_layer[layer], source.mask, layout)
            else:
                seen.append(part.keys_values(normed, layout).after(past[layer] if past else None))
                found = part(normed, seen[-1], mask, layout)
            states = (normed if self.is_post_norm else states) + self.dropout(found)
        return self.norm(states), seen
