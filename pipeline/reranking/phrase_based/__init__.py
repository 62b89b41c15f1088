"""A phrase-based system. The library Thot aligns words, extracts phrases and decodes."""

from simmt.pipeline.reranking.phrase_based.decoder import PhraseBased
from simmt.pipeline.reranking.phrase_based.settings import Search
from simmt.pipeline.reranking.phrase_based.training import train
from simmt.pipeline.reranking.phrase_based.tuning import tune

__all__ = ["PhraseBased", "Search", "train", "tune"]
