"""The table of every score that simmt writes, and the opening of those that measure quality.

The plan checks names against it in every stage, so NumPy and sacreBLEU load only with a metric.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from simmt.common.errors import InputError
from simmt.pipeline.metrics.meteor_languages import LANGUAGES

if TYPE_CHECKING:
    from simmt.pipeline.metrics.metric import Metric


class Family(Enum):
    QUALITY = auto()  # of every translation
    CONSENSUS = auto()  # of a description, by its agreement with several
    CASED = auto()  # of detokenised text, against the raw reference
    LENGTH = auto()
    PREFIX = auto()  # how often a translation starts as its reference does
    LATENCY = auto()  # SimulEval's, which have no interval and no test
    FAITHFULNESS = auto()  # what a system cannot improve by stalling
    GROUNDING = auto()
    MASKED = auto()
    CONTRASTIVE = auto()
    PLUGIN = auto()  # the user's own, which the table does not list


@dataclass(frozen=True)
class MetricInfo:
    heading: str
    family: Family
    lower_is_better: bool = False
    decimals: int = 1  # in the report
    is_tested: bool = True  # for significance, which takes time
    # From the language, Meteor's paraphrases, and whether the text is raw and not tokenised.
    open: Callable[[str, Path | None, bool], Metric] | None = None


def _bleu(lang: str, paraphrases: Path | None, is_raw: bool) -> Metric:
    from simmt.pipeline.metrics.sacrebleu_metrics import Bleu

    return Bleu(lang if is_raw else None)


def _meteor(lang: str, paraphrases: Path | None, is_raw: bool) -> Metric:
    from simmt.pipeline.metrics.meteor import Meteor

    return Meteor(lang, paraphrases, is_raw)


def _ter(lang: str, paraphrases: Path | None, is_raw: bool) -> Metric:
    from simmt.pipeline.metrics.sacrebleu_metrics import Ter

    return Ter()


def _chrf(lang: str, paraphrases: Path | None, is_raw: bool) -> Metric:
    from simmt.pipeline.metrics.sacrebleu_metrics import Chrf

    return Chrf()


def _cider(lang: str, paraphrases: Path | None, is_raw: bool) -> Metric:
    from simmt.pipeline.metrics.cider import Cider

    return Cider(lang if is_raw else None)


# By the names in the `metric` column of the scores, in the order of the report's columns.
METRICS = {
    "bleu": MetricInfo("BLEU", Family.QUALITY, open=_bleu),
    "meteor": MetricInfo("Meteor", Family.QUALITY, open=_meteor),
    "ter": MetricInfo("TER", Family.QUALITY, lower_is_better=True, open=_ter),
    "cider": MetricInfo("CIDEr-D", Family.CONSENSUS, open=_cider),
    "chrf": MetricInfo("chrF", Family.QUALITY, open=_chrf),
    "bleu_cased": MetricInfo("Cased BLEU", Family.CASED, is_tested=False, open=_bleu),
    "chrf_cased": MetricInfo("Cased chrF", Family.CASED, is_tested=False, open=_chrf),
    "length_ratio": MetricInfo("Length ratio", Family.LENGTH, decimals=2),
    "prefix1": MetricInfo("First word, %", Family.PREFIX),
    "prefix2": MetricInfo("First two words, %", Family.PREFIX, is_tested=False),
    "prefix3": MetricInfo("First three words, %", Family.PREFIX, is_tested=False),
    "al": MetricInfo("AL", Family.LATENCY, lower_is_better=True, decimals=2),
    "laal": MetricInfo("LAAL", Family.LATENCY, lower_is_better=True, decimals=2),
    "ap": MetricInfo("AP", Family.LATENCY, lower_is_better=True, decimals=2),
    "dal": MetricInfo("DAL", Family.LATENCY, lower_is_better=True, decimals=2),
    "invented": MetricInfo("Invented, %", Family.FAITHFULNESS, lower_is_better=True),
    "aligned_lag": MetricInfo("Aligned lag", Family.FAITHFULNESS, lower_is_better=True, decimals=2),
    "yaal": MetricInfo("YAAL", Family.FAITHFULNESS, lower_is_better=True, decimals=2),
    "atd": MetricInfo("ATD", Family.FAITHFULNESS, lower_is_better=True, decimals=2),
    "grounding": MetricInfo("IoU", Family.GROUNDING),
    "pointing": MetricInfo("Pointing", Family.GROUNDING, is_tested=False),
    "label_cosine": MetricInfo("Cosine", Family.GROUNDING, decimals=3, is_tested=False),
    "label_match": MetricInfo("Exact match", Family.GROUNDING, is_tested=False),
    "masked_words": MetricInfo("Hidden words translated, %", Family.MASKED),
    "contrastive": MetricInfo("Pictures right, %", Family.CONTRASTIVE),
    "contrastive_both": MetricInfo("Pairs right, %", Family.CONTRASTIVE),
    "contrastive_strict": MetricInfo("Pictures right, ties wrong, %", Family.CONTRASTIVE),
}
METRIC_NAMES = tuple(METRICS)


def names_of(*families: Family) -> tuple[str, ...]:
    return tuple(name for name, info in METRICS.items() if info.family in families)


def check_measure_names(names: Iterable[str], fusion: str) -> None:
    if taken := [name for name in names if name in METRICS]:
        raise InputError(
            f"The fusion {fusion} has a measure called {taken[0]}, which is the name of one of "
            "simmt's own scores. Rename the measure."
        )


def meteor_supports(lang: str) -> bool:
    return lang in LANGUAGES


def quality_metrics(lang: str) -> list[str]:
    """Those that every translation into `lang` gets."""
    return [name for name in names_of(Family.QUALITY) if name != "meteor" or meteor_supports(lang)]


def ranking_metric(measured: Container[str]) -> str:
    """The one that decides which system is best."""
    return "meteor" if "meteor" in measured else "bleu"


def paraphrases_in(resources: Path, lang: str) -> Path | None:
    """Meteor's table, if the folder `resources` has it. Meteor's own name for Czech is cz."""
    names = (lang, "cz") if lang == "cs" else (lang,)
    return next(filter(Path.exists, (resources / f"paraphrase-{name}.gz" for name in names)), None)


def open_metric(
    name: str, lang: str, paraphrases: Path | None = None, is_raw: bool = False
) -> Metric:
    """A metric of quality for text in `lang`, which is tokenised unless it `is_raw`."""
    info = METRICS.get(name)
    if info is None or info.open is None:
        names = ", ".join(names_of(Family.QUALITY) + names_of(Family.CONSENSUS))
        raise InputError(f"There is no metric {name!r}. Choose from {names}.")
    metric = info.open(lang, paraphrases, is_raw or info.family is Family.CASED)
    metric.name = name
    return metric


def open_metrics(lang: str, paraphrases: Path | None, is_raw: bool = False) -> list[Metric]:
    return [open_metric(name, lang, paraphrases, is_raw) for name in quality_metrics(lang)]


def open_ranking_metric(lang: str, paraphrases: Path | None) -> Metric:
    return open_metric(ranking_metric(quality_metrics(lang)), lang, paraphrases)
