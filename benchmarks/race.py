"""Timing several ways of doing one job, in turns, so that a busy spell slows them alike."""

import ctypes
import gc
import math
import os
import re
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from simmt.common.console import notice
from simmt.pipeline.runtime import machine

BASELINE = "baseline"

Turn = Callable[[], float]  # does some work, and says how many units it was


@dataclass(frozen=True)
class Figures:
    rates: list[float]  # units a second, in each round
    operations: float  # in matrix products and convolutions, for each unit
    peak_gb: float  # what building it and one turn added to the process, or to the GPU

    def beside(self, other: "Figures") -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.rates, other.rates, strict=True)]

    def summary(self, matmul_rate: float) -> dict[str, Any]:
        rate = median(self.rates)
        share = rate * self.operations / matmul_rate or None  # None: not counted
        return {"rate": rate, "matmul_share": share, "peak_gb": self.peak_gb}


class Race:
    def __init__(self, device: torch.device, rounds: int) -> None:
        self.device, self.rounds = device, rounds
        machine.reuse_freed_memory(os.environ)  # as simmt's stages do, but for all sides

    def run(
        self, builders: Mapping[str, Callable[[], Turn]], uncounted: Collection[str] = ()
    ) -> dict[str, Figures]:
        """Each builder is called once. Its first turn is counted and weighed, but not timed.

        torch's counter sees only part of the arithmetic of the `uncounted`.
        """
        turns, costs = {}, {}
        for name, build in builders.items():
            gc.collect()
            ctypes.CDLL(None).malloc_trim(0)  # or it would fill what another side has freed
            before = self._reset_peak()
            turns[name] = build()
            with FlopCounterMode(display=False, custom_mapping=_missing_formulas()) as counter:
                units = turns[name]()
            operations = 0 if name in uncounted else counter.get_total_flops()
            costs[name] = operations / units, (self._peak() - before) / 1e9
            if self.device.type == "cuda":
                turns[name]()  # most of the graphs are recorded by the end of this one
        rates: dict[str, list[float]] = {name: [] for name in turns}
        for _ in range(self.rounds):
            for name, turn in turns.items():
                _claim_memory(costs[name][1] * (self.device.type == "cpu"))
                start = self.clock()
                rates[name].append(turn() / (self.clock() - start))
            notice(", ".join(f"{name} {each[-1]:.4g}/s" for name, each in rates.items()))
        return {name: Figures(rates[name], *costs[name]) for name in turns}

    def matmul_rate(self) -> float:
        """Operations a second in the best of some large products: float32, or on a GPU float16."""
        is_gpu = self.device.type == "cuda"
        side, dtype = (8192, torch.float16) if is_gpu else (2048, torch.float32)
        matrix = torch.randn(side, side, device=self.device, dtype=dtype)
        product, times = torch.empty_like(matrix), []
        for _ in range(10):
            start = self.clock()
            torch.mm(matrix, matrix, out=product)
            times.append(self.clock() - start)
        return 2 * side**3 / min(times)

    def clock(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def _reset_peak(self) -> int:
        if self.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self.device)
        else:
            Path("/proc/self/clear_refs").write_text("5")
        return self._peak()

    def _peak(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.max_memory_allocated(self.device)
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _claim_memory(gigabytes: float) -> None:
    """The allocator keeps it, as it has long since in a real run."""
    blocks = [torch.zeros(2**22, dtype=torch.uint8) for _ in range(int(gigabytes * 250))]
    del blocks


def _missing_formulas() -> dict[Any, Callable[..., int]]:
    """torch's counter does not know these. It passes shapes in place of tensors."""

    def convolution(inputs: Any, weight: Any, *rest: Any, out_shape: Any) -> int:
        return 2 * math.prod(out_shape) * math.prod(weight[1:])

    def with_sum(residual: Any, *rest: Any, out_shape: Any) -> int:
        return convolution(*rest, out_shape=out_shape)

    def pointwise(inputs: Any, *rest: Any, out_shape: Any) -> int:
        return 2 * math.prod(out_shape) * int(inputs[1])

    def added_product(total: Any, left: Any, *rest: Any, out_shape: Any) -> int:
        return pointwise(left, out_shape=out_shape)

    in_place: dict[Any, Callable[..., int]] = {torch.ops.aten.addmm_: added_product}
    if not torch.backends.mkldnn.is_available():
        return in_place
    return in_place | {
        torch.ops.mkldnn._convolution_pointwise: convolution,
        torch.ops.mkldnn._convolution_pointwise_: with_sum,
        torch.ops.mkldnn._linear_pointwise: pointwise,
    }


def row(figures: Mapping[str, Figures], name: str, unit: str, matmul_rate: float) -> dict[str, Any]:
    ratios = figures[name].beside(figures[BASELINE])
    return {
        "ratio": median(ratios),
        "ratios": ratios,
        "unit": f"{unit}/s",
        "ours": figures[name].summary(matmul_rate),
        BASELINE: figures[BASELINE].summary(matmul_rate),
    }
