"""The Transformer: a causal encoder, a fusion, and a decoder that sees only what was read."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.model.config import NetworkConfig
from simmt.model.fusions import FUSIONS
from simmt.model.inputs import RegionBatch
from simmt.model.layers import DecoderLayer, EncoderLayer, KeysValues, Positions, layer_norm


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # [batch, source positions, width]
    attention: Tensor | None  # [batch, source positions, regions]
    visual: RegionBatch
    by_layer: list[KeysValues]  # `states`, as each decoder layer attends to them

    def select(self, rows: Tensor) -> "Encoded":
        attention = None if self.attention is None else self.attention[rows]
        by_layer = [each.select(rows) for each in self.by_layer]
        return Encoded(self.states[rows], attention, self.visual.select(rows), by_layer)


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        shape = config.shape
        self.scale = shape.width**0.5
        self.positions = Positions(shape)
        self.source_embedding = nn.Embedding(config.source_size, shape.width)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.encoder_norm = layer_norm(shape)
        fusion = FUSIONS[config.fusion]
        options = fusion.options_type(**config.fusion_options)
        self.fusion = fusion(shape, config.feature_width, options)
        self.target_embedding = nn.Embedding(config.target_size, shape.width)
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        self.decoder_norm = layer_norm(shape)
        self.output_bias = nn.Parameter(torch.zeros(config.target_size))
        for name, parameter in self.named_parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)
            elif name.endswith("bias"):
                nn.init.zeros_(parameter)

    @property
    def device(self) -> torch.device:
        return self.output_bias.device

    def encode(self, source: Tensor, visual: RegionBatch) -> Encoded:
        """source: [batch, positions]; visual: from `fusion.prepare`.

        No position sees a later one, so padding on the right needs no mask of its own.
        """
        embeddings = self.source_embedding(source) * self.scale
        states = self.positions(self.fusion.source_embeddings(embeddings, visual))
        mask = self._causal_mask(states.shape[1], earlier=0)
        for layer in self.encoder:
            states = layer(states, mask)
        states, attention = self.fusion.encoder_output(self.encoder_norm(states), visual)
        layers = [layer for layer in self.decoder if isinstance(layer, DecoderLayer)]
        by_layer = [layer.source_attention.keys_values(states) for layer in layers]
        return Encoded(states, attention, visual, by_layer)

    def decode(
        self, target: Tensor, encoded: Encoded, read: Tensor, past: list[KeysValues] | None = None
    ) -> tuple[Tensor, list[KeysValues]]:
        """The states of the `target` positions, which follow those of `past`, and the new past.

        target: [batch, positions]; read: [batch, positions or 1], the source positions visible.
        """
        earlier = past[0].keys.shape[2] if past else 0
        embeddings = self.target_embedding(target) * self.scale
        states = self.positions(self.fusion.target_embeddings(embeddings, encoded.visual), earlier)
        self_mask = self._causal_mask(target.shape[1], earlier)
        source_positions = torch.arange(encoded.states.shape[1], device=self.device)
        source_mask = source_positions < read[:, None, :, None]
        new_past = []
        for index, layer in enumerate(self.decoder):
            fuse = partial(self.fusion.decoder_attention, index, encoded.visual)
            before = past[index] if past else None
            source = encoded.by_layer[index]
            states, seen = layer(states, before, self_mask, source, source_mask, fuse)
            new_past.append(seen)
        return self.decoder_norm(states), new_past

    def log_probabilities(self, states: Tensor) -> Tensor:
        """Over the target vocabulary, whose embedding is also the output matrix."""
        logits = functional.linear(states, self.target_embedding.weight, self.output_bias)
        return logits.log_softmax(dim=-1)

    def _causal_mask(self, length: int, earlier: int) -> Tensor:
        allowed = torch.ones(length, earlier + length, dtype=torch.bool, device=self.device)
        return allowed.tril(earlier)
