"""How far each of training's lower precisions takes a step's gradient from the exact one."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.training import SEED, training_data
from benchmarks.workload import Workload
from simmt.common.hardware import autocast, product_type, tensor_float
from simmt.model.config import Shape
from simmt.pipeline.plan.training import Train
from simmt.pipeline.training.losses import losses

PRODUCTS = ("mm", "bmm", "addmm", "addmm_", "baddbmm")  # their last two operands are the factors
DROPPED_BITS = 13  # of float32's 23


class EmulatedTensorFloat(TorchDispatchMode):
    """Rounds the factors of a CPU's products as a GPU's TF32 does."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if name in PRODUCTS:
            args = (*args[:-2], *map(_rounded, args[-2:]))
        elif name == "_linear_pointwise":
            args = (*map(_rounded, args[:2]), *args[2:])
        return func(*args, **kwargs or {})


def _rounded(values: Tensor) -> Tensor:
    bits: Tensor = values.view(torch.int32) + 2 ** (DROPPED_BITS - 1)
    return bits.bitwise_and(-(2**DROPPED_BITS)).view(torch.float32)


def rounding(device: torch.device, workload: Workload, shape: Shape) -> dict[str, float]:
    """In Euclidean distance, on one batch without dropout."""
    network = workload.model(shape, device).network.eval()
    batch = next(training_data(workload, Train(), device).batches(SEED))

    def gradient(precision: str) -> Tensor:
        is_emulated = precision == "tf32" and device.type == "cpu"
        emulation = EmulatedTensorFloat() if is_emulated else nullcontext()
        with tensor_float(precision != "float32"), emulation:
            with autocast(device, product_type(precision, device)):
                loss = losses(network, batch, smoothing=0.1).translation
            parts = torch.autograd.grad(loss, [*network.parameters()])
        return torch.cat([part.flatten() for part in parts]).double()

    exact = gradient("float32")
    return {
        f"{precision}_error": float((gradient(precision) - exact).norm() / exact.norm())
        for precision in ("tf32", "bfloat16")
    }
