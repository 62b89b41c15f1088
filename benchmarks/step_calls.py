"""How many operators a GPU's training step calls, and how often the host waits. It needs no GPU."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.plain_transformer import PlainTraining
from benchmarks.race import BASELINE
from benchmarks.training import SEED, new_trainer, training_data
from benchmarks.workload import Workload
from simmt.model.config import Shape
from simmt.pipeline.plan.training import Train
from simmt.pipeline.training.batches import CPU
from simmt.pipeline.training.graphs import FixedShapes

FREE = ("empty", "_unsafe_view", "_record_function", "lift_fresh")  # beside views, these do no work


@contextmanager
def as_on_a_gpu() -> Iterator[None]:
    """simmt takes its GPU path, and attention and dropout are one call each, for either side."""
    attend = functional.scaled_dot_product_attention

    def fused_attention(
        queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, _: float, causal: bool
    ) -> Tensor:
        return attend(queries, keys, values, mask, 0.0, causal)  # a GPU drops out inside the call

    def fused_dropout(states: Tensor, p: float, training: bool = True, *_: bool) -> Tensor:
        return torch.native_dropout(states, p, True)[0] if training and p else states

    with ExitStack() as patches:
        for owner, name, stand_in in (
            (torch.Tensor, "is_cpu", False),
            (functional, "scaled_dot_product_attention", fused_attention),
            (functional, "dropout", fused_dropout),
        ):
            patches.enter_context(patch.object(owner, name, stand_in))
        yield


class Calls(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.working: Counter[str] = Counter()
        self.waiting: Counter[str] = Counter()  # those that hand a value or a size to the host

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, waits = func.__name__, torch.Tag.data_dependent_output in func.tags
        if name.startswith("index."):
            waits = any(each is not None and each.dtype == torch.bool for each in args[1])
        elif torch.Tag.dynamic_output_shape in func.tags:
            waits = True
        if waits:
            self.waiting[name] += 1
        elif not (func.is_view or name.startswith(FREE)):
            self.working[name] += 1
        return func(*args, **kwargs or {})


def calls_of(step: Callable[[], object]) -> Calls:
    step()  # an optimiser may make its state in the first
    with (calls := Calls()):
        step()
    return calls


def traced(work: Callable[[], Tensor]) -> torch.fx.GraphModule:
    """The work as one graph, made on fake tensors. Those have no values to wait for."""
    graph: torch.fx.GraphModule = make_fx(
        lambda: work(), tracing_mode="fake", _allow_non_fake_inputs=True
    )()
    return graph


def step_calls(workload: Workload, shape: Shape) -> dict[str, Any]:
    """Both sides use Adam. The main figures are in bfloat16."""

    def count(params: Train) -> dict[str, int]:
        data = training_data(workload, params, CPU)
        trainer, batch = new_trainer(workload, shape, data), next(data.batches(SEED))
        plain = PlainTraining(workload.model(shape, CPU).network, params, foreach=True)
        padded, rate = FixedShapes(), torch.tensor(1e-5)
        with as_on_a_gpu():
            ours = calls_of(lambda: trainer.step(padded(batch), rate))
            theirs = calls_of(
                lambda: plain.step(batch.source, batch.target, batch.regions.features)
            )
            fixed = padded(batch)
            graph = traced(lambda: trainer.step(fixed, rate)).graph
        return {
            "ours": ours.working.total(),
            BASELINE: theirs.working.total(),
            "waits": ours.waiting.total(),
            "nodes_of_its_one_graph": len(graph.nodes),
        }

    return count(Train(precision="bfloat16")) | {
        "float32": count(Train()),
        "ours_with_muon": count(Train(precision="bfloat16", optimizer="muon"))["ours"],
    }
