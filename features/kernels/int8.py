"""1x1 convolutions in 8-bit integers, on a CPU. Unlike the other kernels, this one approximates."""

import torch
from torch import Tensor, nn

from simmt.features.kernels.fused import FusedConvolution

INPUT_LEVELS = 255
WEIGHT_LEVELS = 63  # without VNNI, a CPU adds two products in 16 bits, which 127 would overflow
GEOMETRY = ([1, 1], [0, 0], [1, 1], 1)  # stride, padding, dilation, groups
SMALLEST_SCALE = 1e-30


class Int8Pointwise(nn.Module):
    """For inputs from a ReLU. Each cell has its own scale, so nothing needs calibrating."""

    def __init__(self, plain: FusedConvolution) -> None:
        super().__init__()
        peaks = plain.weight.abs().flatten(1).amax(dim=1)
        self.scales = (peaks / WEIGHT_LEVELS).clamp(min=SMALLEST_SCALE)
        levels = (plain.weight / self.scales[:, None, None, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qconv_prepack(levels, self.scales, 1.0, 0, *GEOMETRY, None)
        self.zeros = torch.zeros(len(levels), dtype=torch.long)
        self.bias, self.relu = plain.bias, plain.relu

    def forward(self, inputs: Tensor, residual: Tensor | None = None) -> Tensor:
        cells = inputs.permute(0, 2, 3, 1)
        scale = (cells.amax(dim=3, keepdim=True) / INPUT_LEVELS).clamp_(min=SMALLEST_SCALE)
        levels = torch.addcdiv(torch.tensor(0.5), cells, scale).to(torch.uint8)
        sums = torch.ops.onednn.qconv_pointwise(
            *(levels.permute(0, 3, 1, 2), 1.0, 0, self.packed, self.scales, self.zeros, None),
            *(*GEOMETRY, 1.0, 0, torch.float32, "none", [], ""),
        ).permute(0, 2, 3, 1)
        outputs = torch.addcmul(self.bias, sums, scale, out=sums).permute(0, 3, 1, 2)
        if residual is not None:
            outputs += residual
        return outputs.relu_() if self.relu else outputs
