"""A phrase-based system. The library Thot aligns words, extracts phrases and decodes."""

from simmt.pipeline.systems.phrase_based.thot import PhraseBased, Search
from simmt.pipeline.systems.phrase_based.training import train, tune

__all__ = ["PhraseBased", "Search", "train", "tune"]
