"""A pretrained translator as one of our networks.

It sees just the pieces that it was pretrained on. Our ids also have WORD_END after each word, and
that position does the work of the piece before it, which is then hidden. So the decoder is asked
twice after a word's last piece: whether a new word starts, and after the policy's reads, which.
Training asks both questions too, wherever a read comes between them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.model import kernels
from simmt.model.config import NetworkConfig
from simmt.model.fusions import FUSIONS
from simmt.model.fusions.cross_modal import CrossModalAttention
from simmt.model.hub.gapless import Gapless
from simmt.model.hub.layers import Source, Stack, norm
from simmt.model.hub.vocabulary import FIRST_PIECE, WORD_END
from simmt.model.inputs import PADDED, Layout, Packed, RegionBatch
from simmt.model.network import Encoded, Network, Prediction, initialise
from simmt.model.vocabulary import PAD

# Both are finite, so that a row always has some key to look at, and some id to write.
HIDDEN, UNWANTED = -1e9, -1e3


class Ids(NamedTuple):
    ids: Tensor  # [batch, positions]

    def select(self, rows: Tensor) -> "Ids":
        return Ids(self.ids[rows])


@dataclass(frozen=True)
class HubEncoded(Encoded):
    source: Tensor  # [batch, source positions]
    is_shown: Tensor  # [batch, positions of the prompt and the source]
    read: Tensor  # [batch]: the source positions that the encoder was given

    def select(self, rows: Tensor) -> "HubEncoded":
        own = {name: getattr(self, name)[rows] for name in ("source", "is_shown", "read")}
        return HubEncoded(**vars(super().select(rows)), **own)


class HubNetwork(Network):
    """Its word tables are never trained, so it keeps the words that the corpus lacks."""

    prompt: Tensor  # the ids before every source
    start: Tensor  # those that BOS stands for
    begins: Tensor  # [vocabulary]: 0 for an id that may begin a word, and else UNWANTED
    goes_on: Tensor  # the same, for the rest of a word
    ends: Tensor  # and for its last piece, which a bare mark of its start cannot be

    def __init__(self, config: NetworkConfig) -> None:
        nn.Module.__init__(self)  # it has none of Network's layers
        assert config.hub
        self.config, self.hub, shape, size = config, config.hub, config.shape, config.target_size
        self.source_stack, self.target_stack = (Stack(shape, self.hub, n) for n in (False, True))
        self.table = nn.Parameter(torch.empty(size, shape.width), requires_grad=False)
        untied = nn.Parameter(torch.empty_like(self.table), requires_grad=False)
        self.output_table = None if self.hub.is_tied else untied
        self.output_bias = nn.Parameter(torch.zeros(size), requires_grad=False)
        for name in ("begins", "goes_on", "ends"):
            self.register_buffer(name, torch.empty(size))
        for name in ("prompt", "start"):
            ids = torch.tensor(getattr(self.hub, name), dtype=torch.long)
            self.register_buffer(name, ids, persistent=False)
        kind = FUSIONS[config.fusion]
        self.fusion = kind(shape, config.feature_width, kind.options_type(**config.fusion_options))
        initialise(self.fusion)
        if isinstance(self.fusion, CrossModalAttention):  # to take the place of the encoder's
            self.fusion.add_module("norm", norm(shape, self.hub))

    @property
    def last_encoder_norm(self) -> nn.LayerNorm | nn.RMSNorm:
        return self.source_stack.norm

    def encode(
        self,
        source: Tensor,
        visual: RegionBatch,
        past: Encoded | None = None,
        layout: Layout = PADDED,
    ) -> HubEncoded:
        if isinstance(past, HubEncoded):
            source = torch.cat([past.source, source], dim=1)
        ids = torch.cat([self.prompt.expand(len(source), -1), source], dim=1)
        inputs, places, is_shown = as_pretrained(ids)
        sees_ahead = self.config.rereads or self.config.shape.bidirectional
        mask = _mask(is_shown[:, None] if sees_ahead else _earlier(is_shown, ids.shape[1]))
        layout = self._layout(is_shown, None if sees_ahead else inputs)
        states, _ = self.source_stack(self._embedded(inputs), places, mask, layout)
        states, attention = self.fusion.encoder_output(text := layout.unpack(states), visual)
        if states is not text:  # each sentence has its own picture
            layout = self._layout(is_shown)
        by_layer = self.target_stack.for_source(layout.pack(states), layout)
        first, read = len(self.prompt), (source != PAD).sum(dim=1)
        attention = None if attention is None else attention[:, first:]
        return HubEncoded(
            states[:, first:], attention, visual, by_layer, [], source, is_shown, read
        )

    def measures(self, source: Tensor, visual: RegionBatch) -> dict[str, Tensor]:
        return {}

    def decode(
        self,
        target: Tensor,
        encoded: Encoded,
        read: Tensor,
        past: list[Any] | None = None,
        layout: Layout = PADDED,
        watch: Callable[[Tensor], None] = lambda queries: None,
    ) -> tuple[Tensor, list[Any]]:
        """A state before a WORD_END means nothing, unless `taught` has an id for it."""
        assert isinstance(encoded, HubEncoded)
        begun = past[0].ids if past else self.start.expand(len(target), -1)
        ids = torch.cat([begun, target if past else target[:, 1:]], dim=1)
        new = target.shape[1] if past else ids.shape[1]
        inputs, places, is_shown = as_pretrained(ids)
        is_read, is_needed = encoded.is_shown[:, None], is_shown[:, -new:]
        if not self.config.rereads:
            if read.shape[1] > 1:  # all of the start sees what BOS does
                read = torch.cat([read[:, :1].expand(-1, new - target.shape[1]), read], dim=1)
                is_needed = is_needed | (_reads_next(read) & (ids[:, -new:] != PAD))
            counts = torch.arange(-len(self.prompt), encoded.source.shape[1], device=ids.device)
            is_read = is_read & (counts < read[..., None])
        own = self._layout(is_needed)
        states, seen = self.target_stack(
            self._embedded(inputs[:, -new:]),
            places,
            _mask(_earlier(is_shown, new)),
            own,
            past and past[1:],
            Source(encoded.by_layer, _mask(is_read)),
        )
        states = own.unpack(states * self.hub.output_scale)[:, -target.shape[1] :]
        return layout.pack(states), [Ids(ids), *seen]

    def output_layer(self) -> tuple[Tensor, Tensor]:
        return self.table if self.output_table is None else self.output_table, self.output_bias

    def opening_layer(self) -> tuple[Tensor, Tensor]:
        return self.output_layer()[0], self.output_bias + self.begins

    def taught(self, gold: Tensor, read: Tensor | None = None) -> Tensor:
        """Learning the piece that begins the next word is learning that the last one has ended.

        If it learnt that only after a read, it would take the lack of one for a sign to go on.
        """
        following = torch.zeros_like(gold)
        if read is not None and not self.config.rereads:
            following = functional.pad(gold[:, 1:], (0, 1)).where(_reads_next(read), PAD)
        return following.where(gold == WORD_END, gold)

    def predict(
        self, target: Tensor, encoded: Encoded, read: Tensor, past: list[Any] | None
    ) -> Prediction:
        assert isinstance(encoded, HubEncoded)
        if self.config.rereads:
            self._read_again(encoded, read[:, 0])
        states, past = self.decode(target, encoded, read, past)
        last = states[:, -1]

        def output() -> Tensor:
            return self.scores(kernels.linear(last, *self.output_layer()).float(), target[:, -1])

        return Prediction(last, past, output)

    def scores(self, logits: Tensor, given: Tensor) -> Tensor:
        """From the output layer's logits to those of the ids that may follow the `given` ones."""
        opening, going_on = logits + self.begins, logits + self.goes_on
        going_on[:, WORD_END] = _word_end(opening, going_on) + self.ends[given]
        return torch.where(given[:, None] < FIRST_PIECE, opening, going_on)

    def prefixes(self, source: Tensor, read: Tensor) -> Tensor:
        """What the encoder is given of sentences that are read in part."""
        return source.where(torch.arange(source.shape[1], device=read.device) < read[:, None], PAD)

    def _read_again(self, encoded: HubEncoded, read: Tensor) -> None:
        """Replace the states of each row that were made from more or less than it has read."""
        if not len(rows := (encoded.read != read).nonzero()[:, 0]):
            return
        source = self.prefixes(encoded.source[rows], read[rows])
        again = self.encode(source, encoded.visual.select(rows))
        encoded.read[rows], encoded.is_shown[rows] = read[rows], again.is_shown
        for old, new in zip(encoded.by_layer, again.by_layer, strict=True):
            old.keys[rows], old.values[rows] = new

    def _layout(self, is_shown: Tensor, causal_pieces: Tensor | None = None) -> Layout:
        if not is_shown.is_cpu:  # it would have to be waited for, to learn which need no work
            return PADDED
        # Decoding goes on from the keys and values, so it needs them in their places.
        return Gapless.of(is_shown, causal_pieces) if self.training else Packed.of(is_shown)

    def _embedded(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.table) * self.hub.embedding_scale


