"""What a phrase-based model's folder holds beside Thot's own files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from simmt.common.atomic import write_json
from simmt.common.errors import InputError
from simmt.common.options import Options
from simmt.common.textfiles import read_text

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
class Settings:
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
