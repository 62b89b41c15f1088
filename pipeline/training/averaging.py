"""Ending a run on the mean of the weights at its last few validations."""

from collections.abc import Iterator
from contextlib import contextmanager

from simmt.model.network import Network
from simmt.pipeline.training.state import State


class Averaging:
    """The sum so far is part of the state, so a stopped run keeps it."""

    def __init__(self, network: Network, state: State, count: int, period: int) -> None:
        self.network, self.state = network, state
        earlier = (state.planned_steps - 1) // period  # validations before the last
        self.count = min(count, earlier + 1)
        self.first_step = (earlier - self.count + 2) * period

    def add(self) -> None:
        """Call this once a validation."""
        if self.count > 1 and self.first_step <= self.state.step < self.state.planned_steps:
            sums = self.state.tensors.setdefault("sum", {})
            for name, each in self.network.named_parameters():
                sums[name] = sums.get(name, 0) + each.detach().cpu()

    @contextmanager
    def weights_to_validate(self) -> Iterator[None]:
        """The mean at the last step, and the network's own before it."""
        if self.count == 1 or self.state.step < self.state.planned_steps:
            yield
            return
        current = {name: each.clone() for name, each in self.network.state_dict().items()}
        sums = self.state.tensors["sum"]
        means = {name: (total + current[name].cpu()) / self.count for name, total in sums.items()}
        try:
            self.network.load_state_dict(current | means)
            yield
        finally:  # a stop in this validation must save the weights that training left
            self.network.load_state_dict(current)
