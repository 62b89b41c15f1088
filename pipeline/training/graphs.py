"""Replaying a training step as a CUDA graph, so that a GPU does not wait for Python's calls."""

import gc
from collections.abc import Callable, Hashable, Sequence
from functools import partial

import torch
from torch import Tensor

from simmt.common.console import notice
from simmt.model.fusions import FUSIONS
from simmt.model.network import Network
from simmt.model.step import Loss
from simmt.pipeline.training.batches import Batch
from simmt.pipeline.training.fixed_shapes import FixedShapes

Work = Callable[[], Tensor]
TakeStep = Callable[[Batch, float | Tensor], Tensor]  # on a batch, at a learning rate


def graphed(step: TakeStep, network: Network, plugin_losses: Sequence[Loss]) -> TakeStep:
    """The fastest way to take that step on the network's device."""
    if network.device.type != "cuda":
        return step
    if plugin_losses or type(network.fusion) not in FUSIONS.values():
        notice(
            "Steps run without CUDA graphs, which is slower. A graph would repeat the first "
            "choices of your plugin's Python code for ever."
        )
        return step
    return GraphedStep(step, network.device, Recorder(network.device))


class Recorder:
    """Its graphs share their memory, as only one runs at a time."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()

    def warm_up(self, work: Work) -> Tensor:
        """Do the work on the recording stream, where libraries then set up what they need."""
        usual = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(usual)
        with torch.cuda.stream(self._stream):
            result = work()
        usual.wait_stream(self._stream)
        return result

    def record(self, work: Work) -> Work:
        """This does none of the work. Each call of the result does it, on the same memory."""
        graph, generator = torch.cuda.CUDAGraph(), torch.cuda.default_generators[self._device.index]
        untouched = generator.clone_state()
        torch.cuda.synchronize(self._device)
        # Neither an old graph nor cached memory may be freed during a recording.
        gc.collect()
        torch.cuda.empty_cache()
        try:
            with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
                # Another thread pins the coming batches meanwhile.
                graph.capture_begin(self._pool, capture_error_mode="thread_local")
                try:
                    result = work()
                finally:
                    graph.capture_end()
        except RuntimeError:
            generator.graphsafe_set_state(untouched)  # a failure leaves it locked
            raise

        def replay() -> Tensor:
            with torch.cuda.device(self._device):
                graph.replay()
            return result

        return replay


class GraphedStep:
    """A shape's first step runs as it is. Its second is recorded, and replayed from then on."""

    def __init__(self, step: TakeStep, device: torch.device, recorder: Recorder) -> None:
        self._step, self._recorder, self._padded = step, recorder, FixedShapes()
        self._rate = torch.zeros((), device=device)
        self._seen: set[Hashable] = set()
        self.replays: dict[Hashable, Work] = {}
        self.has_failed = False

    def __call__(self, batch: Batch, rate: float | Tensor) -> Tensor:
        batch = self._padded(batch)
        work = partial(self._step, batch, self._rate.fill_(rate))
        shape = batch.alignment.shape, batch.regions.places is None
        if self.has_failed:
            return work()
        if shape not in self._seen:
            self._seen.add(shape)
            return self._recorder.warm_up(work).clone()
        if shape not in self.replays:
            try:
                self.replays[shape] = self._recorder.record(work)
            except RuntimeError as error:
                reason = str(error.__context__ or error).partition("\n")[0]
                notice(
                    f"Steps run without CUDA graphs, which is slower. Recording failed: {reason}"
                )
                self.has_failed = True
                self.replays.clear()
                return work()
        return self.replays[shape]().clone()
