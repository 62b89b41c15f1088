"""Linear layers with a large side. On an AMD CPU, BLAS writes a large output slowly."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

LARGE, FEW = 1024, 16


def linear(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `functional.linear`, with oneDNN for those products that it is faster at."""
    suits = (
        max(*weight.shape, states.shape[-2]) >= LARGE
        and min(*weight.shape, len(states)) >= FEW
        and states.is_cpu
        and states.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and torch.backends.mkldnn.is_available()
        and torch.backends.mkldnn.enabled
    )
    if not suits:
        return functional.linear(states, weight, bias)
    rows: Tensor = _Linear.apply(states.flatten(0, -2), weight, bias)  # type: ignore[no-untyped-call]
    return rows.view(*states.shape[:-1], -1)


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """left @ right.T + bias."""
    if left.dtype == torch.bfloat16:  # which torch gives to oneDNN itself
        return left @ right.T if bias is None else (left @ right.T).add_(bias)
    if max(len(left), len(right)) < LARGE:
        return functional.linear(left, right, bias)
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")
    return outputs


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(states, weight)
        return product(states, weight, bias)

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        (states, weight), (errors,) = context.saved_tensors, outer
        is_wide = weight.shape[1] >= LARGE
        of_weight = product(errors.T, states.T) if is_wide else errors.T @ states
        of_bias = errors.sum(dim=0) if context.needs_input_grad[2] else None
        return product(errors, weight.T), of_weight, of_bias
