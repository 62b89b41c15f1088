"""`Network` for a stream on a CPU, in NumPy.

One word is so little arithmetic that torch spends most of the time finding its functions.
States are [positions, width]; keys and values are [positions, 2, heads, width / heads].
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from simmt.model.fusions.base import Fusion
from simmt.model.inputs import RegionBatch
from simmt.model.layers import Attention
from simmt.model.network import Network

Array = NDArray[Any]


def _array(tensor: Tensor) -> Array:
    return tensor.detach().numpy().copy()


class _Norm:
    """A layer norm and the linear layer after it."""

    def __init__(self, norm: nn.LayerNorm, weight: Tensor, bias: Tensor | float = 0.0) -> None:
        self.epsilon, self.width = norm.eps, len(norm.weight)
        self.matrix = _array((weight * norm.weight).T)
        self.bias = _array(weight @ norm.bias + bias)

    def __call__(self, states: Array) -> Array:
        centred = states - states.sum(axis=1, keepdims=True) / self.width
        centred /= np.sqrt(np.vecdot(centred, centred) / self.width + self.epsilon)[:, None]
        outputs: Array = centred @ self.matrix + self.bias
        return outputs


class _Attention:
    def __init__(self, norm: nn.LayerNorm, attention: Attention, is_self: bool) -> None:
        self.heads = attention.heads
        query = attention.query.weight * (len(norm.weight) / self.heads) ** -0.5
        others = [attention.key.weight, attention.value.weight] if is_self else []
        self.project = _Norm(norm, torch.cat([query, *others]))
        self.output = _array(attention.output.weight.T)
        turns = getattr(attention, "turns", None)
        self.turns = None if turns is None else turns.numpy()[:, None, None]

    def to_self(self, states: Array, past: Array | None) -> tuple[Array, Array]:
        projected = self.project(states).reshape(len(states), 3, self.heads, -1)
        if self.turns is not None:
            first = 0 if past is None else len(past)
            projected.view(np.complex64)[:, :2] *= self.turns[first : first + len(states)]
        seen = projected[:, 1:] if past is None else np.concatenate([past, projected[:, 1:]])
        return self._attend(projected[:, 0], seen, is_causal=len(states) > 1), seen

    def to_source(self, states: Array, seen: Array) -> Array:
        return self._attend(self.project(states).reshape(len(states), self.heads, -1), seen, False)

    def _attend(self, queries: Array, seen: Array, is_causal: bool) -> Array:
        scores = queries.swapaxes(0, 1) @ seen[:, 0].transpose(1, 2, 0)
        if is_causal:
            allowed = np.tri(len(queries), len(seen), len(seen) - len(queries), dtype=bool)
            scores = np.where(allowed, scores, -np.inf)
        weights = np.exp(scores - scores.max(axis=2, keepdims=True))
        heads = weights / weights.sum(axis=2, keepdims=True) @ seen[:, 1].swapaxes(0, 1)
        outputs: Array = heads.swapaxes(0, 1).reshape(len(queries), -1) @ self.output
        return outputs


class _Layer:
    def __init__(self, layer: Any) -> None:
        self.own = _Attention(layer.self_norm, layer.self_attention, is_self=True)
        if hasattr(layer, "source_attention"):
            self.source = _Attention(layer.source_norm, layer.source_attention, is_self=False)
            self.source_norm = layer.source_norm
        norm, widen, _, _, narrow = layer.feed_forward
        self.widen = _Norm(norm, widen.weight, widen.bias)
        self.matrix, self.bias = _array(narrow.weight.T), _array(narrow.bias)

    def feed_forward(self, states: Array) -> Array:
        outputs: Array = np.maximum(self.widen(states), 0) @ self.matrix + self.bias
        return outputs


@dataclass(frozen=True)
class _Encoded:
    visual: RegionBatch
    by_layer: Array  # [positions, decoder layers, 2, heads, width / heads]
    own: list[Array]


class OneSentenceNetwork:
    """It copies the weights. The fusion is the network's own, and still runs in torch."""

    @torch.inference_mode()
    def __init__(self, network: Network) -> None:
        self.config, self.device, self.fusion = network.config, network.device, network.fusion
        self.table, self.scale = network.positions.table.numpy(), network.scale
        self.source_embedding = network.source_table.weight.detach().numpy()
        self.target_embedding = network.target_embedding.weight.detach().numpy()
        self.encoder = [*map(_Layer, network.encoder)]
        self.encoder_norm = network.encoder_norm
        self.decoder = [*map(_Layer, network.decoder)]
        self.output = _Norm(network.decoder_norm, *network.output_layer())
        attentions: list[Any] = [layer.source_attention for layer in network.decoder]
        weights = [part.weight for each in attentions for part in (each.key, each.value)]
        self.keys_values = _array(torch.cat(weights).T)
        self.fuses_in_decoder = type(self.fusion).decoder_attention is not Fusion.decoder_attention

    @staticmethod
    def suits(network: Network) -> bool:
        is_plain = not (network.config.shape.bidirectional or network.fusion.has_source_word)
        return is_plain and network.device.type == "cpu"

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.fusion.prepare(regions)

    def encode(self, source: Tensor, visual: RegionBatch, past: _Encoded | None) -> _Encoded:
        embeddings = torch.from_numpy(self.source_embedding[source.numpy()] * self.scale)
        first = len(past.by_layer) if past else 0
        embeddings = self.fusion.source_embeddings(embeddings, visual, first)
        states, own = self._placed(embeddings, first), []
        for index, layer in enumerate(self.encoder):
            context, seen = layer.own.to_self(states, past.own[index] if past else None)
            states += context
            states += layer.feed_forward(states)
            own.append(seen)
        normed = self.encoder_norm(torch.from_numpy(states[None]))
        states = self.fusion.encoder_output(normed, visual)[0].numpy()[0]
        shape = (len(states), len(self.decoder), 2, self.config.shape.heads, -1)
        new = (states @ self.keys_values).reshape(shape)
        return _Encoded(visual, np.concatenate([past.by_layer, new]) if past else new, own)

    def predict(
        self, target: Tensor, encoded: _Encoded, read: Tensor, past: list[Array] | None
    ) -> tuple[Tensor, list[Array]]:
        embeddings = torch.from_numpy(self.target_embedding[target.numpy()] * self.scale)
        first = len(past[0]) if past else 0
        embeddings = self.fusion.target_embeddings(embeddings, encoded.visual, first)
        states, new_past = self._placed(embeddings, first), []
        source = encoded.by_layer[: int(read)]
        for index, layer in enumerate(self.decoder):
            context, seen = layer.own.to_self(states, past[index] if past else None)
            states += context
            context = layer.source.to_source(states, source[:, index])
            if self.fuses_in_decoder:
                queries = layer.source_norm(torch.from_numpy(states[None]))
                given = (index, encoded.visual, queries, torch.from_numpy(context[None]))
                context = self.fusion.decoder_attention(*given).numpy()[0]
            states += context
            states += layer.feed_forward(states)
            new_past.append(seen)
        return torch.from_numpy(self.output(states[-1:])), new_past

    def _placed(self, embeddings: Tensor, first: int) -> Array:
        states: Array = embeddings.numpy()[0] + self.table[first : first + embeddings.shape[1]]
        return states