def _word_end(opening: Tensor, going_on: Tensor) -> Tensor:
    """It is as likely as all the pieces that could begin the next word, together.

    But it is the best id only if one of them is the best piece, or hard words would be cut short.
    """
    best, rival = opening.amax(dim=1), going_on.amax(dim=1)
    total = best - opening.softmax(dim=1).amax(dim=1).log()  # `logsumexp` is slow on UNWANTED
    return total.where(best > rival, total.minimum(rival - 0.01))


def as_pretrained(ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each position: the piece that it holds, that piece's place, and whether it is shown."""
    is_end = ids == WORD_END
    is_shown = (ids != PAD) & ~functional.pad(is_end[:, 1:], (0, 1))
    return torch.where(is_end, ids.roll(1, dims=1), ids), (~is_end).cumsum(dim=1) - 1, is_shown


def _earlier(is_shown: Tensor, new: int) -> Tensor:
    """[batch, new, positions]: those that each of the last positions may see."""
    positions = torch.arange(is_shown.shape[1], device=is_shown.device)
    own = positions[-new:, None]
    return (is_shown[:, None] & (positions < own)) | (positions == own)


def _reads_next(read: Tensor) -> Tensor:
    """Whether the next position sees more of the source than each does."""
    return functional.pad(read[:, 1:] > read[:, :-1], (0, 1))


def _mask(is_seen: Tensor) -> Tensor:
    return torch.where(is_seen[:, None], 0.0, HIDDEN)
