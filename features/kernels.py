"""Fast stand-ins for plain layers, for inference. Each has a test against the plain one.

All but `Int8Pointwise` equal the plain layers up to rounding.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

NORM_EPSILON = 1e-5
TILE = 5  # outputs a side, in Winograd's method

INPUT_LEVELS = 255  # of int8
WEIGHT_LEVELS = 63  # without VNNI, a CPU adds two products in 16 bits, which 127 would overflow
GEOMETRY = ([1, 1], [0, 0], [1, 1], 1)  # stride, padding, dilation, groups
SMALLEST_SCALE = 1e-30


class FusedConvolution(nn.Module):
    """A convolution, its frozen batch norm, then optionally a residual sum and a ReLU.

    The norm is folded into the weights. On a CPU, oneDNN keeps those in its own layout, and applies
    the ReLU and the sum while the output is still in cache.
    """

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


class _Tiles(nn.Module):
    """A 3x3 convolution and its ReLU by Winograd's method (Lavin and Gray 2016).

    A tile of n x n outputs costs (n + 2)^2 products of channel matrices in place of 9 n^2.
    Without `has_border`, a tile is ringed by zeros.
    """

    def __init__(self, plain: FusedConvolution, tile: int, has_border: bool) -> None:
        super().__init__()
        spread, kernel, collect = _transforms(tile)
        self.spread = _both_axes(spread if has_border else spread[:, 1:-1])
        self.collect = _both_axes(collect)
        taps = plain.weight.permute(2, 3, 1, 0).flatten(0, 1)  # [9, in, out]
        self.weight = torch.tensordot(_both_axes(kernel), taps, dims=1)
        self.bias = plain.bias

    def forward(self, tiles: Tensor) -> Tensor:
        """[tiles, cells of a tile, channels], on both sides."""
        # A product for each tile stays in cache, which one for all tiles would not.
        spread = torch.bmm(self.spread.expand(len(tiles), -1, -1), tiles)
        products = torch.bmm(spread.transpose(0, 1), self.weight).transpose(0, 1)
        outputs = torch.bmm(self.collect.expand(len(tiles), -1, -1), products)
        return outputs.add_(self.bias).relu_()


def _transforms(tile: int) -> tuple[Tensor, Tensor, Tensor]:
    """Of the input, the kernel and the output, along one axis."""
    # Points spread evenly around the projective line lose the fewest digits.
    angles = torch.arange(tile + 2, dtype=torch.float64)[:, None] * torch.pi / (tile + 2)

    def evaluation(terms: int) -> Tensor:
        powers = torch.arange(terms)
        return angles.sin() ** powers * angles.cos() ** powers.flip(0)

    return evaluation(tile + 2).inverse().T, evaluation(3), evaluation(tile).T


def _both_axes(transform: Tensor) -> Tensor:
    return torch.kron(transform.contiguous(), transform.contiguous()).float()


class WholeMaps(nn.Module):
    """For many small maps, each one tile, laid out as [1, channels, maps, cells of a map]."""

    def __init__(self, plain: FusedConvolution, side: int) -> None:
        super().__init__()
        self.tiles = _Tiles(plain, side, has_border=False)

    def forward(self, maps: Tensor) -> Tensor:
        outputs: Tensor = self.tiles(maps[0].permute(1, 2, 0))
        return outputs[None].permute(0, 3, 1, 2)


class TiledMaps(nn.Module):
    """For [batch, channels, rows, columns], with stride and dilation 1."""

    def __init__(self, plain: FusedConvolution) -> None:
        super().__init__()
        self.tiles = _Tiles(plain, TILE, has_border=True)

    def forward(self, maps: Tensor) -> Tensor:
        rows, columns = maps.shape[2:]
        margins = (0, 0, 1, 1 + -columns % TILE, 1, 1 + -rows % TILE)
        padded = functional.pad(maps.permute(0, 2, 3, 1), margins)
        tiles = padded.unfold(1, TILE + 2, TILE).unfold(2, TILE + 2, TILE)
        outputs: Tensor = self.tiles(
            tiles.movedim(3, 5).reshape(-1, (TILE + 2) ** 2, maps.shape[1])
        )
        # As [batch, row of tiles, row in it, column of tiles, column in it, channels].
        grid = outputs.view(*tiles.shape[:3], TILE, TILE, -1).transpose(2, 3)
        return grid.flatten(3, 4).flatten(1, 2)[:, :rows, :columns].permute(0, 3, 1, 2)


class Int8Pointwise(nn.Module):
    """A 1x1 convolution in 8-bit integers, on a CPU, for inputs from a ReLU.

    Each cell has its own scale, so nothing needs calibrating.
    """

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


class _OneDnnLinear(nn.Linear):
    """oneDNN uses all of an AMD CPU's width, as BLAS does not."""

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


def pool_distinct(feature_map: Tensor, boxes: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """RoIPool, with each distinct window pooled once. An image's proposals share most of theirs.

    Returns the windows' maxima, [windows, channels], and each bin's window, [boxes, side, side].
    feature_map: [channels, rows, columns]; boxes: [boxes, 4], XYXY in cells.
    """
    channels, rows, columns = feature_map.shape
    corners = (boxes.double().abs() + 0.5).floor().copysign(boxes).long()  # halves away from zero
    top, height = _bins(corners[:, 1], corners[:, 3], side, rows)
    left, width = _bins(corners[:, 0], corners[:, 2], side, columns)
    shapes = height[:, :, None] * (columns + 1) + width[:, None, :]
    firsts = top[:, :, None] * columns + left[:, None, :]
    places = (rows + 1) * (columns + 1)
    windows, bins = (shapes * places + firsts).unique(return_inverse=True)

    cells = feature_map.permute(1, 2, 0).reshape(-1, channels)
    maxima = cells.new_zeros(len(windows), channels)  # a window outside the map stays 0
    shapes, counts = (windows // places).unique_consecutive(return_counts=True)
    groups = (each.split(counts.tolist()) for each in (windows % places, maxima))
    for shape, first, best in zip(shapes.tolist(), *groups, strict=True):
        down, across = divmod(shape, columns + 1)
        offsets = [y * columns + x for y in range(down) for x in range(across)]
        if offsets:
            torch.index_select(cells, 0, first, out=best)
        for offset in offsets[1:]:
            torch.maximum(best, cells.index_select(0, first + offset), out=best)
    return maxima, bins


def _bins(low: Tensor, high: Tensor, side: int, cells: int) -> tuple[Tensor, Tensor]:
    """Each bin's first cell and its length, rounded in float32 as torchvision does."""
    edges = ((high - low + 1).clamp(min=1) / side)[:, None] * torch.arange(side + 1)
    starts = (edges[:, :-1].floor().long() + low[:, None]).clamp(0, cells)
    ends = (edges[:, 1:].ceil().long() + low[:, None]).clamp(0, cells)
    return starts, ends - starts
