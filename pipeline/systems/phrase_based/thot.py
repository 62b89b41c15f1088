"""A phrase-based model's folder, and n-best lists from it by Thot, which some machines lack."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import numpy as np

from simmt.common.atomic import write_json
from simmt.common.console import progress
from simmt.common.errors import InputError
from simmt.common.options import Options
from simmt.common.textfiles import read_text
from simmt.pipeline.systems.nbest import Candidate, NBestLists

NEEDS_THOT = (
    "The library sil-thot is missing, as it has no wheel for this machine. Build it with "
    "`pip install git+https://github.com/sillsdev/thot`."
)
LONGEST_SENTENCE = 100  # in words, well within Thot's own limit of 200
# Thot's files give a meaning to |||, ({, <s>, NULL and the like, so no word may look like those.
RESERVED = re.compile(r"[%|<>{}#A-Z\x00-\x20]")
VERSION = 1
SETTINGS, PHRASES, LANGUAGE_MODEL = "config.json", "phrases", "language_model"
# Thot's features in its order, with the weights that tuning starts from.
START_WEIGHTS = {
    "WordPenalty": -0.5,
    "LanguageModel": 1.0,
    "TargetPhraseLength": 0.1,
    "Distortion": 0.08,  # a jump scores -6.9 a word, so with much more no list would show one
    "SourcePhraseLength": 0.1,
    "TargetGivenSource": 1.0,
    "SourceGivenTarget": 0.7,
    "SentenceLength": 0.3,
}
FEATURES = tuple(START_WEIGHTS)
# Thot lists derivations, and most of them only cut the same words into other phrases.
DERIVATIONS_PER_CANDIDATE = 10
FUTURE_COST = 6  # Thot's code for the estimate that counts both translation and distortion
DECIMALS = 4  # Thot adds in single precision, so further digits would make equal scores differ


def has_thot() -> bool:
    return find_spec("thot") is not None


def require_thot() -> None:
    if not has_thot():
        raise InputError(NEEDS_THOT)


def escaped_words(line: str) -> list[str]:
    return [RESERVED.sub(lambda found: f"%{ord(found[0]):02x}", word) for word in line.split()]


def unescaped(text: str) -> str:
    return unquote(text)


@dataclass(frozen=True)
class Search(Options):
    stack_size: int = 10  # the hypotheses kept for each number of translated words
    phrase_options: int = 10  # the translations tried for each source phrase
    reordering: int = 2  # the most source words that may be left for later

    def __post_init__(self) -> None:
        if min(self.stack_size, self.phrase_options) < 1 or self.reordering < 0:
            raise InputError(
                f"The phrase-based decoder cannot use {self}. Set stack_size and phrase_options "
                "to 1 or more, and reordering to 0 or more."
            )


@dataclass(frozen=True)
class StoredSettings:
    longest_phrase: int
    search: Search
    weights: tuple[float, ...] = tuple(START_WEIGHTS.values())

    def save(self, folder: Path) -> None:
        weights = dict(zip(FEATURES, self.weights, strict=True))
        write_json(folder / SETTINGS, {"version": VERSION, **asdict(self), "weights": weights})

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / SETTINGS
        text = read_text(path)
        try:
            stored = json.loads(text)
            if stored["version"] == VERSION:
                weights = tuple(float(stored["weights"][name]) for name in FEATURES)
                return cls(int(stored["longest_phrase"]), Search(**stored["search"]), weights)
        except (ValueError, KeyError, TypeError):
            pass
        raise InputError(
            f"{path} does not describe a phrase-based model of version {VERSION}. "
            "Check the folder, or train the model again."
        )


class PhraseModel:
    """A loaded model. `settings` may be replaced between calls, as tuning does."""

    def __init__(self, folder: Path) -> None:
        require_thot()
        from thot.alignment import AlignmentModelType
        from thot.translation import SmtModel

        self.settings = StoredSettings.load(folder)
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
