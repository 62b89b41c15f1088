"""Inference-only linear layers on oneDNN, which uses all of an AMD CPU's width as BLAS does not."""

import torch
from torch import Tensor, nn


class _OneDnnLinear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "none", [], ""
        )
        return outputs


def speed_up_linear_layers(network: nn.Module) -> None:
    """Of a float32 network on a CPU. Its weights keep their names."""
    if torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled:
        for layer in network.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = _OneDnnLinear
