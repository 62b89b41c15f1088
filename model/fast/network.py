"""A stand-in for `Network` in decoding. The fusion is the network's own, and runs in torch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from simmt.model.fast import graph
from simmt.model.fast.graph import Array
from simmt.model.fast.screen import Screen, ScreenedPrediction
from simmt.model.fusions import Fusion
from simmt.model.inputs import RegionBatch
from simmt.model.network import Network, Prediction
from simmt.model.vocabulary import PAD

SHOWN, HIDDEN = np.float32(0), np.finfo(np.float32).min
ENCODED_TOGETHER = 32  # sentences
SCREENED_FROM = 2**21  # weights of the output layer; a smaller one gains nothing
SPARE_POSITIONS = 15  # by which the buffers of a past grow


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
class _Past:
    buffers: _Layers  # [batch, heads, room for positions, a head's width]
    lengths: Array  # [batch]: how many positions are filled

    def select(self, rows: Tensor) -> "_Past":
        lengths, arrays = self.lengths[rows.numpy()], self.buffers.arrays
        if len(rows) > len(self.lengths):
            return _Past(self.buffers.select(rows), lengths)
        for each in arrays:  # a beam moves most rows at each step, so the spare room is left alone
            kept(each[:, :, : lengths.max(initial=0)], rows)
        return _Past(_Layers([each[: len(rows)] for each in arrays]), lengths)

    def rewound(self, rows: Tensor) -> "_Past":
        return _Past(self.buffers, self.lengths - rows.numpy())


@dataclass(frozen=True)
class _Encoded:
    visual: RegionBatch
    by_layer: _Layers  # of the decoder: [batch, positions, width]
    own: _Layers | None  # of the encoder: [batch, heads, positions, width / heads]

    def select(self, rows: Tensor) -> "_Encoded":
        """No more source can follow."""
        return _Encoded(self.visual.select(rows), self.by_layer.select(rows), None)


class FastNetwork:
    @torch.inference_mode()
    def __init__(self, network: Network, int8: bool = False) -> None:
        self.config, self.fusion = network.config, network.fusion
        # That hook is told one position for the whole batch.
        self.own_pace = type(self.fusion).target_embeddings is Fusion.target_embeddings
        self._made_from = network, int8
        self._table = network.positions.table.numpy()
        self._source_embedding = (network.source_table.weight * network.scale).numpy()
        self._target_embedding = (network.target_embedding.weight * network.scale).numpy()
        self._encoder = graph.encoder(network, int8)
        self._source_keys_values = graph.source_keys_values(network, int8)
        self._decoder = graph.decoder(network, int8)
        self._output_layer = graph.output_layer(network, int8)
        weight, bias = network.output_layer()
        self._screen = Screen(weight, bias, int8) if weight.numel() >= SCREENED_FROM else None

    def __reduce__(self) -> tuple[type, tuple[Network, bool]]:
        """A translator or a stream may be copied, and ONNX Runtime's sessions cannot be."""
        return FastNetwork, self._made_from

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.fusion.prepare(regions)

    def encode(self, source: Tensor, visual: RegionBatch, past: _Encoded | None) -> _Encoded:
        """Many sentences must be whole, as no more source can follow them."""
        if len(source) > ENCODED_TOGETHER and not past:
            return self._encode_in_parts(source, visual)
        ids, shape = source.numpy(), self.config.shape
        own = past.own if past else self._zeros(len(ids), 0, shape.encoder_layers)
        assert own
        first = own.arrays[0].shape[2]
        embeddings = torch.from_numpy(self._source_embedding[ids])
        embeddings = self.fusion.source_embeddings(embeddings, visual, first)
        positions = np.arange(first, first + ids.shape[1])
        if shape.bidirectional:
            mask = _mask(ids != PAD, ids.shape[1])
        else:
            is_earlier = np.arange(first + ids.shape[1]) <= positions[:, None]
            mask = np.where(is_earlier, SHOWN, HIDDEN)[None, None]
        placed = embeddings.numpy() + self._table[positions]
        states, *seen = self._encoder(placed, np.tile(positions, (len(ids), 1)), mask, *own.arrays)
        fused, _ = self.fusion.encoder_output(torch.from_numpy(states), visual)
        by_layer = self._source_keys_values(fused.numpy())
        if past:
            pairs = zip(past.by_layer.arrays, by_layer, strict=True)
            by_layer = [np.concatenate(pair, axis=1) for pair in pairs]
        return _Encoded(visual, _Layers(by_layer), _Layers(seen))

    def _encode_in_parts(self, source: Tensor, visual: RegionBatch) -> _Encoded:
        """A batch is sorted by length, so its parts need far less padding than the whole."""
        shape = self.config.shape
        sizes = *source.shape, shape.width
        by_layer = [np.zeros(sizes, np.float32) for _ in range(2 * shape.decoder_layers)]
        for rows in torch.arange(len(source)).split(ENCODED_TOGETHER):
            longest = int((source[rows] != PAD).sum(dim=1).max())
            part = self.encode(source[rows, :longest], visual.select(rows), None)
            for whole, each in zip(by_layer, part.by_layer.arrays, strict=True):
                whole[rows.numpy(), :longest] = each
        return _Encoded(visual, _Layers(by_layer), None)

    def predict(
        self, target: Tensor, encoded: _Encoded, read: Tensor, past: list[_Past] | None
    ) -> Prediction:
        """read: [batch, 1], so all the given positions see the same source."""
        if past and target.shape[1] > 1:  # the operator adds one position to a past, and no more
            past, target = self.predict(target[:, :-1], encoded, read, past).past, target[:, -1:]
        ids, source = target.numpy(), encoded.by_layer.arrays
        before = past[0].lengths if past else np.zeros(len(ids), np.int32)
        lengths, positions = before + ids.shape[1], before[:, None] + np.arange(ids.shape[1])
        longest = lengths.max(keepdims=True)
        buffers = self._with_room(past[0].buffers if past else None, len(ids), longest.item())
        embeddings = torch.from_numpy(self._target_embedding[ids])
        embeddings = self.fusion.target_embeddings(embeddings, encoded.visual, before.item(0))
        placed = embeddings.numpy() + self._table[positions]
        mask = _mask(np.arange(source[0].shape[1]) < read.numpy(), ids.shape[1])
        inputs = [placed, positions, lengths - 1, longest, mask, *source]
        states = self._decoder.in_place(inputs, buffers.arrays)
        return ScreenedPrediction(
            torch.from_numpy(states),
            [_Past(buffers, lengths)],
            lambda: torch.from_numpy(self._output_layer(states)[0]),
            self._screen,
        )

    def _with_room(self, buffers: _Layers | None, rows: int, positions: int) -> _Layers:
        if buffers and positions <= buffers.arrays[0].shape[2]:
            return buffers
        larger = self._zeros(rows, positions + SPARE_POSITIONS, self.config.shape.decoder_layers)
        for new, old in zip(larger.arrays, buffers.arrays if buffers else (), strict=False):
            new[:, :, : old.shape[2]] = old
        return larger

    def _zeros(self, rows: int, positions: int, layers: int) -> _Layers:
        sizes = rows, self.config.shape.heads, positions, graph.padded_head_width(self.config.shape)
        return _Layers([np.zeros(sizes, np.float32) for _ in range(2 * layers)])


def _mask(is_shown: Array, queries: int) -> Array:
    """From [batch, keys] to [batch, 1, queries, keys]."""
    return np.where(is_shown, SHOWN, HIDDEN)[:, None, None].repeat(queries, axis=2)
