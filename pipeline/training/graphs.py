"""Replaying a training step as a CUDA graph, so that a GPU does not wait for Python's calls."""

import gc
from collections.abc import Callable, Hashable, Sequence
from functools import partial

import torch
from torch import Tensor

from simmt.common.console import notice
from simmt.model.fusions import FUSIONS
from simmt.model.inputs import PADDED, Loss, RegionBatch
from simmt.model.network import Network
from simmt.model.vocabulary import EOS, PAD
from simmt.pipeline.training.batches import Batch
from simmt.pipeline.training.optimizer import Optimizer

SMALLEST = 8  # a GPU's attention and products like multiples of it
# A GPU adds in no fixed order, and Adam magnifies that where a gradient is nearly 0.
LOSS_TOLERANCE, CHANGE_TOLERANCE = 0.02, 0.1
Work = Callable[[], Tensor]
TakeStep = Callable[[Batch, float | Tensor], Tensor]  # on a batch, at a learning rate


def graphed(
    step: TakeStep, network: Network, optimizer: Optimizer, plugin_losses: Sequence[Loss]
) -> TakeStep:
    """The fastest way to take that step on the network's device."""
    if network.device.type != "cuda":
        return step
    if plugin_losses or type(network.fusion) not in FUSIONS.values():
        notice(
            "Steps run without CUDA graphs, which is slower. A graph would repeat the first "
            "choices of your plugin's Python code for ever."
        )
        return step
    return GraphedStep(step, network, optimizer, Recorder(network.device))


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
    """A shape's first step is recorded, its second checks the graph, and the rest replay it."""

    def __init__(
        self, step: TakeStep, network: Network, optimizer: Optimizer, recorder: Recorder
    ) -> None:
        self._step, self._recorder, self._padded = step, recorder, FixedShapes()
        self._rate = torch.zeros((), device=network.device)
        self._changed = [[*network.state_dict().values()], [*optimizer.tensors().values()]]
        self._unchecked: dict[Hashable, Work] = {}
        self.replays: dict[Hashable, Work] = {}
        self.slow_steps = 0  # those that recorded or checked
        self.has_failed = False

    def __call__(self, batch: Batch, rate: float | Tensor) -> Tensor:
        batch = self._padded(batch)
        work = partial(self._step, batch, self._rate.fill_(rate))
        shape = batch.alignment.shape, batch.regions.places is None
        if self.has_failed:
            return work()
        if shape in self.replays:
            return self.replays[shape]().clone()
        self.slow_steps += 1
        if shape in self._unchecked:
            self.replays[shape] = self._unchecked.pop(shape)
            return self._checked(self.replays[shape], work)
        result = self._recorder.warm_up(work).clone()
        try:
            self._unchecked[shape] = self._recorder.record(work)
        except RuntimeError as error:
            reason = str(error.__context__ or error).partition("\n")[0]
            self._give_up(f"Recording failed: {reason}")
        return result

    def _checked(self, replay: Work, work: Work) -> Tensor:
        """Take the step both ways, from the same state and with the same dropout.

        The plain one stands. As the batch and rate are new, a graph that kept the old ones fails.
        """
        before = self._copy()
        with torch.random.fork_rng([self._rate.device] if self._rate.is_cuda else []):
            replayed_result, replayed = replay().clone(), self._copy()
        for tensors, old in zip(self._changed, before, strict=True):
            torch._foreach_copy_(tensors, old)
        result = work()
        if not torch.allclose(replayed_result, result, LOSS_TOLERANCE, equal_nan=True) or not all(
            _distance(found, expected) <= CHANGE_TOLERANCE * _distance(old, expected)
            for old, found, expected in zip(before, replayed, self._changed, strict=True)
        ):
            self._give_up("A replayed step differed from the plain one, and was undone.")
        return result

    def _copy(self) -> list[list[Tensor]]:
        return [[each.clone() for each in tensors] for tensors in self._changed]

    def _give_up(self, reason: str) -> None:
        notice(f"Steps run without CUDA graphs, which is slower. {reason}")
        self.has_failed = True
        self.replays.clear()
        self._unchecked.clear()


def _distance(these: list[Tensor], those: list[Tensor]) -> Tensor:
    pairs = zip(these, those, strict=True)
    return torch.nn.utils.get_total_norm([a - b for a, b in pairs if a.is_floating_point()])


def rounded_up(size: int) -> int:
    """To 8, 16, 24, 32, 48, 64, 96 and so on."""
    step = max(SMALLEST, 2 ** (size - 1).bit_length() // 4)
    return max(SMALLEST, -(-size // step) * step)


class FixedShapes:
    """Batches padded to a few shapes, always in the same memory, as a graph needs them.

    The padding changes neither a loss nor a gradient. A batch is valid until the next one.
    """

    def __init__(self) -> None:
        self._tensors: dict[tuple[str, tuple[int, ...]], Tensor] = {}

    def __call__(self, batch: Batch) -> Batch:
        rows, (features, mask, places) = rounded_up(len(batch.source)), batch.regions
        # One length for both sides makes far fewer shapes.
        length = rounded_up(max(batch.source.shape[1], batch.target.shape[1] - 1))
        count = 1 if mask.shape[1] == 1 else rounded_up(mask.shape[1])
        source = self._padded("source", batch.source, (rows, length), PAD)
        source[len(batch.source) :, 0].fill_(EOS)  # attention needs something to look at
        read = batch.read.expand(-1, batch.target.shape[1] - 1)
        regions = RegionBatch(
            self._padded("features", features, (rows, count, features.shape[2]), 0),
            self._padded("mask", mask, (rows, count), False),
            None if places is None else self._padded("places", places, (rows, count, 5), 0),
        )
        return Batch(
            source,
            self._padded("target", batch.target, (rows, length + 1), PAD),
            self._padded("read", read, (rows, length), 1),
            regions,
            self._padded("alignment", batch.alignment, (rows, length, count), 0),
            PADDED,
            PADDED,
        )

    def _padded(self, name: str, values: Tensor, shape: tuple[int, ...], filler: int) -> Tensor:
        if (name, shape) not in self._tensors:
            self._tensors[name, shape] = torch.empty(
                shape, dtype=values.dtype, device=values.device
            )
        padded = self._tensors[name, shape].fill_(filler)
        padded[tuple(map(slice, values.shape))].copy_(values)
        return padded
