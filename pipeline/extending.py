"""What a user's own metric is made from. docs/plugins.md shows one."""

from simmt.pipeline.metrics.sentence_metric import Sentence, SentenceMetric

__all__ = ["Sentence", "SentenceMetric"]
