"""What a user's own metric is made from. docs/plugins.md shows one."""

from simmt.pipeline.metrics.means import Sentence, SentenceMetric

__all__ = ["Sentence", "SentenceMetric"]
