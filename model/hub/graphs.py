"""The layers of a pretrained translator as ONNX graphs, for `FastHubNetwork`."""

from typing import Any

import numpy as np
from onnx import TensorProto
from torch import Tensor, nn

from simmt.model.config import HubLayers
from simmt.model.fast.graph import STATE_STEPS, TINY, WEIGHT_STEPS, Array, OnnxGraph, Session
from simmt.model.hub.layers import Attention, Stack

DEVIATIONS = 6  # of a rounding error, which it exceeds once in a billion times


class _Memory:
    """The inputs that say what attention sees.

    They are a mask, each row's slots [batch, positions], and the pool [slots * parts, width] in
    which a slot has the keys and the values of each layer in turn.
    """

    def __init__(self, graph: OnnxGraph, layers: int, width: int) -> None:
        self.graph, self.mask = graph, graph.input(None, None, None, None)
        slots, self.pool = graph.input(None, None, kind=TensorProto.INT64), graph.input(None, width)
        self.firsts = graph.call("Mul", slots, graph.call("Constant", value_int=2 * layers))

    def of_layer(self, layer: int) -> list[str]:
        call = self.graph.call
        parts = (call("Constant", value_int=2 * layer + each) for each in range(2))
        return [call("Gather", self.pool, call("Add", self.firsts, part)) for part in parts]


def stack_session(stack: Stack, hub: HubLayers, is_decoder: bool, int8: bool) -> Session:
    """It takes embeddings [batch, new, width], its own `_Memory`, and in a decoder the source's.

    It gives the states, and what the new positions add to the pool.
    """
    graph, seen = OnnxGraph(int8), []
    states = graph.input(None, None, len(stack.norm.weight))
    layers = len(stack.parts) // stack.parts_a_layer
    memories = [_Memory(graph, layers, hub.heads * hub.head_width) for _ in range(1 + is_decoder)]
    options: dict[str, Any] = dict.fromkeys(("q_num_heads", "kv_num_heads"), hub.heads)
    options["scale"] = 1.0 if hub.is_t5 else hub.head_width**-0.5
    for index, (part, before) in enumerate(zip(stack.parts, stack.norms, strict=True)):
        layer, step = divmod(index, stack.parts_a_layer)
        normed = _norm(graph, states, before)
        if isinstance(part, Attention):
            both = memories[step].of_layer(layer)
            if not step:
                seen += [_linear(graph, normed, each) for each in (part.key, part.value)]
                both = [graph.call("Concat", *x, axis=1) for x in zip(both, seen[-2:], strict=True)]
            queries = _linear(graph, normed, part.query)
            hidden = graph.call("Attention", queries, *both, memories[step].mask, **options)
        else:
            hidden = _activated(graph, _linear(graph, normed, part.widen), hub.activation)
            if hub.is_gated:
                hidden = graph.call("Mul", hidden, _linear(graph, normed, part.gate))
        found = _linear(graph, hidden, part.output)
        states = graph.call("Add", normed if stack.is_post_norm else states, found)
    return graph.session([_norm(graph, states, stack.norm), graph.call("Concat", *seen, axis=2)])


def source_session(decoder: Stack, int8: bool) -> Session:
    """From the fused encoder states to their part of a pool."""
    graph, attentions = OnnxGraph(int8), list(decoder.parts)[1 :: decoder.parts_a_layer]
    states = graph.input(None, None, len(decoder.norm.weight))
    found = [_linear(graph, states, x) for each in attentions for x in (each.key, each.value)]
    return graph.session([graph.call("Concat", *found, axis=2)])


class Product:
    """The states' product with an output layer."""

    def __init__(self, weight: Tensor, bias: Tensor, int8: bool) -> None:
        graph, weight, bias = OnnxGraph(int8), weight.detach(), bias.detach()
        states = scaled = graph.input(None, weight.shape[1])
        if int8:  # T5's states are huge where all ids' weights are alike, which spoils rounding
            means = weight.mean(dim=0, keepdim=True)
            spreads = (weight := weight - means).square().mean(dim=0).sqrt().clamp(min=TINY)
            scaled, weight = graph.call("Mul", states, graph.constant(spreads)), weight / spreads
            steps = weight.abs().max() / WEIGHT_STEPS, weight.norm(dim=1).max() / STATE_STEPS
            self._spreads, self._steps = spreads.numpy(), [*map(float, steps)]
        logits = graph.linear(scaled, weight, bias if bias.any() else None)
        if int8:
            logits = graph.call(
                "Add", logits, graph.call("MatMul", states, graph.constant(means.T))
            )
        self._session = graph.session([logits])

    def __call__(self, states: Array) -> Array:
        return self._session(states)[0]

    def deviations(self, states: Array) -> Array:
        """For each row, the largest standard deviation of a logit's error in int8."""
        scaled, (of_weights, of_states) = np.abs(states * self._spreads), self._steps
        both = np.hypot(of_weights * np.linalg.norm(scaled, axis=1), of_states * scaled.max(axis=1))
        deviations: Array = both / 12**0.5  # as for any rounding to a step
        return deviations


class Shortlist:
    """Finds the best of some ids. A product in int8 leaves a few, whose exact scores decide.

    It goes by the spread of the errors, as `Screen`'s bound on them is far wider than T5 needs.
    """

    def __init__(self, weight: Tensor, bias: Tensor, ids: Tensor) -> None:
        self._weight, self._bias, self._ids = weight.numpy(), bias.numpy(), ids.numpy()
        self._rough = Product(weight[ids], bias[ids], int8=True)

    def best(self, states: Array) -> tuple[Array, Array]:
        """Each row's id and its score."""
        ids, scores = np.empty(len(states), np.int64), np.empty(len(states), np.float32)
        margins = DEVIATIONS * 2**0.5 * self._rough.deviations(states)  # of a difference
        for row, rough in enumerate(self._rough(states)):
            near = self._ids[(rough >= rough.max() - margins[row]).nonzero()]
            exact = self._weight[near] @ states[row] + self._bias[near]
            ids[row], scores[row] = near[exact.argmax()], exact.max()
        return ids, scores


def _linear(graph: OnnxGraph, states: str, layer: Any) -> str:
    return graph.linear(states, layer.weight, layer.bias)


def _norm(graph: OnnxGraph, states: str, norm: nn.Module) -> str:
    if isinstance(norm, nn.RMSNorm):
        return graph.call("RMSNormalization", states, graph.constant(norm.weight), epsilon=norm.eps)
    return graph.norm(states, norm) if isinstance(norm, nn.LayerNorm) else states


def _activated(graph: OnnxGraph, states: str, name: str) -> str:
    if name in ("silu", "swish"):
        return graph.call("Mul", states, graph.call("Sigmoid", states))
    if name == "relu":
        return graph.call("Relu", states)
    return graph.call("Gelu", states, approximate="none" if name == "gelu" else "tanh")
