"""A short cut to each row's best id, for a large output layer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor
from torch.nn import functional

from simmt.model.fast.graph import MIDDLE, STATE_STEPS, TINY, Array, OnnxGraph, rounded_rows
from simmt.model.network import Prediction

CANDIDATE_COST = 128  # checking one costs as much as computing so many logits
GROUP = 32  # ids, of which only the highest rough logit is looked at first
EPSILON = float(np.finfo(np.float32).eps)


class Screen:
    """Rough logits in int8 cost half as much. Their error has a bound, so they show which few ids
    could be the best. Only those are computed in float32.
    """

    def __init__(self, weight: Tensor, bias: Tensor, int8: bool = False) -> None:
        """With `int8`, it agrees with the rounded output layer, so no batch changes the ids."""
        if int8:
            rows, scales = rounded_rows(weight)
            weight = rows * scales[:, None]
        self._int8 = int8
        self._weight, self._bias = weight.detach().numpy(), bias.detach().numpy()
        spare = -len(weight) % GROUP
        weight = functional.pad(weight, (0, 0, 0, spare))
        bias = functional.pad(bias, (0, spare), value=-torch.inf)
        graph, (rows, scales) = OnnxGraph(int8=True), rounded_rows(weight)
        states, step = graph.input(None, weight.shape[1], kind=TensorProto.UINT8), graph.input(1)
        self._rough = graph.session([graph.rounded_product(states, step, rows, scales, bias)])
        restored = rows * scales[:, None]
        self._longest_row = float(restored.norm(dim=1).max())
        self._worst_row = float(restored.sub_(weight).norm(dim=1).max())

    def best(self, states: Array, rule_out: Callable[[Tensor], None]) -> Tensor | None:
        """None if computing all the logits is cheaper."""
        if not np.isfinite(states).all():
            return None
        if self._int8:
            largest = np.abs(states).max(axis=1, keepdims=True) + TINY
            states = np.rint(states / largest * STATE_STEPS) * (largest / STATE_STEPS)
        step = np.abs(states).max(initial=TINY)[None] / STATE_STEPS
        steps = np.rint(states / step)
        (rough,) = self._rough((steps + MIDDLE).astype(np.uint8), step)
        rule_out(torch.from_numpy(rough[:, : len(self._weight)]))
        groups = rough.reshape(len(states), GROUP, -1)
        peaks = torch.from_numpy(groups).amax(dim=1).numpy()  # twice as fast as NumPy

        # Cauchy and Schwarz bound the error from rounding the weights, and that from the states.
        # The last term is that of float32 itself.
        top, lengths = peaks.max(axis=1), np.linalg.norm(states, axis=1)
        error = lengths * self._worst_row
        error += np.linalg.norm(states - steps * step, axis=1) * self._longest_row
        error += EPSILON * states.shape[1] * (lengths * self._longest_row + np.abs(top))
        least = (top - 2 * error)[:, None]
        rows, columns = np.divmod(np.flatnonzero(peaks >= least), peaks.shape[1])
        found, members = np.nonzero(groups[rows, :, columns] >= least[rows])
        if len(found) * CANDIDATE_COST > rough.size:
            return None
        rows, ids = rows[found], members * peaks.shape[1] + columns[found]
        exact = np.vecdot(states[rows], self._weight[ids]) + self._bias[ids]
        firsts = rows.searchsorted(np.arange(len(states)))
        return torch.from_numpy(ids[np.lexsort((ids, -exact, rows))[firsts]])


@dataclass
class ScreenedPrediction(Prediction):
    screen: Screen | None

    def best(self, rule_out: Callable[[Tensor], None]) -> Tensor:
        screen = None if "logits" in vars(self) else self.screen  # a policy may have paid for them
        ids = screen.best(self.states.numpy(), rule_out) if screen else None
        return super().best(rule_out) if ids is None else ids
