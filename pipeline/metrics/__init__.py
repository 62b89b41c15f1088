"""Pure functions of sentences and delays: quality, latency and significance."""

from collections.abc import Iterable

from simmt.common.errors import InputError

# Every name that simmt itself writes in the `metric` column of the scores.
METRIC_NAMES = (
    *("bleu", "meteor", "ter", "chrf", "length_ratio", "prefix1", "prefix2", "prefix3"),
    *("al", "laal", "ap", "dal", "grounding", "pointing", "label_match", "label_cosine"),
    *("masked_words", "contrastive", "contrastive_both", "bleu_cased", "chrf_cased"),
    *("contrastive_strict", "cider", "invented", "aligned_lag", "yaal", "atd"),
)


def check_measure_names(names: Iterable[str], fusion: str) -> None:
    if taken := [name for name in names if name in METRIC_NAMES]:
        raise InputError(
            f"The fusion {fusion} has a measure called {taken[0]}, which is the name of one of "
            "simmt's own scores. Rename the measure."
        )
