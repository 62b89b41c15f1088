"""Adam, alone or beside Muon, and the learning rate, which never reads the clock."""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from simmt.pipeline.plan.training import Train

MOMENTUM = 0.95  # Muon's
# Odd polynomials that take singular values towards 1: Polar Express' first (Amsel et al. 2025).
POLYNOMIALS = ((8.287, -23.596, 17.300), (4.107, -2.948, 0.545), (3.949, -2.909, 0.552))
ADAM_STEP = 0.2  # the root mean square of Adam's steps, so that one rate suits both
LEAST_SIZE = 1e-3  # under `relative_lr`, so that a tensor of zeros can still learn


class Optimizer:
    """torch's fused AdamW without its class, which imports the compiler: seconds in every stage."""

    def __init__(
        self, network: nn.Module, params: Train, dtype: torch.dtype = torch.float32
    ) -> None:
        self.weight_decay, self.clip_norm = params.weight_decay, params.clip_norm
        # Muon suits the matrices of layers, but not embeddings.
        layers = network.modules() if params.optimizer == "muon" else ()
        weights = (layer.weight for layer in layers if isinstance(layer, nn.Linear))
        matrices: list[Tensor] = [each for each in weights if each.requires_grad]
        self.parameters = [each for each in network.parameters() if each.requires_grad]
        of_muon = set(matrices)
        factors: dict[Tensor, float] = dict.fromkeys(self.parameters, 1.0)  # of the rate
        named = network.named_parameters()
        of_fusion = {each for name, each in named if name.startswith("fusion.")}
        if params.fusion_lr:
            factors.update(dict.fromkeys(of_fusion, params.fusion_lr / params.lr))
        self.muon = Muon({m: factors[m] for m in matrices}, params.weight_decay, dtype)
        self.of_adam: list[Tensor] = [each for each in self.parameters if each not in of_muon]
        self.means = [torch.zeros_like(each) for each in self.of_adam]
        self.squares = [torch.zeros_like(each) for each in self.of_adam]
        self.steps = [each.new_zeros(()) for each in self.of_adam]
        # The places of tensors that share a rate: by its factor, and the one whose size scales it.
        self.groups: dict[tuple[float, Tensor | None], list[int]] = {}
        for place, each in enumerate(self.of_adam):
            scaled_by = each if params.relative_lr and each not in of_fusion else None
            self.groups.setdefault((factors[each], scaled_by), []).append(place)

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
        for (factor, scaled_by), places in self.groups.items():
            own_rate = rate * factor
            if scaled_by is not None:
                size = scaled_by.detach().norm() / scaled_by.numel() ** 0.5
                own_rate = own_rate * size.clamp(min=LEAST_SIZE)
            self._adam_step(places, own_rate, excess)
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
    """Momentum, with the singular values of a matrix's step evened out (Jordan et al. 2024).

    torch's own takes one matrix at a time, always in bfloat16, which many CPUs are slow at.
    """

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
