"""The Transformer: a causal encoder, a fusion, and a decoder that sees only what was read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.model import kernels
from simmt.model.config import NetworkConfig
from simmt.model.fusions import fusion_named
from simmt.model.inputs import PADDED, Layout, RegionBatch
from simmt.model.kernels import Mask
from simmt.model.layers import (
    DecoderLayer,
    EncoderLayer,
    KeysValues,
    Positions,
    layer_norm,
    projected_heads,
)
from simmt.model.vocabulary import PAD


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # [batch, source positions, width]
    attention: Tensor | None  # [batch, source positions, regions]
    visual: RegionBatch
    by_layer: list[KeysValues]  # `states` after any source word, as each decoder layer sees them
    own: list[KeysValues]  # what each encoder layer needs to go on with more source

    @property
    def free_positions(self) -> int:
        """Those before the first word, which cost no read."""
        return self.by_layer[0].keys.shape[2] - self.states.shape[1]

    def after(self, earlier: "Encoded | None") -> "Encoded":
        if earlier is None:
            return self
        states, attention = torch.cat([earlier.states, self.states], dim=1), self.attention
        if earlier.attention is not None and attention is not None:
            attention = torch.cat([earlier.attention, attention], dim=1)
        by_layer = [
            new.after(old) for new, old in zip(self.by_layer, earlier.by_layer, strict=True)
        ]
        return Encoded(states, attention, self.visual, by_layer, self.own)

    def select(self, rows: Tensor) -> "Encoded":
        """No more source can follow."""
        attention = None if self.attention is None else self.attention[rows]
        by_layer = [each.select(rows) for each in self.by_layer]
        return Encoded(self.states[rows], attention, self.visual.select(rows), by_layer, [])


@dataclass
class Prediction:
    """One step of the decoder. The output layer costs most, so it runs only when it is needed."""

    states: Tensor  # [batch, width], of the last position
    past: list[Any]  # what the next step needs of this one and those before it
    output: Callable[[], Tensor]

    @cached_property
    def logits(self) -> Tensor:
        """[batch, vocabulary], of the id that follows."""
        return self.output()

    def best(self, rule_out: Callable[[Tensor], None]) -> Tensor:
        """Each row's best id, of those that `rule_out` leaves. This may spoil `logits`."""
        rule_out(self.logits)
        return kernels.best_columns(self.logits)


def initialise(module: nn.Module) -> None:
    for name, parameter in module.named_parameters():
        if parameter.dim() > 1:
            nn.init.xavier_uniform_(parameter)
        elif name.endswith("bias"):
            nn.init.zeros_(parameter)


