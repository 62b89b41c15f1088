"""Region features: detectors that make them and the store that holds them."""

from simmt.features.for_model import Detector
from simmt.features.regions import Regions
from simmt.features.store import FeatureStore

__all__ = ["Detector", "FeatureStore", "Regions"]
