"""From boxes to features: RoIPool, res5, and the mean over the bins."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.ops import roi_pool

from simmt.features.butd.network import STRIDE
from simmt.features.kernels import FusedBottleneck, WholeMaps, pool_distinct

LARGEST_TILE = 7  # beyond it, Winograd's method loses too many digits


class Head(nn.Module):
    def __init__(self, blocks: Sequence[FusedBottleneck], side: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*blocks)
        self.side = side

    def forward(self, feature_map: Tensor, boxes: Tensor, chunk: int) -> Tensor:
        """feature_map: [1, channels, rows, columns]; boxes: at least one, in input pixels."""
        # Half precision would move a box's corners.
        exact_map, dtype = feature_map.float().contiguous(), feature_map.dtype
        parts = (roi_pool(exact_map, [part], self.side, 1 / STRIDE) for part in boxes.split(chunk))
        outputs = (self.blocks(pooled.to(dtype)) for pooled in parts)
        return torch.cat([each.mean(dim=(2, 3), dtype=torch.float32) for each in outputs])


class CpuHead(nn.Module):
    """`Head` in half the arithmetic. It takes the blocks over.

    res5 has stride 1 and dilation 2, so a region's even and odd rows and columns form four maps
    that never meet. Each is one Winograd tile. Layers before the first 3x3 convolution see one
    bin at a time, so they run once for all bins that share a window.
    """

    @staticmethod
    def suits(side: int) -> bool:
        return side % 2 == 0 and side // 2 <= LARGEST_TILE

    def __init__(self, blocks: Sequence[FusedBottleneck], side: int) -> None:
        super().__init__()
        for block in blocks:
            block.replace_mix(lambda plain: WholeMaps(plain, side // 2))
        self.first, self.rest = blocks[0], nn.Sequential(*blocks[1:])
        self.side = side

    def forward(self, feature_map: Tensor, boxes: Tensor, chunk: int) -> Tensor:
        maxima, bins = pool_distinct(feature_map[0], boxes / STRIDE, self.side)
        windows = maxima[None, None].permute(0, 3, 1, 2)
        reduced, shortcut = self.first.reduce(windows), self.first.shortcut(windows)
        half, features = self.side // 2, []
        for part in bins.tensor_split(-(-len(bins) // chunk)):
            maps = part
            if WholeMaps.pay(feature_map.dtype):
                maps = (
                    part.view(-1, half, 2, half, 2).permute(0, 2, 4, 1, 3).reshape(1, -1, half**2)
                )
            mixed = self.first.mix(_gather(reduced, maps))
            outputs = self.rest(self.first.expand(mixed, _gather(shortcut, maps)))
            # A region's four maps follow each other, so its bins are side² rows in a row.
            by_region = outputs.permute(0, 2, 3, 1).reshape(len(part), self.side**2, -1)
            features.append(by_region.mean(dim=1, dtype=torch.float32))
        return torch.cat(features)


def _gather(windows: Tensor, maps: Tensor) -> Tensor:
    """[1, channels, 1, windows] at the places [a, b, c], as [a, channels, b, c], channels last."""
    rows = windows[0, :, 0].T.index_select(0, maps.flatten())
    return rows.view(*maps.shape, -1).permute(0, 3, 1, 2)
