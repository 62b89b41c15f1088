"""Meteor 1.5 (Denkowski and Lavie, 2014) as WMT ran it: the ranking task, no normalisation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from simmt.common.errors import InputError
from simmt.pipeline.metrics.quality.alignment import (
    Kind,
    ParaphraseTable,
    Stemmer,
    align,
    find_candidates,
    stem_french,
    stem_german,
)
from simmt.pipeline.metrics.quality.metric import Floats, Metric, ratio

# Unlike `str.split`, the jar does not split at a no-break space.
WORD = re.compile(r"[^ \t\n\r\f]+")


@dataclass(frozen=True)
class Language:
    alpha: float  # recall against precision
    beta: float  # the shape of the penalty for fragments
    gamma: float  # the largest such penalty
    delta: float  # content words against function words
    stem_weight: float
    paraphrase_weight: float
    stem: Stemmer | None


# English is absent because its Meteor also needs WordNet synonyms.
LANGUAGES = {
    "de": Language(0.95, 1.0, 0.55, 0.55, stem_weight=0.8, paraphrase_weight=0.2, stem=stem_german),
    "fr": Language(0.90, 1.4, 0.60, 0.65, stem_weight=0.2, paraphrase_weight=0.4, stem=stem_french),
    "cs": Language(0.95, 0.2, 0.60, 0.80, stem_weight=0.0, paraphrase_weight=0.4, stem=None),
}


def meteor_supports(lang: str) -> bool:
    return lang in LANGUAGES


def read_function_words() -> frozenset[str]:
    """The English list: the jar uses it for every language, so published scores do too."""
    lines = (files(__package__) / "function_words.txt").read_text("utf-8").splitlines()
    return frozenset(line for line in lines if not line.startswith("#"))


class Meteor(Metric):
    """P R / (alpha P + (1 - alpha) R) x (1 - gamma (chunks / matched words) ^ beta).

    Statistics: the weight of the hypothesis and of the reference, the matched weight of each,
    chunks, and matched words (the mean of the two sides, which a paraphrase can make unequal).
    """

    name = "meteor"
    higher_is_better = True
    width = 6

    def __init__(self, lang: str, paraphrases: Path | None = None) -> None:
        if not meteor_supports(lang):
            raise InputError(
                f"Meteor scores {', '.join(LANGUAGES)}, and not {lang!r}. "
                "Use bleu, ter or chrf for this language."
            )
        self._language = LANGUAGES[lang]
        self._table = None if paraphrases is None else ParaphraseTable(paraphrases)
        self._function_words = read_function_words()
        self._match_weights = {
            Kind.EXACT: 1.0,
            Kind.STEM: self._language.stem_weight,
            Kind.PARAPHRASE: self._language.paraphrase_weight,
        }
        stem = "yes" if self._language.stem else "no"
        table = "no" if self._table is None else f"yes|table:{self._table.digest[:8]}"
        super().__init__(
            f"lang:{lang}|task:rank|norm:no|stem:{stem}|paraphrases:{table}|version:1.5"
        )

    def from_totals(self, totals: Floats) -> Floats:
        language = self._language
        precision = ratio(totals[..., 2], totals[..., 0])
        recall = ratio(totals[..., 3], totals[..., 1])
        chunks, matched = totals[..., 4], totals[..., 5]
        mean = ratio(precision * recall, language.alpha * precision + (1 - language.alpha) * recall)
        penalty = language.gamma * ratio(chunks, matched) ** language.beta
        # Resampling subtracts totals, which can leave a rounding error where a weight should be 0.
        return np.where(matched > 0, 100 * mean * (1 - penalty), 0.0)

    def _count(self, hypothesis: str, *references: str) -> Sequence[float]:
        """Of several references, the one that gives the sentence its best score counts."""
        counts = [self._count_pair(hypothesis, reference) for reference in references]
        return counts[int(self.from_totals(np.array(counts)).argmax()) if len(counts) > 1 else 0]

    def _count_pair(self, hypothesis: str, reference: str) -> Sequence[float]:
        words, reference_words = WORD.findall(hypothesis), WORD.findall(reference)
        candidates = find_candidates(words, reference_words, self._language.stem, self._table)
        matches, chunks = align(candidates)
        weights, reference_weights = self._weigh(words), self._weigh(reference_words)
        found, reference_found, matched = 0.0, 0.0, 0
        for kind, start, end, reference_start, reference_end in matches:
            weight = self._match_weights[kind]
            found += weight * sum(weights[start:end])
            reference_found += weight * sum(reference_weights[reference_start:reference_end])
            matched += end - start + reference_end - reference_start
        if chunks == 1 and matched == len(words) + len(reference_words):
            chunks = 0  # A sentence matched whole and in order is not fragmented.
        return sum(weights), sum(reference_weights), found, reference_found, chunks, matched / 2

    def _weigh(self, words: Sequence[str]) -> list[float]:
        delta = self._language.delta
        return [1 - delta if word.lower() in self._function_words else delta for word in words]
