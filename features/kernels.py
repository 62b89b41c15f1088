"""Fast stand-ins for plain layers, for inference. Each equals the plain one up to rounding."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

NORM_EPSILON = 1e-5
TILE = 5  # outputs a side, in Winograd's method
# With fewer channels its transforms cost what it saves, and with fewer cells its larger weights do.
WINOGRAD_CHANNELS, WINOGRAD_CELLS = 128, 400
LARGE_WEIGHT = 256 * 256  # values; below it, a call of oneDNN costs more than it saves

Geometry = tuple[list[int], list[int], list[int], int]  # padding, stride, dilation, groups

_packing = threading.Lock()


def _has_onednn(dtype: torch.dtype) -> bool:
    if not (torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return False
    if dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return dtype == torch.float32


class _PackedWeights:
    """A convolution's weights in each layout that oneDNN wants.

    The layout depends on the inputs' shape. Given another, oneDNN converts it in every call, which
    can take far longer than the convolution. Most shapes share a layout, which is kept only once.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self._by_case: dict[object, Tensor] = {}
        self._by_layout: dict[bytes, Tensor] = {}

    def suiting(self, inputs: Tensor, plain: Callable[[], Tensor]) -> Tensor:
        case, onednn = (inputs.shape, inputs.dtype, torch.get_num_threads()), torch.ops.mkldnn
        if case not in self._by_case:
            with _packing:
                if case not in self._by_case:
                    weight = plain().to(inputs.dtype)
                    made = onednn._reorder_convolution_weight(weight, *self.geometry, inputs.shape)
                    layout = onednn._get_mkldnn_serialized_md(made).numpy().tobytes()
                    self._by_case[case] = self._by_layout.setdefault(layout, made)
        return self._by_case[case]


