"""A feature map as cells: their boxes, and the features of any box."""

import torch
from torch import Tensor

SAMPLES_A_SIDE = 8


def box_means(feature_map: Tensor, boxes: Tensor) -> Tensor:
    """The mean of each box's RoIAlign, as one matrix product.

    feature_map: [channels, rows, columns]; boxes: XYXY, in cells.
    """
    cells = feature_map.permute(1, 2, 0)
    left, top, right, bottom = boxes.T
    rows = _cell_weights(top, bottom, cells.shape[0])
    columns = _cell_weights(left, right, cells.shape[1])
    return (rows[:, :, None] * columns[:, None, :]).flatten(1) @ cells.flatten(0, 1)


def _cell_weights(low: Tensor, high: Tensor, cells: int) -> Tensor:
    """[boxes, cells]: each cell's share in evenly spaced, linearly interpolated samples."""
    fractions = (torch.arange(SAMPLES_A_SIDE, device=low.device) + 0.5) / SAMPLES_A_SIDE
    samples = (low[:, None] + (high - low)[:, None] * fractions - 0.5).clamp(0, cells - 1)
    distances = (samples[:, :, None] - torch.arange(cells, device=low.device)).abs()
    return (1 - distances).clamp(min=0).mean(dim=1)


def cell_boxes(rows: int, columns: int, image_size: tuple[int, int]) -> Tensor:
    """Row by row, over the whole image."""
    corners = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1)
    shares = torch.cat([corners, corners + 1], dim=1) / torch.tensor([columns, rows] * 2)
    return shares * torch.tensor(image_size * 2)
