"""The learning rate, which counts steps and never reads the clock."""

from simmt.pipeline.training.params import Train


def learning_rate(params: Train, step: int, steps: int, width: int) -> float:
    """The rate of `step`, counted from 1, in a run of `steps`."""
    if params.schedule == "noam":
        return float(params.lr * width**-0.5 * min(step**-0.5, step * params.warmup_steps**-1.5))
    if params.schedule == "linear":
        warmup = max(1, round(params.warmup_share * steps))
        return params.lr * min(step / warmup, (steps + 1 - step) / (steps + 1 - warmup))
    return params.lr
