"""Muon (Jordan et al. 2024): momentum, with the singular values of a matrix's step evened out."""

from collections import defaultdict

import torch
from torch import Tensor

MOMENTUM = 0.95
# Odd polynomials that take singular values towards 1: Polar Express' first (Amsel et al. 2025).
POLYNOMIALS = ((8.287, -23.596, 17.300), (4.107, -2.948, 0.545), (3.949, -2.909, 0.552))
ADAM_STEP = 0.2  # the root mean square of Adam's steps, so that one rate suits both


def orthogonalised(matrices: Tensor) -> Tensor:
    """matrices: [count, rows, columns], with no more rows than columns."""
    matrices = matrices / (1.02 * matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for linear, cubic, quintic in POLYNOMIALS:
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=linear)
    return matrices


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if len(matrix) > matrix.shape[1] else matrix


class Muon:
    """torch's own takes one matrix at a time, always in bfloat16, which many CPUs are slow at."""

    def __init__(
        self, factors: dict[Tensor, float], weight_decay: float, dtype: torch.dtype = torch.float32
    ) -> None:
        """`factors` gives each matrix's rate, as a multiple of the rate of a step."""
        self.factors, self.weight_decay, self.dtype = factors, weight_decay, dtype
        by_shape = defaultdict(list)
        for matrix in factors:
            by_shape[_wide(matrix).shape].append(matrix)
        self.groups = list(by_shape.values())
        self.means = [alike[0].new_zeros(len(alike), *shape) for shape, alike in by_shape.items()]

    @torch.no_grad()
    def step(self, rate: float | Tensor, divisor: Tensor) -> None:
        """`divisor` divides the gradients."""
        for matrices, means in zip(self.groups, self.means, strict=True):
            gradients = torch.stack([_wide(gradient_of(each)) for each in matrices]).div_(divisor)
            means.lerp_(gradients, 1 - MOMENTUM)
            ahead = gradients.lerp_(means, MOMENTUM)  # Nesterov's momentum
            alike = defaultdict(list)
            for matrix, step in zip(matrices, orthogonalised(ahead.to(self.dtype)), strict=True):
                as_stored = step if step.shape == matrix.shape else step.T
                alike[matrix.shape, self.factors[matrix]].append((matrix, as_stored))
            for (_, factor), pairs in alike.items():
                self._move(pairs, rate * factor)

    def _move(self, pairs: list[tuple[Tensor, Tensor]], rate: float | Tensor) -> None:
        """All the matrices by their steps, in a few calls."""
        matrices, steps = map(list, zip(*pairs, strict=True))
        size = rate * ADAM_STEP * max(steps[0].shape) ** 0.5
        torch._foreach_mul_(matrices, 1 - rate * self.weight_decay)
        torch._foreach_sub_(matrices, torch.stack(steps).to(matrices[0].dtype).mul_(size).unbind())


def gradient_of(parameter: Tensor) -> Tensor:
    return torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
