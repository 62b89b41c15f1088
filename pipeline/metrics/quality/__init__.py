"""Translation quality: BLEU, Meteor 1.5, TER, chrF and CIDEr-D behind one interface."""

from pathlib import Path

from simmt.common.errors import InputError
from simmt.pipeline.metrics.quality.cider import Cider
from simmt.pipeline.metrics.quality.meteor import Meteor, meteor_supports
from simmt.pipeline.metrics.quality.metric import Metric, rejoin_hyphens
from simmt.pipeline.metrics.quality.sacrebleu_metrics import Bleu, Chrf, Ter

__all__ = ["QUALITY_METRICS", "Metric", "meteor_supports", "open_metric", "rejoin_hyphens"]

# Those of every translation. CIDEr-D is for descriptions, so it must be asked for.
QUALITY_METRICS = ("bleu", "meteor", "ter", "chrf")


def open_metric(name: str, lang: str, paraphrases: Path | None = None) -> Metric:
    """The metric for translations into `lang`. Only Meteor uses `lang` and `paraphrases`."""
    match name:
        case "bleu":
            return Bleu()
        case "meteor":
            return Meteor(lang, paraphrases)
        case "ter":
            return Ter()
        case "chrf":
            return Chrf()
        case "cider":
            return Cider()
    names = ", ".join((*QUALITY_METRICS, Cider.name))
    raise InputError(f"There is no metric {name!r}. Choose from {names}.")
