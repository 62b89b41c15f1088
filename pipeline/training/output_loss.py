"""The output layer and its loss as one kernel, since the logits dwarf every other tensor."""

import math
from typing import Any

import torch
from torch import Tensor

from simmt.model.kernels import wide_linear
from simmt.model.vocabulary import PAD


def smoothed_loss(
    states: Tensor, weight: Tensor, bias: Tensor, gold: Tensor, smoothing: float
) -> Tensor:
    """The summed KL divergence from a target with 1 - smoothing on the gold word.

    The other words, padding apart, share the rest evenly.
    states: [words, width]; weight: [vocabulary, width]; gold: [words].
    """
    loss: Tensor = _SmoothedLoss.apply(states, weight, bias, gold, smoothing)  # type: ignore[no-untyped-call]
    return loss


class _SmoothedLoss(torch.autograd.Function):
    """One buffer holds the logits, then the probabilities, then the gradient of the logits."""

    @staticmethod
    def forward(
        context: Any, states: Tensor, weight: Tensor, bias: Tensor, gold: Tensor, smoothing: float
    ) -> Tensor:
        size, gold = len(weight), gold[:, None]
        confidence, share = 1 - smoothing, smoothing / (size - 2)
        logits = wide_linear(states, weight, bias)
        context.dtype, buffer = logits.dtype, logits.float()
        on_gold = buffer.gather(1, gold)
        on_others = buffer.sum(dim=1, keepdim=True) - on_gold - buffer[:, PAD, None]
        torch.softmax(buffer, dim=1, out=buffer)
        # The floor caps the reported loss of a word at 87, and does not touch the gradient.
        normaliser = on_gold - buffer.gather(1, gold).clamp(min=1e-38).log()
        entropy = -confidence * math.log(confidence) - smoothing * math.log(share or 1)

        buffer -= share
        buffer[:, PAD] += share
        buffer.scatter_add_(1, gold, torch.full_like(on_gold, share - confidence))
        context.save_for_backward(states, weight, buffer)
        return (normaliser - confidence * on_gold - share * on_others - entropy).sum()

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        states, weight, errors = (each.to(context.dtype) for each in context.saved_tensors)
        (scale,) = outer
        of_states, of_weight = wide_linear(errors, weight.T), errors.T @ (states * scale)
        return of_states * scale, of_weight, errors.sum(dim=0) * scale, None, None
