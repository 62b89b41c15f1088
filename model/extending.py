"""What a user's own fusion, loss or policy is made from. docs/plugins.md shows each."""

from simmt.common.options import Options
from simmt.model.config import Shape
from simmt.model.fusions.base import Fusion
from simmt.model.inputs import Loss, RegionBatch, Step
from simmt.model.policies import Policy, State

__all__ = ["Fusion", "Loss", "Options", "Policy", "RegionBatch", "Shape", "State", "Step"]
