"""Faster equals of a few torch functions, for a CPU. On other devices they are torch's own."""

from functools import cache
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

GROUP, LOTS = 8, 2**16  # for dropout
FEW_HEADS = 32  # in a batch; with fewer, torch's single call beats anything with more steps
# cuDNN makes a plan for every new shape, and batches of sentences have hundreds.
WITHOUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

# A tensor is added to the scores, and holds 0 or minus infinity. "causal" hides later positions.
Mask = Tensor | Literal["causal"] | None


@cache
def _dropout_patterns(rate: float) -> tuple[Tensor, Tensor]:
    """Every mask of a group of values, and lots that name each mask as often as it is likely."""
    kept = (torch.arange(2**GROUP)[:, None] >> torch.arange(GROUP)) & 1
    chances = (kept.double() - rate * (2 * kept - 1)).prod(dim=1)
    lots = torch.searchsorted(
        chances.cumsum(dim=0)[:-1], (torch.arange(LOTS).double() + 0.5) / LOTS
    )
    return kept / (1 - rate), lots.int()


def dropout(states: Tensor, rate: float) -> Tensor:
    """torch's generator is slow, so one number is drawn for a whole group of values."""
    if not rate:
        return states
    if not states.is_cpu:
        return functional.dropout(states, rate)
    (masks, lots), count = _dropout_patterns(rate), states.numel()
    drawn = lots.index_select(0, torch.randint(LOTS, (-(-count // GROUP),), dtype=torch.int32))
    factors = masks.index_select(0, drawn).view(-1)[:count]
    return states * factors.view(states.shape).to(states.dtype)


def causal_mask(ids: Tensor, earlier: int) -> Mask:
    """For ids [batch, positions] that follow so many earlier ones."""
    if (length := ids.shape[1]) == 1:
        return None
    if not (ids.is_cpu or earlier):
        return "causal"  # a GPU's fastest attention takes no tensor
    return torch.full((length, earlier + length), -torch.inf, device=ids.device).triu(earlier + 1)


def laid_out(heads: Tensor) -> Tensor:
    """As `attend` likes them. A GPU's attention reads any view, so it needs no copy."""
    return heads.contiguous() if heads.is_cpu else heads


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Mask, rate: float) -> Tensor:
    """Scaled dot-product attention with dropout. Sentences are too short for the fused kind."""
    if isinstance(mask, str) or not queries.is_cpu:
        added, is_causal = (None, True) if isinstance(mask, str) else (mask, False)
        with sdpa_kernel(WITHOUT_CUDNN):
            return functional.scaled_dot_product_attention(
                queries, keys, values, added, rate, is_causal
            )
    if not rate and len(queries) * queries.shape[1] < FEW_HEADS:
        return functional.scaled_dot_product_attention(queries, keys, values, mask, rate)
    products, scale = queries @ keys.mT, queries.shape[-1] ** -0.5
    scores = products * scale if mask is None else torch.add(mask, products, alpha=scale)
    return dropout(scores.softmax(dim=-1), rate) @ values


def best_columns(scores: Tensor) -> Tensor:
    """The argmax of each row, which NumPy vectorises and torch does not."""
    if not scores.is_cpu:
        return scores.argmax(dim=1)
    return torch.from_numpy(scores.numpy().argmax(axis=1))