class Network(nn.Module):
    own_pace = False  # all the rows of a batch are at the same position

    def __init__(self, config: NetworkConfig, workspace: Path = Path()) -> None:
        """`workspace` holds the file of a user's own fusion."""
        super().__init__()
        self.config = config
        shape = config.shape
        self.scale = shape.width**0.5
        self.positions = Positions(shape)
        if not shape.shared_embeddings:
            self.source_embedding = nn.Embedding(config.source_size, shape.width)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.encoder_norm = layer_norm(shape)
        fusion = fusion_named(config.fusion, workspace)
        options = fusion.options_type(**config.fusion_options)
        self.fusion = fusion(shape, config.feature_width, options)
        self.target_embedding = nn.Embedding(config.target_size, shape.width)
        # In a tuple they are not taken for weights of the fusion.
        self.fusion.word_tables = self.source_table, self.target_embedding
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        self.decoder_norm = layer_norm(shape)
        self.output_bias = nn.Parameter(torch.zeros(config.target_size))
        initialise(self)

    @property
    def device(self) -> torch.device:
        return self.output_bias.device

    @property
    def source_table(self) -> nn.Embedding:
        is_shared = self.config.shape.shared_embeddings
        return self.target_embedding if is_shared else self.source_embedding

    @property
    def last_encoder_norm(self) -> nn.LayerNorm | nn.RMSNorm:
        return self.encoder_norm

    def prepare(self, regions: RegionBatch) -> RegionBatch:
        return self.fusion.prepare(regions)

    def start_from(self, text_only: "Network") -> None:
        """Take all of its weights. Only the fusion's stay new."""
        self.load_state_dict(self.state_dict() | text_only.state_dict())
        self.fusion.join(self.last_encoder_norm)

    def encode(
        self,
        source: Tensor,
        visual: RegionBatch,
        past: Encoded | None = None,
        layout: Layout = PADDED,
    ) -> Encoded:
        """source: [batch, positions], which follow those of `past`; visual: from `prepare`."""
        past = past or self._source_word(visual)
        states, own = self._encoder_states(source, visual, past, layout)
        states, attention = self.fusion.encoder_output(layout.unpack(states), visual)
        by_layer = self._for_decoder(layout.pack(states), layout)
        return Encoded(states, attention, visual, by_layer, own).after(past)

    def measures(self, source: Tensor, visual: RegionBatch) -> dict[str, Tensor]:
        """The fusion's, each [batch, positions]."""
        states, _ = self._encoder_states(source, visual, self._source_word(visual), PADDED)
        return self.fusion.measures(states, visual)

    def _source_word(self, visual: RegionBatch) -> Encoded | None:
        """The fusion's own first position, if it has one, as the past of an empty sentence."""
        if not self.fusion.has_source_word:
            return None
        states, own = self._through_encoder(self.fusion.source_word(visual), None, None, PADDED)
        return Encoded(states[:, :0], None, visual, self._for_decoder(states, PADDED), own)

    def _encoder_states(
        self, source: Tensor, visual: RegionBatch, past: Encoded | None, layout: Layout
    ) -> tuple[Tensor, list[KeysValues]]:
        first, free = (past.states.shape[1], past.free_positions) if past else (0, 0)
        embeddings = self.source_table(source) * self.scale
        embeddings = self.fusion.source_embeddings(embeddings, visual, first)
        mask: Mask
        if self.config.shape.bidirectional:
            mask = functional.pad(torch.where(source == PAD, -torch.inf, 0.0), (free, 0))
            mask = mask[:, None, None]
        else:  # no position sees a later one, so padding on the right needs no mask of its own
            mask = kernels.causal_mask(source, free + first)
        return self._through_encoder(self.positions(embeddings, first, layout), past, mask, layout)

    def _through_encoder(
        self, states: Tensor, past: Encoded | None, mask: Mask, layout: Layout
    ) -> tuple[Tensor, list[KeysValues]]:
        own = []
        for index, layer in enumerate(self.encoder):
            states, seen = layer(states, layout, past and past.own[index], mask)
            own.append(seen)
        return self.encoder_norm(states), own

    def _for_decoder(self, states: Tensor, layout: Layout) -> list[KeysValues]:
        layers = [layer for layer in self.decoder if isinstance(layer, DecoderLayer)]
        parts = [
            p for each in layers for p in (each.source_attention.key, each.source_attention.value)
        ]
        found = projected_heads(states, parts, self.config.shape.heads, layout)
        return [*map(KeysValues, found[::2], found[1::2])]

    def decode(
        self,
        target: Tensor,
        encoded: Encoded,
        read: Tensor,
        past: list[KeysValues] | None = None,
        layout: Layout = PADDED,
        watch: Callable[[Tensor], None] = lambda queries: None,
    ) -> tuple[Tensor, list[KeysValues]]:
        """The states of the `target` positions, which follow those of `past`, and the new past.

        target: [batch, positions]; read: [batch, positions or 1], the source positions visible.
        `watch` is shown the queries that each layer gives the fusion.
        """

        def fuse(index: int, queries: Tensor, context: Tensor) -> Tensor:
            padded = layout.unpack(queries), layout.unpack(context)
            watch(padded[0])
            return layout.pack(self.fusion.decoder_attention(index, encoded.visual, *padded))

        earlier = past[0].keys.shape[2] if past else 0
        embeddings = self.target_embedding(target) * self.scale
        embeddings = self.fusion.target_embeddings(embeddings, encoded.visual, earlier)
        states = self.positions(embeddings, earlier, layout)
        self_mask = kernels.causal_mask(target, earlier)
        source_positions = torch.arange(
            -encoded.free_positions, encoded.states.shape[1], device=target.device
        )
        source_mask = torch.where(source_positions < read[:, None, :, None], 0.0, -torch.inf)
        new_past = []
        for index, (layer, source) in enumerate(zip(self.decoder, encoded.by_layer, strict=True)):
            before, fused = past[index] if past else None, partial(fuse, index)
            states, seen = layer(states, layout, before, self_mask, source, source_mask, fused)
            new_past.append(seen)
        return self.decoder_norm(states), new_past

    def output_layer(self) -> tuple[Tensor, Tensor]:
        """Its matrix, which is also the target embedding, and its bias."""
        return self.target_embedding.weight, self.output_bias

    def opening_layer(self) -> tuple[Tensor, Tensor]:
        """The output layer that `predict` uses for a word's first id."""
        return self.output_layer()

    def taught(self, gold: Tensor, read: Tensor | None = None) -> Tensor:
        """What `output_layer` is to learn of target ids, or else PAD. `read` is as in `decode`."""
        return gold

    def predict(
        self, target: Tensor, encoded: Encoded, read: Tensor, past: list[KeysValues] | None
    ) -> Prediction:
        """As `decode`, but for the id that follows."""
        states, past = self.decode(target, encoded, read, past)
        last = states[:, -1]
        return Prediction(last, past, lambda: kernels.linear(last, *self.output_layer()))
