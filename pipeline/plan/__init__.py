"""`params.yaml` as typed and checked values: which splits, features and systems there are."""

from simmt.pipeline.plan.data import TRAIN, VAL, PlannedFeatures, Split
from simmt.pipeline.plan.plan import Plan, Run, System, Task

__all__ = ["TRAIN", "VAL", "Plan", "PlannedFeatures", "Run", "Split", "System", "Task"]
