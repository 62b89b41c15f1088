"""The learning rate, which counts steps and never reads the clock."""

from simmt.pipeline.training.params import Train


def steps_before_risk(params: Train, steps: int) -> int:
    return steps - round(params.risk.share * steps) if params.risk else steps


def learning_rate(params: Train, step: int, steps: int, width: int) -> float:
    """The rate of `step`, counted from 1, in a run of `steps`. A risk phase is a run of its own."""
    if step > (before := steps_before_risk(params, steps)) and params.risk:
        return _scheduled(params.in_risk_phase(), step - before, steps - before, width)
    return _scheduled(params, step, before, width)


def _scheduled(params: Train, step: int, steps: int, width: int) -> float:
    if params.schedule == "noam":
        return float(params.lr * width**-0.5 * min(step**-0.5, step * params.warmup_steps**-1.5))
    if params.schedule == "linear":
        warmup = max(1, round(params.warmup_share * steps))
        return params.lr * min(step / warmup, (steps + 1 - step) / (steps + 1 - warmup))
    return params.lr
