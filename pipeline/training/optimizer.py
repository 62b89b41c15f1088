"""Adam, alone or beside Muon, and the learning rate, which never reads the clock."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from simmt.pipeline.plan.systems import Train
from simmt.pipeline.training.muon import Muon, gradient_of


class Optimizer:
    """torch's fused AdamW without its class, which imports the compiler: seconds in every stage."""

    def __init__(
        self, network: nn.Module, params: Train, dtype: torch.dtype = torch.float32
    ) -> None:
        self.weight_decay, self.clip_norm = params.weight_decay, params.clip_norm
        # Muon suits the matrices of layers, but not embeddings.
        layers = network.modules() if params.optimizer == "muon" else ()
        matrices: list[Tensor] = [layer.weight for layer in layers if isinstance(layer, nn.Linear)]
        self.parameters, of_muon = list(network.parameters()), set(matrices)
        factors: dict[Tensor, float] = dict.fromkeys(self.parameters, 1.0)  # of the rate
        if params.fusion_lr:
            of_fusion = network.get_submodule("fusion").parameters()
            factors.update(dict.fromkeys(of_fusion, params.fusion_lr / params.lr))
        self.muon = Muon({m: factors[m] for m in matrices}, params.weight_decay, dtype)
        self.of_adam: list[Tensor] = [each for each in self.parameters if each not in of_muon]
        self.means = [torch.zeros_like(each) for each in self.of_adam]
        self.squares = [torch.zeros_like(each) for each in self.of_adam]
        self.steps = [each.new_zeros(()) for each in self.of_adam]
        self.places_by_factor: dict[float, list[int]] = {}
        for place, each in enumerate(self.of_adam):
            self.places_by_factor.setdefault(factors[each], []).append(place)

    def tensors(self) -> dict[str, Tensor]:
        """The state itself, not a copy."""
        groups = {"mean": self.means, "square": self.squares, "step": self.steps}
        groups["muon"] = self.muon.means
        return {
            f"{name}{i}": each for name, group in groups.items() for i, each in enumerate(group)
        }

    def step(self, loss: Tensor, rate: float | Tensor) -> Tensor:
        """Returns the gradient's norm. Unless that is finite, the weights are now spoilt."""
        for each in self.parameters:
            each.grad = None
        loss.backward()
        norm = torch.nn.utils.get_total_norm([*map(gradient_of, self.parameters)], foreach=True)
        excess = (norm / self.clip_norm).clamp(min=1)
        self.muon.step(rate, excess)
        for factor, places in self.places_by_factor.items():
            self._adam_step(places, rate * factor, excess)
        return norm

    @torch.no_grad()
    def _adam_step(self, places: list[int], rate: float | Tensor, divisor: Tensor) -> None:
        weights, means, squares, steps = (
            [each[index] for index in places]
            for each in (self.of_adam, self.means, self.squares, self.steps)
        )
        adamw(
            weights,
            [*map(gradient_of, weights)],
            means,
            squares,
            [],
            steps,
            fused=True,
            grad_scale=divisor,  # of the gradients
            amsgrad=False,
            beta1=0.9,
            beta2=0.98,
            lr=rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )


def in_risk_phase(params: Train) -> Train:
    """That phase has a rate of its own, which rises and falls again."""
    assert params.risk
    changes = {"schedule": "linear", "lr": params.risk.lr, "fusion_lr": None, "weight_decay": 0.0}
    return params.model_copy(update=changes)


def steps_before_risk(params: Train, steps: int) -> int:
    return steps - round(params.risk.share * steps) if params.risk else steps


def learning_rate(params: Train, step: int, steps: int, width: int) -> float:
    """The rate of `step`, counted from 1, in a run of `steps`. A risk phase is a run of its own."""
    if step > (before := steps_before_risk(params, steps)) and params.risk:
        return _scheduled(in_risk_phase(params), step - before, steps - before, width)
    return _scheduled(params, step, before, width)


def _scheduled(params: Train, step: int, steps: int, width: int) -> float:
    if params.schedule == "noam":
        return float(params.lr * width**-0.5 * min(step**-0.5, step * params.warmup_steps**-1.5))
    if params.schedule == "linear":
        warmup = max(1, round(params.warmup_share * steps))
        return params.lr * min(step / warmup, (steps + 1 - step) / (steps + 1 - warmup))
    return params.lr
