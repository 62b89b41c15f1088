"""All that a training run has to remember."""

from dataclasses import dataclass, field

from torch import Tensor

from simmt.pipeline.plan.systems import Train


@dataclass(frozen=True)
class Validation:
    """One row of a model's training curve. The losses are means since the row before."""

    step: int
    epoch: float
    lr: float
    translation_loss: float
    fusion_loss: float
    score: float


@dataclass
class State:
    """The learning rate and the order of the data follow from `step`."""

    planned_steps: int
    step: int = 0
    curve: list[Validation] = field(default_factory=list)
    recent_losses: list[tuple[float, float]] = field(default_factory=list)  # not yet in the curve
    # "best" weights; and while unfinished, "weights", "optimizer" and "random".
    tensors: dict[str, dict[str, Tensor]] = field(default_factory=dict)

    @property
    def best(self) -> Validation:
        """Of equals, the one trained longer."""
        return max(reversed(self.curve), key=lambda row: row.score)

    def is_finished(self, params: Train) -> bool:
        if self.recent_losses or not self.curve:
            return False
        scores = [row.score for row in self.curve]
        since_better = len(scores) - 1 - scores.index(max(scores))
        # Stopping early would skip a risk phase.
        stops_early = not params.risk and since_better >= params.patience
        return self.step >= self.planned_steps or stops_early
