"""The encoder and the decoder as ONNX graphs. States are [batch, positions, width].

Both take the placed embeddings and the positions' numbers first.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper
from torch import Tensor, nn
from torch.nn import functional

from simmt.model.config import Shape
from simmt.model.network import Network

Array = NDArray[Any]

OPERATOR_SETS = {"": 23, "com.microsoft": 1}
FORMAT_VERSION = 11
STATE_STEPS, MIDDLE = 127, 128  # on each side of zero, and the byte that stands for zero
WEIGHT_STEPS = 64  # CPUs without VNNI add two products in 16 bits, and more would overflow
TINY = 1e-30  # keeps a row of zeros from dividing by zero
HEAD_UNIT = 8  # GroupQueryAttention takes only heads whose width is a multiple of this


def rounded_rows(weight: Tensor) -> tuple[Tensor, Tensor]:
    """In int8, and the scale of each."""
    scales = weight.abs().amax(dim=1).clamp(min=TINY) / WEIGHT_STEPS
    return (weight / scales[:, None]).round_().to(torch.int8), scales


class OnnxGraph:
    """Writes torch's layers as nodes. Values are known by their names."""

    def __init__(self, int8: bool) -> None:
        self.int8 = int8
        self._names = (f"value{number}" for number in count())
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._constants: dict[str, Array] = {}
        self._rounded: dict[str, tuple[str, str]] = {}  # queries, keys and values share states
        if int8:
            self._step = self.call("Constant", value_float=1 / STATE_STEPS)
            middle = helper.make_tensor("middle", TensorProto.UINT8, [], [MIDDLE])
            self._zero = self.call("Constant", value=middle)

    def input(self, *shape: int | None, kind: int = TensorProto.FLOAT) -> str:
        """None stands for a size that varies. `Session` takes the inputs in the order made."""
        self._inputs.append(helper.make_tensor_value_info(next(self._names), kind, shape))
        return self._inputs[-1].name

    def constant(self, tensor: Tensor) -> str:
        self._constants[name := next(self._names)] = tensor.detach().contiguous().numpy()
        return name

    def calls(self, operator: str, results: int, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [next(self._names) for _ in range(results)]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def call(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.calls(operator, 1, *inputs, **attributes)[0]

    def norm(self, states: str, norm: nn.LayerNorm) -> str:
        weights = self.constant(norm.weight), self.constant(norm.bias)
        return self.call("LayerNormalization", states, *weights, epsilon=norm.eps)

    def linear(self, states: str, weight: Tensor, bias: Tensor | None = None) -> str:
        if self.int8:
            product = self._int8_product(states, weight)
        else:
            product = self.call("MatMul", states, self.constant(weight.T))
        return product if bias is None else self.call("Add", product, self.constant(bias))

    def _int8_product(self, states: str, weight: Tensor) -> str:
        if states not in self._rounded:
            self._rounded[states] = self._round(states)
        rounded, largest = self._rounded[states]
        product = self.rounded_product(rounded, self._step, *rounded_rows(weight))
        return self.call("Mul", product, largest)

    def rounded_product(
        self, states: str, step: str, rows: Tensor, scales: Tensor, bias: Tensor | None = None
    ) -> str:
        """Of states that count so many steps from MIDDLE, and of `rounded_rows`."""
        inputs = [states, self.constant(rows.T), step, self.constant(scales), self._zero]
        inputs += [] if bias is None else ["", self.constant(bias)]
        return self.call("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

    def _round(self, states: str) -> tuple[str, str]:
        """Each position has its own scale, so a sentence does not depend on its batch."""
        last_axis = self.call("Constant", value_ints=[-1])
        largest = self.call("ReduceMax", self.call("Abs", states), last_axis)
        largest = self.call("Add", largest, self.call("Constant", value_float=TINY))
        scaled = self.call("Div", states, largest)
        return self.call("QuantizeLinear", scaled, self._step, self._zero), largest

    def session(self, outputs: list[str]) -> "Session":
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        # The weights go beside the graph, which protobuf would limit to 2 GB.
        stubs = [_stub(name, array) for name, array in self._constants.items()]
        model = helper.make_model(
            helper.make_graph(self._nodes, "simmt", self._inputs, results, stubs),
            opset_imports=[helper.make_opsetid(*each) for each in OPERATOR_SETS.items()],
            ir_version=FORMAT_VERSION,
        )
        return Session(model.SerializeToString(), self._constants)


class Session:
    """A graph with its own copy of the weights. It runs on the calling thread, which may be any."""

    def __init__(self, model: bytes, constants: dict[str, Array]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every shape
        options.log_severity_level = 3  # errors only
        values = [*map(onnxruntime.OrtValue.ortvalue_from_numpy, constants.values())]
        options.add_external_initializers([*constants], values)
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        given = dict(zip(self._inputs, map(np.ascontiguousarray, inputs), strict=True))
        outputs: list[Array] = self._session.run(self._outputs, given)
        return outputs

    def in_place(self, inputs: list[Array], buffers: list[Array]) -> Array:
        """The first output. The `buffers` are both the last inputs and the other outputs."""
        binding, given = self._session.io_binding(), [*map(np.ascontiguousarray, inputs), *buffers]
        for name, array in zip(self._inputs, given, strict=True):
            binding.bind_cpu_input(name, array)
        binding.bind_output(self._outputs[0])
        for name, each in zip(self._outputs[1:], buffers, strict=True):
            binding.bind_output(name, "cpu", 0, TensorProto.FLOAT, each.shape, each.ctypes.data)
        self._session.run_with_iobinding(binding)
        first: Array = binding.get_outputs()[0].numpy()
        return first


def _stub(name: str, array: Array) -> TensorProto:
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    stub = TensorProto(name=name, data_type=kind, dims=array.shape)
    stub.data_location = TensorProto.EXTERNAL
    stub.external_data.add(key="location", value="memory")
    return stub


def padded_head_width(shape: Shape) -> int:
    return -(-shape.width // shape.heads // HEAD_UNIT) * HEAD_UNIT


class _Stack:
    def __init__(self, network: Network, int8: bool) -> None:
        self.graph, self.shape = OnnxGraph(int8), network.config.shape
        self.states = self.graph.input(None, None, self.shape.width)
        self.positions = self.graph.input(None, None, kind=TensorProto.INT64)
        self.seen: list[str] = []

    def attend_to_self(self, layer: Any, operator: Callable[..., list[str]]) -> None:
        """The `operator` takes queries, keys, values and the past, and gives the new past too."""
        graph, attention, heads = self.graph, layer.self_attention, self.shape.heads
        normed, width = graph.norm(self.states, layer.self_norm), self.shape.width // heads
        spare = padded_head_width(self.shape) - width

        def padded(weight: Tensor) -> Tensor:
            return functional.pad(weight.unflatten(0, (heads, -1)), (0, 0, 0, spare)).flatten(0, 1)

        queries, keys, values = (
            graph.linear(normed, padded(part.weight))
            for part in (attention.query, attention.key, attention.value)
        )
        if attention.turns is not None:
            parts = attention.turns.real, attention.turns.imag
            turns = [graph.constant(functional.pad(each, (0, spare // 2))) for each in parts]
            queries, keys = (
                graph.call(
                    "RotaryEmbedding", each, *turns, self.positions, interleaved=1, num_heads=heads
                )
                for each in (queries, keys)
            )
        past = [graph.input(None, heads, None, width + spare) for _ in range(2)]
        found, *seen = operator([queries, keys, values], past, scale=width**-0.5)
        self.seen += seen
        self._add(graph.linear(found, padded(attention.output.weight.T).T))

    def attend_to_source(self, layer: Any, keys: str, values: str, mask: str) -> None:
        normed, attention = self.graph.norm(self.states, layer.source_norm), layer.source_attention
        queries = self.graph.linear(normed, attention.query.weight)
        (found,) = self.attention(1, queries, keys, values, mask)
        self._add(self.graph.linear(found, attention.output.weight))

    def feed_forward(self, layer: Any) -> None:
        graph, (norm, widen, _, _, narrow) = self.graph, layer.feed_forward
        wide = graph.linear(graph.norm(self.states, norm), widen.weight, widen.bias)
        self._add(graph.linear(graph.call("Relu", wide), narrow.weight, narrow.bias))

    def attention(self, results: int, *inputs: str, **attributes: float) -> list[str]:
        heads = dict.fromkeys(("q_num_heads", "kv_num_heads"), self.shape.heads)
        return self.graph.calls("Attention", results, *inputs, **heads, **attributes)

    def _add(self, change: str) -> None:
        self.states = self.graph.call("Add", self.states, change)


def encoder(network: Network, int8: bool) -> Session:
    """Then it takes a mask and each layer's keys and values, and gives the states and new ones."""
    stack = _Stack(network, int8)
    mask = stack.graph.input(None, 1, None, None)

    def attend(new: list[str], past: list[str], scale: float) -> list[str]:
        return stack.attention(3, *new, mask, *past, scale=scale)

    for layer in network.encoder:
        stack.attend_to_self(layer, attend)
        stack.feed_forward(layer)
    return stack.graph.session([stack.graph.norm(stack.states, network.encoder_norm), *stack.seen])


def source_keys_values(network: Network, int8: bool) -> Session:
    """From the fused encoder states to each decoder layer's keys and values."""
    graph = OnnxGraph(int8)
    states = graph.input(None, None, network.config.shape.width)
    attentions: list[Any] = [layer.source_attention for layer in network.decoder]
    parts = [part for each in attentions for part in (each.key, each.value)]
    return graph.session([graph.linear(states, part.weight) for part in parts])


def decoder(network: Network, int8: bool) -> Session:
    """Then it takes each row's last position, the longest row's length, a mask of the source and
    `source_keys_values`. Last come the buffers of each layer's keys and values, which it fills.

    Its result is the last position's state, [batch, width].
    """
    stack = _Stack(network, int8)
    graph, width = stack.graph, network.config.shape.width
    lengths = [graph.input(size, kind=TensorProto.INT32) for size in (None, 1)]
    mask = graph.input(None, 1, None, None)
    sources = [[graph.input(None, None, width) for _ in range(2)] for _ in network.decoder]
    heads = dict.fromkeys(("num_heads", "kv_num_heads"), stack.shape.heads)

    def attend(new: list[str], past: list[str], scale: float) -> list[str]:
        inputs = *new, *past, *lengths
        return graph.calls(
            "GroupQueryAttention", 3, *inputs, **heads, scale=scale, domain="com.microsoft"
        )

    for layer, (keys, values) in zip(network.decoder, sources, strict=True):
        stack.attend_to_self(layer, attend)
        stack.attend_to_source(layer, keys, values, mask)
        stack.feed_forward(layer)
    last = graph.call("Gather", stack.states, graph.constant(torch.tensor(-1)), axis=1)
    return graph.session([graph.norm(last, network.decoder_norm), *stack.seen])


def output_layer(network: Network, int8: bool) -> Session:
    graph = OnnxGraph(int8)
    states = graph.input(None, network.config.shape.width)
    return graph.session([graph.linear(states, *network.output_layer())])
