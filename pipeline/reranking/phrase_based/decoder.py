"""N-best lists from a phrase-based model's folder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simmt.common.console import progress
from simmt.common.errors import InputError
from simmt.pipeline.reranking.nbest import Candidate, NBestLists
from simmt.pipeline.reranking.phrase_based.library import (
    LONGEST_SENTENCE,
    escaped_words,
    require_thot,
    unescaped,
)
from simmt.pipeline.reranking.phrase_based.settings import (
    FEATURES,
    LANGUAGE_MODEL,
    PHRASES,
    Settings,
)

# Thot lists derivations, and most of them only cut the same words into other phrases.
DERIVATIONS_PER_CANDIDATE = 10
FUTURE_COST = 6  # Thot's code for the estimate that counts both translation and distortion
DECIMALS = 4  # Thot adds in single precision, so further digits would make equal scores differ


class PhraseBased:
    """A loaded model. `settings` may be replaced between calls, as tuning does."""

    def __init__(self, folder: Path) -> None:
        require_thot()
        from thot.alignment import AlignmentModelType
        from thot.translation import SmtModel

        self.settings = Settings.load(folder)
        self._model = SmtModel(AlignmentModelType.INCR_HMM)
        if not (
            self._model.load_translation_model(str(folder / PHRASES))
            and self._model.load_language_model(str(folder / LANGUAGE_MODEL))
        ):
            raise InputError(f"{folder} is not a whole phrase-based model. Train it again.")

    def nbest(self, sources: Sequence[str], size: int = 100) -> NBestLists:
        """Up to `size` different translations of each tokenised line, the best first.

        Unknown words are copied. A very long line is translated in pieces, and only the last
        piece varies between its candidates.
        """
        if size < 1:
            raise InputError(f"Cannot list {size} candidates. Ask for 1 or more.")
        lines = progress(sources, "phrase-based decoding", unit="sentence")
        return NBestLists(FEATURES, [self._candidates(escaped_words(s), size) for s in lines])

    def _candidates(self, words: list[str], size: int) -> list[Candidate]:
        found = [Candidate("", (0.0,) * len(FEATURES), 0.0)]
        for start in range(0, len(words), LONGEST_SENTENCE):
            piece = words[start : start + LONGEST_SENTENCE]
            found = [_joined(found[0], each) for each in self._decode(piece, size)]
        return found

    def _decode(self, words: list[str], size: int) -> list[Candidate]:
        from thot.translation import SmtDecoder

        model, search, weights = self._model, self.settings.search, self.settings.weights
        model.w, model.a = search.phrase_options, self.settings.longest_phrase
        model.non_monotonicity, model.heuristic = search.reordering, FUTURE_COST
        model.weights = weights
        decoder = SmtDecoder(model)
        decoder.s, decoder.is_breadth_first = search.stack_size, True
        distinct: dict[str, Candidate] = {}
        for each in decoder.translate_n(" ".join(words), size * DERIVATIONS_PER_CANDIDATE):
            if (text := " ".join(each.target)) not in distinct:
                features = tuple(round(score, DECIMALS) for score in each.score_components)
                total = float(np.dot(features, weights))
                distinct[text] = Candidate(unescaped(text), features, total)
        return sorted(distinct.values(), key=lambda each: -each.total)[:size]


def _joined(first: Candidate, second: Candidate) -> Candidate:
    features = tuple(a + b for a, b in zip(first.features, second.features, strict=True))
    return Candidate(f"{first.text} {second.text}".strip(), features, first.total + second.total)
