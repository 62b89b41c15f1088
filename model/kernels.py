"""Faster equals of a few torch functions, for a CPU. On other devices they are torch's own.

Each has a test against the plain one.
"""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

GROUP, LOTS = 8, 2**16  # for dropout
FEW_HEADS = 32  # in a batch; with fewer, torch's single call beats anything with more steps
LARGE, FEW = 1024, 16  # a product's sides. On an AMD CPU, BLAS writes a large output slowly.
MUCH = 2**25  # multiplications, which repay the code that oneDNN writes for each new shape
WORTH_A_COPY = 256  # columns, for oneDNN, which first copies a transposed left side
# cuDNN makes a plan for every new shape, and batches of sentences have hundreds.
WITHOUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

# A tensor is added to the scores, and holds 0 or minus infinity. "causal" hides later positions.
Mask = Tensor | Literal["causal"] | None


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


@cache
def _dropout_patterns(rate: float) -> tuple[Tensor, Tensor]:
    """Every mask of a group of values, and lots that name each mask as often as it is likely."""
    kept = (torch.arange(2**GROUP)[:, None] >> torch.arange(GROUP)) & 1
    chances = (kept.double() - rate * (2 * kept - 1)).prod(dim=1)
    lots = torch.searchsorted(
        chances.cumsum(dim=0)[:-1], (torch.arange(LOTS).double() + 0.5) / LOTS
    )
    return kept / (1 - rate), lots.int()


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


def linear(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `functional.linear`, with oneDNN for those products that it is faster at."""
    suits = (
        states.is_cpu
        and min(*weight.shape, len(states)) >= FEW
        and _is_large(states.numel() // weight.shape[1], *weight.shape)
        and states.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and torch.backends.mkldnn.enabled
    )
    if not suits:
        return functional.linear(states, weight, bias)
    rows: Tensor = _Linear.apply(states.flatten(0, -2), weight, bias)  # type: ignore[no-untyped-call]
    return rows.view(*states.shape[:-1], -1)


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """left @ right.T + bias. Either may be a transposed view."""
    if left.dtype == torch.bfloat16:  # which torch gives to oneDNN itself
        return left @ right.T if bias is None else (left @ right.T).add_(bias)
    if not _blas_is_narrow():
        suits = left.is_contiguous() and right.is_contiguous()
    elif not left.is_contiguous() and len(right) < WORTH_A_COPY <= len(left) and bias is None:
        return product(right, left).T
    else:
        suits = left.is_contiguous() or len(right) >= WORTH_A_COPY
    suits = suits and left.dtype == torch.float32 and _is_large(len(left), *right.shape)
    # The operator is private, so a release of torch may lack it.
    if not (suits and hasattr(torch.ops.mkldnn, "_linear_pointwise")):
        return functional.linear(left, right, bias)
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")
    return outputs


def _is_large(rows: int, columns: int, inner: int) -> bool:
    return max(rows, columns) >= LARGE or (rows * columns * inner >= MUCH and _blas_is_narrow())


@cache
def _blas_is_narrow() -> bool:
    """MKL uses AVX-512 only on Intel's CPUs, and oneDNN on AMD's too."""
    about = Path("/proc/cpuinfo")
    is_wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_wide and about.exists() and "AuthenticAMD" in about.read_text()


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(states, weight)
        return product(states, weight, bias)

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        (states, weight), (errors,) = context.saved_tensors, outer
        return (
            product(errors, weight.T) if context.needs_input_grad[0] else None,
            product(errors.T, states.T) if context.needs_input_grad[1] else None,
            errors.sum(dim=0) if context.needs_input_grad[2] else None,
        )
