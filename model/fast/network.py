"""A stand-in for `Network` in decoding. The fusion is the network's own, and runs in torch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from simmt.model.fast import graph
from simmt.model.fast.graph import Array
from simmt.model.inputs import RegionBatch
from simmt.model.network import Network, Prediction
from simmt.model.vocabulary import PAD

SHOWN, HIDDEN = np.float32(0), np.finfo(np.float32).min


def kept(array: Array, rows: Tensor) -> Array:
    """array[rows], in the array's own memory if they fit. Rows that stay in place cost nothing."""
    chosen = rows.numpy()
    if len(chosen) > len(array):
        return array.take(chosen, axis=0)
    (moved,) = (chosen != np.arange(len(chosen))).nonzero()
    array[moved] = array[chosen[moved]]
    return array[: len(chosen)]


@dataclass(frozen=True)
class _Layers:
    """Each layer's keys and values, one after another."""

    arrays: list[Array]

    def select(self, rows: Tensor) -> "_Layers":
        return _Layers([kept(each, rows) for each in self.arrays])


@dataclass(frozen=True)
class _Encoded:
    visual: RegionBatch
    by_layer: _Layers  # of the decoder: [batch, positions, width]
    own: _Layers | None  # of the encoder: [batch, heads, positions, width / heads]

    def select(self, rows: Tensor) -> "_Encoded":
        """No more source can follow."""
        return _Encoded(self.visual.select(rows), self.by_layer.select(rows), None)


class FastNetwork:
    own_pace = False

    @torch.inference_mode()
    def __init__(self, network: Network, int8: bool = False) -> None:
        self.config, self.fusion = network.config, network.fusion
        self._made_from = network, int8
        self._table = network.positions.table.numpy()
        self._source_embedding = (network.source_table.weight * network.scale).numpy()
        self._target_embedding = (network.target_embedding.weight * network.scale).numpy()
        self._encoder = graph.encoder(network, int8)
        self._source_keys_values = graph.source_keys_values(network, int8)
        self._decoder = graph.decoder(network, int8)
        self._output_layer = graph.output_layer(network, int8)

    def __reduce__(self) -> tuple[type, tuple[Network, bool]]:
        """A translator or a stream may be copied, and ONNX Runtime's sessions cannot be."""
        return FastNetwork, self._made_from

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.fusion.prepare(regions)

    def encode(self, source: Tensor, visual: RegionBatch, past: _Encoded | None) -> _Encoded:
        ids, shape = source.numpy(), self.config.shape
        own = past.own if past and past.own else self._no_past(len(ids), shape.encoder_layers)
        first = own.arrays[0].shape[2]
        embeddings = torch.from_numpy(self._source_embedding[ids])
        embeddings = self.fusion.source_embeddings(embeddings, visual, first)
        placed, mask, positions = self._placed(embeddings, first)
        if shape.bidirectional:
            mask = _mask(ids != PAD, ids.shape[1])
        states, *seen = self._encoder(placed, mask, positions, *own.arrays)
        fused, _ = self.fusion.encoder_output(torch.from_numpy(states), visual)
        by_layer = self._source_keys_values(fused.numpy())
        if past:
            pairs = zip(past.by_layer.arrays, by_layer, strict=True)
            by_layer = [np.concatenate(pair, axis=1) for pair in pairs]
        return _Encoded(visual, _Layers(by_layer), _Layers(seen))

    def predict(
        self, target: Tensor, encoded: _Encoded, read: Tensor, past: list[_Layers] | None
    ) -> Prediction:
        """read: [batch, 1], so all the given positions see the same source."""
        ids, source = target.numpy(), encoded.by_layer.arrays
        own = past[0] if past else self._no_past(len(ids), self.config.shape.decoder_layers)
        first = own.arrays[0].shape[2]
        embeddings = torch.from_numpy(self._target_embedding[ids])
        embeddings = self.fusion.target_embeddings(embeddings, encoded.visual, first)
        source_mask = _mask(np.arange(source[0].shape[1]) < read.numpy(), ids.shape[1])
        states, *seen = self._decoder(
            *self._placed(embeddings, first), source_mask, *source, *own.arrays
        )
        return Prediction(
            torch.from_numpy(states),
            [_Layers(seen)],
            lambda: torch.from_numpy(self._output_layer(states)[0]),
        )

    def _placed(self, embeddings: Tensor, first: int) -> tuple[Array, Array, Array]:
        """The states, a causal mask and the positions' numbers."""
        rows, end = len(embeddings), first + embeddings.shape[1]
        positions = np.arange(first, end)[None]
        mask = np.where(np.arange(end) <= positions[:, None, :, None], SHOWN, HIDDEN)
        return embeddings.numpy() + self._table[first:end], mask, positions.repeat(rows, axis=0)

    def _no_past(self, rows: int, layers: int) -> _Layers:
        shape = self.config.shape
        empty = np.empty((rows, shape.heads, 0, shape.width // shape.heads), np.float32)
        return _Layers([empty] * 2 * layers)


def _mask(is_shown: Array, queries: int) -> Array:
    """From [batch, keys] to [batch, 1, queries, keys]."""
    return np.where(is_shown, SHOWN, HIDDEN)[:, None, None].repeat(queries, axis=2)
