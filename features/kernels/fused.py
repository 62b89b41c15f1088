"""Inference-only ResNet blocks, equal to the plain ones up to rounding.

Batch norm is folded into each convolution. On a CPU, oneDNN keeps the weights in its own layout
and applies the ReLU and the residual sum while the output is still in cache.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

NORM_EPSILON = 1e-5


class FusedConvolution(nn.Module):
    """A convolution, its frozen batch norm, then optionally a residual sum and a ReLU."""

    weight: Tensor
    bias: Tensor

    def __init__(self, convolution: Any, norm: Any, relu: bool = True) -> None:
        super().__init__()
        scale = norm.weight.detach() * (norm.running_var + NORM_EPSILON).rsqrt()
        weight = convolution.weight.detach() * scale[:, None, None, None]
        self.register_buffer("weight", weight.contiguous(memory_format=torch.channels_last))
        self.register_buffer("bias", norm.bias.detach() - norm.running_mean * scale)
        self.stride = list(convolution.stride)
        self.padding = list(convolution.padding)
        self.dilation = list(convolution.dilation)
        self.relu = relu
        self.packed: Tensor | None = None

    def forward(self, inputs: Tensor, residual: Tensor | None = None) -> Tensor:
        """`residual` may be overwritten."""
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        has_onednn = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
        if has_onednn and inputs.is_cpu and inputs.dtype == torch.float32:
            return self._with_onednn(inputs, residual)
        outputs = functional.conv2d(
            inputs, self.weight, self.bias, self.stride, self.padding, self.dilation
        )
        if residual is not None:
            outputs += residual
        return outputs.relu_() if self.relu else outputs

    def _with_onednn(self, inputs: Tensor, residual: Tensor | None) -> Tensor:
        onednn = torch.ops.mkldnn
        geometry = (self.padding, self.stride, self.dilation, 1)
        if self.packed is None:
            self.packed = onednn._reorder_convolution_weight(self.weight, *geometry, inputs.shape)
        operands = (inputs, self.packed, self.bias, *geometry)
        activation = ("relu" if self.relu else "none", list[float](), "")
        if residual is None:
            outputs: Tensor = onednn._convolution_pointwise(*operands, *activation)
        else:
            residual = residual.contiguous(memory_format=torch.channels_last)
            outputs = onednn._convolution_pointwise_.binary(
                residual, *operands, "add", None, *activation
            )
        return outputs


class FusedBottleneck(nn.Module):
    """Three layers and a shortcut, each given as (convolution, norm). Overwrites its input."""

    def __init__(self, layers: list[tuple[Any, Any]], shortcut: tuple[Any, Any] | None) -> None:
        super().__init__()
        self.reduce, self.mix, self.expand = (FusedConvolution(*layer) for layer in layers)
        self.shortcut = FusedConvolution(*shortcut, relu=False) if shortcut else nn.Identity()

    def replace(self, name: str, stand_in: Callable[[FusedConvolution], nn.Module]) -> None:
        if isinstance(layer := getattr(self, name), FusedConvolution):
            setattr(self, name, stand_in(layer))

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.expand(self.mix(self.reduce(inputs)), self.shortcut(inputs))
        return outputs
