"""Faster equals of a few torch functions, for a CPU. On other devices they are torch's own."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

DRAWS = 2**16  # dropout rates are rounded to so many steps
# Below these sizes, torch's single call beats anything with more steps.
FEW_ROWS, FEW_HEADS = 16, 32


def dropout(states: Tensor, rate: float) -> Tensor:
    """torch draws 32 bits for each value from a slow generator. Its seed still decides the mask."""
    if not rate:
        return states
    if not states.is_cpu:
        return functional.dropout(states, rate)
    count, dropped = states.numel(), min(round(rate * DRAWS), DRAWS - 1)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-count // 4))
    kept = bits.view(np.uint16)[:count] >= dropped
    factors = np.multiply(kept, np.float32(DRAWS / (DRAWS - dropped)))
    return states * torch.from_numpy(factors).view(states.shape).to(states.dtype)


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, rate: float
) -> Tensor:
    """Scaled dot-product attention with dropout. Sentences are too short for the fused kind."""
    is_small = not rate and len(queries) * queries.shape[1] < FEW_HEADS
    if is_small or not queries.is_cpu:
        return functional.scaled_dot_product_attention(queries, keys, values, mask, rate)
    products, scale = queries @ keys.mT, queries.shape[-1] ** -0.5
    scores = products * scale if mask is None else torch.add(mask, products, alpha=scale)
    return dropout(scores.softmax(dim=-1), rate) @ values


def wide_linear(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A linear layer with a vocabulary on one side, where oneDNN can be twice as fast as BLAS."""
    is_plain = states.is_cpu and states.dtype == weight.dtype == torch.float32
    has_onednn = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    if len(states) < FEW_ROWS or torch.is_grad_enabled() or not (is_plain and has_onednn):
        return functional.linear(states, weight, bias)
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
    return outputs


def best_columns(scores: Tensor) -> Tensor:
    """The argmax of each row, which NumPy vectorises and torch does not."""
    if not scores.is_cpu:
        return scores.argmax(dim=1)
    return torch.from_numpy(scores.numpy().argmax(axis=1))
