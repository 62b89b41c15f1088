"""Adam with decoupled weight decay, and gradient clipping."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from simmt.common.errors import InputError


class Optimizer:
    """torch's fused AdamW without its class, which imports the compiler: seconds in every stage."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float, clip_norm: float) -> None:
        self.parameters = list(parameters)
        self.weight_decay = weight_decay
        self.clip_norm = clip_norm
        self.means = [torch.zeros_like(each) for each in self.parameters]
        self.squares = [torch.zeros_like(each) for each in self.parameters]
        self.steps = [each.new_zeros(()) for each in self.parameters]

    def tensors(self) -> dict[str, Tensor]:
        """The state itself, not a copy."""
        groups = {"mean": self.means, "square": self.squares, "step": self.steps}
        return {
            f"{name}{i}": each for name, group in groups.items() for i, each in enumerate(group)
        }

    def step(self, loss: Tensor, rate: float) -> None:
        for each in self.parameters:
            each.grad = None
        loss.backward()
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        if not norm.isfinite():
            raise InputError(
                "The loss is no longer a number. Lower train.lr, or check the features."
            )
        with torch.no_grad():
            adamw(
                self.parameters,
                gradients,
                self.means,
                self.squares,
                [],
                self.steps,
                fused=True,
                grad_scale=(norm / self.clip_norm).clamp(min=1),  # divides the gradients
                amsgrad=False,
                beta1=0.9,
                beta2=0.98,
                lr=rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