class FusedConvolution(nn.Module):
    """A convolution, its frozen batch norm, then optionally a residual sum and a ReLU.

    The norm is folded into the weights. On a CPU, oneDNN applies the ReLU and the sum while the
    output is still in cache. It computes in the type of its inputs.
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
        self.packed = _PackedWeights((self.padding, self.stride, self.dilation, 1))

    def forward(self, inputs: Tensor, residual: Tensor | None = None) -> Tensor:
        """`residual` may be overwritten."""
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        if inputs.is_cpu and _has_onednn(inputs.dtype):
            return self._with_onednn(inputs, residual)
        operands = [inputs, self.weight.to(inputs.dtype), self.bias.to(inputs.dtype)]
        if inputs.is_cpu and inputs.dtype == torch.bfloat16:  # oneDNN too adds up in float32
            operands = [each.float() for each in operands]
        maps, weight, bias = operands
        outputs = functional.conv2d(maps, weight, bias, self.stride, self.padding, self.dilation)
        if residual is not None:
            outputs += residual
        return (outputs.relu_() if self.relu else outputs).to(inputs.dtype)

    def _with_onednn(self, inputs: Tensor, residual: Tensor | None) -> Tensor:
        onednn, weight = torch.ops.mkldnn, self.packed.suiting(inputs, lambda: self.weight)
        operands = (inputs, weight, self.bias.to(inputs.dtype), *self.packed.geometry)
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

    def replace_mix(self, stand_in: Callable[[FusedConvolution], Any]) -> None:
        self.mix = stand_in(self.mix)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.expand(self.mix(self.reduce(inputs)), self.shortcut(inputs))
        return outputs


class FusedResNet(nn.Module):
    """From images to the last block's map. It takes the blocks over.

    Early rounding does the most harm, so the stem and the first block are spared it.
    """

    def __init__(
        self, stem: FusedConvolution, pool: nn.Module, blocks: Sequence[FusedBottleneck]
    ) -> None:
        super().__init__()
        for block in blocks:
            mix = block.mix
            if mix.stride == mix.dilation == [1, 1] and len(mix.weight) >= WINOGRAD_CHANNELS:
                block.replace_mix(TiledMaps)
        self.early = nn.Sequential(stem, pool, blocks[0])
        self.late = nn.Sequential(*blocks[1:])

    def forward(self, images: Tensor, in_bfloat16: bool = False) -> Tensor:
        maps = self.early(images)
        outputs: Tensor = self.late(maps.bfloat16() if in_bfloat16 else maps)
        return outputs


class _Tiles:
    """A 3x3 convolution and its ReLU by Winograd's method (Lavin and Gray 2016), on a CPU.

    A tile of n x n outputs costs (n + 2)^2 products of channel matrices in place of 9 n^2. The
    method loses too many digits for any type but float32. Without `has_border`, a tile is ringed
    by zeros.
    """

    def __init__(self, plain: FusedConvolution, tile: int, has_border: bool) -> None:
        spread, kernel, collect = _transforms(tile)
        self.spread = _both_axes(spread if has_border else spread[:, 1:-1])
        self.kernel, self.collect = _both_axes(kernel), _both_axes(collect)
        self.plain, self.packed = plain, _PackedWeights(([0, 0], [1, 1], [1, 1], len(self.kernel)))

    def __call__(self, tiles: Tensor) -> Tensor:
        """[tiles, cells of a tile, channels], on both sides."""
        # A product for each tile stays in cache, which one for all tiles would not.
        spread = torch.bmm(self.spread.expand(len(tiles), -1, -1), tiles.float())
        outputs = torch.bmm(self.collect.expand(len(tiles), -1, -1), self._products(spread))
        return outputs.add_(self.plain.bias).to(tiles.dtype).relu_()

    def _products(self, spread: Tensor) -> Tensor:
        """[tiles, points, channels]. To oneDNN they are a 1x1 convolution, a group for a point."""
        if spread.shape[2] < WINOGRAD_CHANNELS or not _has_onednn(spread.dtype):
            return torch.bmm(spread.transpose(0, 1), self._kept_weight.mT).transpose(0, 1)
        row = spread.view(1, 1, len(spread), -1).permute(0, 3, 1, 2)
        weight = self.packed.suiting(row, lambda: self._weight().flatten(0, 1)[:, :, None, None])
        products: Tensor = torch.ops.mkldnn._convolution_pointwise(
            row, weight, None, *self.packed.geometry, "none", [], ""
        )
        return products.permute(0, 2, 3, 1).view(*spread.shape[:2], -1)

    def _weight(self) -> Tensor:
        """[points, out, in]. Where oneDNN packs it, it is too large to keep as well."""
        taps = self.plain.weight.permute(2, 3, 0, 1).flatten(0, 1)
        weight: Tensor = torch.tensordot(self.kernel, taps, dims=1)
        return weight

    _kept_weight = cached_property(_weight)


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
    """For many small maps, each one tile, laid out as [1, channels, maps, cells of a map].

    Where it does not `pay`, it takes the plain layer's own inputs.
    """

    @staticmethod
    def pay(dtype: torch.dtype) -> bool:
        """Tiles in float32 save two thirds of the time. bfloat16 saves half, or more with AMX."""
        return dtype == torch.float32 or not torch.cpu._is_amx_tile_supported()

    def __init__(self, plain: FusedConvolution, side: int) -> None:
        super().__init__()
        self.plain, self.tiles = plain, _Tiles(plain, side, has_border=False)

    def forward(self, maps: Tensor) -> Tensor:
        if not self.pay(maps.dtype):
            return self.plain.forward(maps)
        return self.tiles(maps[0].permute(1, 2, 0))[None].permute(0, 3, 1, 2)


class TiledMaps(nn.Module):
    """For [batch, channels, rows, columns], with stride and dilation 1.

    Its tiles save about half of the time, so the plain layer in bfloat16 is no slower.
    """

    def __init__(self, plain: FusedConvolution) -> None:
        super().__init__()
        self.plain, self.tiles = plain, _Tiles(plain, TILE, has_border=True)

    def forward(self, maps: Tensor) -> Tensor:
        rows, columns = maps.shape[2:]
        if not (maps.is_cpu and maps.dtype == torch.float32 and rows * columns >= WINOGRAD_CELLS):
            return self.plain.forward(maps)
        margins = (0, 0, 1, 1 + -columns % TILE, 1, 1 + -rows % TILE)
        padded = functional.pad(maps.permute(0, 2, 3, 1), margins)
        tiles = padded.unfold(1, TILE + 2, TILE).unfold(2, TILE + 2, TILE)
        outputs = self.tiles(tiles.movedim(3, 5).reshape(-1, (TILE + 2) ** 2, maps.shape[1]))
        # As [batch, row of tiles, row in it, column of tiles, column in it, channels].
        grid = outputs.view(*tiles.shape[:3], TILE, TILE, -1).transpose(2, 3)
        return grid.flatten(3, 4).flatten(1, 2)[:, :rows, :columns].permute(0, 3, 1, 2)


class _OneDnnLinear(nn.Linear):
    """oneDNN uses all of an AMD CPU's width, as BLAS does not."""

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "none", [], ""
        )
        return outputs


def speed_up_linear_layers(network: nn.Module) -> None:
    """Of a float32 network on a CPU. Its weights keep their names."""
    if _has_onednn(torch.float32):
        for layer in network.modules():
            if type(layer) is nn.Linear and layer.weight.numel() >= LARGE_WEIGHT:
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
