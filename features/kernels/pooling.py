"""RoIPool, with each distinct window pooled once. An image's proposals share most of theirs."""

import torch
from torch import Tensor


def pool_distinct(feature_map: Tensor, boxes: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The windows' maxima, [windows, channels], and each bin's window, [boxes, side, side].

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
