"""The encoder and the decoder as graphs. States are [batch, positions, width].

Both take the placed embeddings, a mask for self-attention, the positions' numbers, and then each
layer's past keys and values. Both give their result, and then the new keys and values.
"""

from typing import Any

import torch
from onnx import TensorProto

from simmt.model.fast.graph import Graph, Session
from simmt.model.network import Network


class _Stack:
    def __init__(self, network: Network, int8: bool) -> None:
        self.graph, self.shape = Graph(int8), network.config.shape
        self.states = self.graph.input(None, None, self.shape.width)
        self.mask = self.graph.input(None, 1, None, None)
        self.positions = self.graph.input(None, None, kind=TensorProto.INT64)
        self.seen: list[str] = []

    def attend_to_self(self, layer: Any) -> None:
        graph, attention, heads = self.graph, layer.self_attention, self.shape.heads
        normed = graph.norm(self.states, layer.self_norm)
        queries, keys, values = (
            graph.linear(normed, part.weight)
            for part in (attention.query, attention.key, attention.value)
        )
        if attention.turns is not None:
            turns = graph.constant(attention.turns.real), graph.constant(attention.turns.imag)
            queries, keys = (
                graph.call(
                    "RotaryEmbedding", each, *turns, self.positions, interleaved=1, num_heads=heads
                )
                for each in (queries, keys)
            )
        past = [graph.input(None, heads, None, self.shape.width // heads) for _ in range(2)]
        self.seen += self._attend(attention, queries, keys, values, self.mask, *past, results=3)

    def attend_to_source(self, layer: Any, keys: str, values: str, mask: str) -> None:
        normed, attention = self.graph.norm(self.states, layer.source_norm), layer.source_attention
        queries = self.graph.linear(normed, attention.query.weight)
        self._attend(attention, queries, keys, values, mask, results=1)

    def feed_forward(self, layer: Any) -> None:
        graph, (norm, widen, _, _, narrow) = self.graph, layer.feed_forward
        wide = graph.linear(graph.norm(self.states, norm), widen.weight, widen.bias)
        self._add(graph.linear(graph.call("Relu", wide), narrow.weight, narrow.bias))

    def _attend(self, attention: Any, *inputs: str, results: int) -> list[str]:
        heads = dict.fromkeys(("q_num_heads", "kv_num_heads"), self.shape.heads)
        found, *seen = self.graph.calls("Attention", results, *inputs, **heads)
        self._add(self.graph.linear(found, attention.output.weight))
        return seen

    def _add(self, change: str) -> None:
        self.states = self.graph.call("Add", self.states, change)


def encoder(network: Network, int8: bool) -> Session:
    stack = _Stack(network, int8)
    for layer in network.encoder:
        stack.attend_to_self(layer)
        stack.feed_forward(layer)
    return stack.graph.session([stack.graph.norm(stack.states, network.encoder_norm), *stack.seen])


def source_keys_values(network: Network, int8: bool) -> Session:
    """From the fused encoder states to each decoder layer's keys and values."""
    graph = Graph(int8)
    states = graph.input(None, None, network.config.shape.width)
    attentions: list[Any] = [layer.source_attention for layer in network.decoder]
    parts = [part for each in attentions for part in (each.key, each.value)]
    return graph.session([graph.linear(states, part.weight) for part in parts])


def decoder(network: Network, int8: bool) -> Session:
    """Before the past, it also takes a mask of the source and `source_keys_values`.

    Its result is the last position's logits, [batch, 1, vocabulary].
    """
    stack = _Stack(network, int8)
    graph, width = stack.graph, network.config.shape.width
    mask = graph.input(None, 1, None, None)
    sources = [[graph.input(None, None, width) for _ in range(2)] for _ in network.decoder]
    for layer, (keys, values) in zip(network.decoder, sources, strict=True):
        stack.attend_to_self(layer)
        stack.attend_to_source(layer, keys, values, mask)
        stack.feed_forward(layer)
    last = graph.call("Gather", stack.states, graph.constant(torch.tensor([-1])), axis=1)
    logits = graph.linear(graph.norm(last, network.decoder_norm), *network.output_layer())
    return graph.session([logits, *stack.seen])
