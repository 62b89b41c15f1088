"""`params.yaml` as typed values: which splits, feature sets and models exist, and where."""

from simmt.pipeline.plan.data import TRAIN, VAL, PlannedFeatures, Split
from simmt.pipeline.plan.models import PlannedDecoder, PlannedModel, PlannedSystem, Task
from simmt.pipeline.plan.plan import Plan

__all__ = [
    "TRAIN",
    "VAL",
    "Plan",
    "PlannedDecoder",
    "PlannedFeatures",
    "PlannedModel",
    "PlannedSystem",
    "Split",
    "Task",
]
