"""A stand-in for a causal `HubNetwork` on a CPU, which works on no piece twice without need.

A WORD_END is worked on only if the policy has read since the piece before it. So each step has its
own rows, and those find their keys and values in a pool, where nothing ever moves.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from simmt.model.fast.graph import Array
from simmt.model.hub import graphs
from simmt.model.hub.network import HIDDEN, UNWANTED, HubNetwork, as_pretrained
from simmt.model.hub.vocabulary import FIRST_PIECE, WORD_END
from simmt.model.inputs import RegionBatch
from simmt.model.network import Prediction
from simmt.model.vocabulary import BOS

ENCODED_TOGETHER = 8  # sentences of like length; more would need more padding


class _Pool:
    """Keys and values, [slots, parts * width]. The first slot pads."""

    def __init__(self, parts: int, width: int) -> None:
        self.array, self.width, self.size = np.zeros((1, parts * width), np.float32), width, 1

    def add(self, new: Array) -> Array:
        """Returns the slots of [batch, positions, parts * width]."""
        first, self.size = self.size, self.size + new.shape[0] * new.shape[1]
        if self.size > len(self.array):
            old, self.array = self.array, np.empty((4 * self.size, new.shape[2]), np.float32)
            self.array[:first] = old[:first]
        self.array[first : self.size] = new.reshape(-1, new.shape[2])
        return np.arange(first, self.size).reshape(new.shape[:2])


@dataclass(frozen=True)
class _Seen:
    """The pieces that each row has been given."""

    pool: _Pool
    slots: Array  # [batch, at least the longest]
    lengths: Array  # [batch]

    def of(self, rows: Array) -> "_Seen":
        return _Seen(self.pool, self.slots[rows], self.lengths[rows])

    def extended(self, new: Array, counts: Array | int, rows: Array | None = None) -> "_Seen":
        """Those rows get so many of the new positions."""
        rows = np.arange(len(new)) if rows is None else rows
        slots = np.zeros((len(self.slots), self.lengths.max() + new.shape[1]), np.int64)
        slots[:, : self.lengths.max()] = self.slots[:, : self.lengths.max()]
        places = self.lengths[rows, None] + np.arange(new.shape[1])
        slots[rows[:, None], places] = self.pool.add(new)
        lengths = self.lengths.copy()
        lengths[rows] += counts
        return _Seen(self.pool, slots, lengths)

    def memory(self) -> tuple[Array, Array, Array]:
        """As `graphs` takes it. The mask is [batch, 1, 1, positions]."""
        slots = self.slots[:, : self.lengths.max()]
        is_hidden = np.arange(slots.shape[1]) >= self.lengths[:, None, None, None]
        return is_hidden * np.float32(HIDDEN), slots, self.pool.array.reshape(-1, self.pool.width)


@dataclass(frozen=True)
class _Encoded:
    own: _Seen | None  # for the encoder to go on from
    source: _Seen  # for the decoder
    shown: Array  # [batch, 1 + ids]: the pieces, with the prompt's, among so many ids

    def select(self, rows: Tensor) -> "_Encoded":
        """No more source can follow."""
        return _Encoded(None, self.source.of(rows.numpy()), self.shown[rows.numpy()])


@dataclass
class _Outputs:
    """What was found out from the states of one step. The next may have some of the same."""

    logits: Array | None = None
    opening: tuple[Array, Array] | None = None  # the best id that begins a word, and its score


@dataclass(frozen=True)
class _Past:
    seen: _Seen
    pieces: Array  # [batch]: the last of each row
    shown: Array  # [batch]: the source pieces that it saw
    states: Array  # [batch, width]
    rows: Array  # [batch]: where each is in `outputs`
    outputs: _Outputs = field(default_factory=_Outputs)

    def select(self, rows: Tensor) -> "_Past":
        chosen, arrays = rows.numpy(), (self.pieces, self.shown, self.states, self.rows)
        pieces, shown, states, places = (each[chosen] for each in arrays)
        return _Past(self.seen.of(chosen), pieces, shown, states, places, self.outputs)

    def rewound(self, rows: Tensor) -> "_Past":
        """Rows read only after BOS or WORD_END, which both replace what they left before."""
        return self


class FastHubNetwork:
    @torch.inference_mode()
    def __init__(self, network: HubNetwork, int8: bool = False) -> None:
        self.network, self.int8 = network, int8
        self.config, self.hub, self.own_pace = network.config, network.hub, len(network.start) == 1
        stacks = network.source_stack, network.target_stack
        self._positions = [each.positions.numpy() for each in stacks]
        self._stacks = [graphs.stack_session(stacks[n], self.hub, bool(n), int8) for n in range(2)]
        self._for_decoder = graphs.source_session(network.target_stack, int8)
        self._table = network.table.detach().numpy()

    def __reduce__(self) -> tuple[type, tuple[HubNetwork, bool]]:
        return FastHubNetwork, (self.network, self.int8)

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.network.prepare(regions)

    def encode(self, source: Tensor, visual: RegionBatch, past: _Encoded | None) -> _Encoded:
        """`source` has whole words."""
        past = past or self._after_prompt(len(source), visual)
        inputs, _, is_shown = (each.numpy() for each in as_pretrained(source))
        shown = is_shown.cumsum(axis=1)
        counts, firsts = shown[:, -1], np.argsort(~is_shown, axis=1, kind="stable")
        assert past.own
        pieces, own, seen = np.take_along_axis(inputs, firsts, axis=1), past.own, past.source
        for rows in np.array_split(counts.argsort(), -(-len(counts) // ENCODED_TOGETHER)):
            states, new = self._through(0, pieces[rows, : counts[rows].max()], own.of(rows))
            fused = self._fused(states, visual.select(torch.from_numpy(rows)))
            own = own.extended(new, counts[rows], rows)
            seen = seen.extended(fused, counts[rows], rows)
        return _Encoded(own, seen, np.concatenate([past.shown, past.shown[:, -1:] + shown], axis=1))

    def predict(
        self, target: Tensor, encoded: _Encoded, read: Tensor, past: list[_Past] | None
    ) -> Prediction:
        """read: [batch, 1]."""
        if target.shape[1] > 1:
            past, target = self.predict(target[:, :-1], encoded, read, past).past, target[:, -1:]
        ids, every = target.numpy()[:, 0], np.arange(len(target))
        source = replace(encoded.source, lengths=encoded.shown[every, read.numpy()[:, 0]])
        before = past[0] if past else self._before_bos(source)
        again = (ids == WORD_END) | ((ids == BOS) & bool(past))  # the last piece is done again
        pieces = np.where(again, before.pieces, np.where(ids == BOS, self.hub.start[-1], ids))
        is_new = ~again | (source.lengths != before.shown)
        seen, states, rows = before.seen, before.states.copy(), every[is_new]
        if len(rows):
            seen = replace(seen, lengths=seen.lengths - (again & is_new))
            found, new = self._through(1, pieces[rows, None], seen.of(rows), source.of(rows))
            seen, states[rows] = seen.extended(new, 1, rows), found[:, 0] * self.hub.output_scale
        return _Step(self, ids, is_new, before, _Past(seen, pieces, source.lengths, states, every))

    @cached_property
    def output_layer(self) -> graphs.Product:
        return graphs.Product(*self.network.output_layer(), self.int8)

    @cached_property
    def shortlists(self) -> list[graphs.Shortlist]:
        """Of the ids that begin a word, and of those that go on with one."""
        weight, bias = (each.detach() for each in self.network.output_layer())
        kinds = self.network.begins, self.network.goes_on
        return [graphs.Shortlist(weight, bias, (each == 0).nonzero()[:, 0]) for each in kinds]

    @cached_property
    def _prompt(self) -> list[Array]:
        return self._through(0, np.array([self.hub.prompt]), self._nothing(0, 1))

    def _after_prompt(self, size: int, visual: RegionBatch) -> _Encoded:
        own, source, length = self._nothing(0, 1), self._nothing(1, size), len(self.hub.prompt)
        if length:
            states, new = self._prompt
            own = own.extended(new, length)
            source = source.extended(self._fused(states.repeat(size, axis=0), visual), length)
        return _Encoded(own.of(np.zeros(size, int)), source, np.full((size, 1), length))

    def _before_bos(self, source: _Seen) -> _Past:
        seen = self._nothing(1, size := len(source.lengths))
        for piece in self.hub.start[:-1]:
            seen = seen.extended(self._through(1, np.full((size, 1), piece), seen, source)[1], 1)
        none, states = np.zeros(size, int), np.empty((size, self._table.shape[1]), np.float32)
        return _Past(seen, none, none, states, none)

    def _nothing(self, side: int, size: int) -> _Seen:
        layers = (self.config.shape.encoder_layers, self.config.shape.decoder_layers)[side]
        pool = _Pool(2 * layers, self.hub.heads * self.hub.head_width)
        return _Seen(pool, np.zeros((size, 0), np.int64), np.zeros(size, np.int64))

    def _fused(self, states: Array, visual: RegionBatch) -> Array:
        fused, _ = self.network.fusion.encoder_output(torch.from_numpy(states), visual)
        return self._for_decoder(fused.numpy())[0]

    def _through(self, side: int, pieces: Array, seen: _Seen, *source: _Seen) -> list[Array]:
        """The encoder (side 0) or the decoder, on pieces [batch, new] that follow those seen."""
        (of_past, *memory), positions = seen.memory(), self._positions[side]
        places, last = seen.lengths[:, None] + np.arange(pieces.shape[1]), len(positions) - 1
        earlier = np.broadcast_to(np.arange(of_past.shape[3]), (len(pieces), of_past.shape[3]))
        distances = np.concatenate([earlier, places], axis=1)[:, None] - places[..., None]
        mask = (distances[:, None] > 0) * np.float32(HIDDEN)
        mask[..., : of_past.shape[3]] = of_past
        embeddings = self._table[pieces] * np.float32(self.hub.embedding_scale)
        if self.hub.is_t5:
            mask = mask + positions[(distances + last // 2).clip(0, last)].transpose(0, 3, 1, 2)
        else:
            embeddings += positions[places.clip(max=last)]
        of_source = (part for each in source for part in each.memory())
        return self._stacks[side](embeddings, mask, *memory, *of_source)


class _Step(Prediction):
    def __init__(
        self, fast: FastHubNetwork, ids: Array, is_new: Array, before: _Past, after: _Past
    ) -> None:
        self.states, self.past = torch.from_numpy(after.states), [after]
        self._fast, self._ids, self._is_new = fast, ids, is_new
        self._before, self._after = before, after

    @cached_property
    def logits(self) -> Tensor:
        logits = np.empty((len(self._ids), self._fast.config.target_size), np.float32)
        is_new = self._is_new | ((known := self._before.outputs.logits) is None)
        logits[is_new] = self._fast.output_layer(self._after.states[is_new])
        if known is not None:
            logits[~is_new] = known[self._before.rows[~is_new]]
        self._after.outputs.logits = logits
        return self._fast.network.scores(torch.from_numpy(logits), torch.from_numpy(self._ids))

    def best(self, rule_out: Callable[[Tensor], None]) -> Tensor:
        """One column stands for all the pieces, as no rule tells them apart."""
        # In int8 the logits rank otherwise, and whether a policy asked for them depends on a batch.
        if "logits" in vars(self) and not self._fast.int8:
            return super().best(rule_out)
        (ids, opening), is_inside = self._opening(), self._ids >= FIRST_PIECE
        scores = np.full((len(ids), FIRST_PIECE + 1), 2 * UNWANTED, np.float32)
        ids, scores[:, FIRST_PIECE] = ids.copy(), opening
        going_on = self._fast.shortlists[1].best(self._after.states[is_inside])
        ids[is_inside], scores[is_inside, FIRST_PIECE] = going_on
        ends = opening + self._fast.network.ends.numpy()[self._ids]
        scores[is_inside, WORD_END] = ends[is_inside]
        rule_out(torch.from_numpy(scores))
        columns = scores.argmax(axis=1)
        return torch.from_numpy(np.where(columns == FIRST_PIECE, ids, columns))

    def _opening(self) -> tuple[Array, Array]:
        ids, scores = np.empty_like(self._ids), np.empty(len(self._ids), np.float32)
        is_new = self._is_new | ((known := self._before.outputs.opening) is None)
        if known is not None:
            ids, scores = (each[self._before.rows] for each in known)
        ids[is_new], scores[is_new] = self._fast.shortlists[0].best(self._after.states[is_new])
        self._after.outputs.opening = ids, scores
        return ids, scores
