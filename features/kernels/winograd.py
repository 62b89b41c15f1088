"""3x3 convolutions by Winograd's method (Lavin and Gray 2016), as three matrix products.

A tile of n x n outputs costs (n + 2)^2 products of channel matrices in place of 9 n^2.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simmt.features.kernels.fused import FusedConvolution

TILE = 5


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


class _Tiles(nn.Module):
    """The convolution and its ReLU on tiles. Without `has_border`, a tile is ringed by zeros."""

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
