"""Ways of using the picture, by their name in `params.yaml` and in a model folder."""

from types import MappingProxyType

from simmt.model.fusions.base import Fusion
from simmt.model.fusions.cross_modal import CrossModalAttention

FUSIONS = MappingProxyType({"none": Fusion, "cross-modal": CrossModalAttention})
