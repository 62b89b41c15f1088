"""Hiding words of the source, so that only the picture can supply them."""

import json
from dataclasses import dataclass

from simmt.common.errors import InputError
from simmt.common.textfiles import read_text
from simmt.pipeline.corpus.alignment import Alignment
from simmt.pipeline.corpus.selection import Selection, selected_sources
from simmt.pipeline.plan import TRAIN, VAL, Split, paths

HIDDEN = "<mask>"  # Moses escapes "<", so this is unknown to every vocabulary
COLOURS = {
    *("beige", "black", "blond", "blonde", "blue", "brown", "gold", "golden", "gray", "green"),
    *("grey", "khaki", "maroon", "navy", "orange", "pink", "purple", "red", "silver", "tan"),
    *("teal", "turquoise", "violet", "white", "yellow"),
}


@dataclass(frozen=True)
class Masked:
    """Positions in one sentence."""

    hidden: list[int]
    scored: list[int]  # those whose translation is looked for: a phrase's is its last word's

    @classmethod
    def of(cls, alignment: Alignment, mask: str) -> "Masked":
        if mask == "colours":
            places = [place for place, word in enumerate(alignment.tokens) if word in COLOURS]
            return cls(places, places)
        phrases = sorted(alignment.phrases, key=lambda phrase: phrase.start)
        phrases = [p for p in phrases if p.start < p.end and "notvisual" not in p.types]
        if mask == "people":
            phrases = [phrase for phrase in phrases if "people" in phrase.types]
        else:
            phrases = phrases[: int(mask.removeprefix("entities-"))]
        hidden = {place for phrase in phrases for place in range(phrase.start, phrase.end)}
        return cls(sorted(hidden), sorted({phrase.end - 1 for phrase in phrases}))


def masks_of(alignments: list[Alignment], mask: str, split: str) -> list[Masked]:
    found = [Masked.of(each, mask) for each in alignments]
    if split in (TRAIN, VAL) and not any(each.hidden for each in found):
        raise InputError(f"{mask} hides no word of {split}. Take it out of probes.masks.")
    return found


def selected_masks(mask: str, split: Split) -> list[Masked]:
    if not (path := split.root / paths.masks(mask, split.name)).exists():
        raise InputError(f"There is no {path}. Add {mask} to probes.masks, and run `dvc repro`.")
    every = json.loads(read_text(path))
    return [Masked(*every[line]) for line in Selection.load(split).lines]


def masked_sources(split: Split, mask: str | None) -> list[list[str]]:
    """Each hidden word has a mark of its own, so lengths, delays and alignments stay."""
    sentences = selected_sources(split)
    if mask:
        for words, masked in zip(sentences, selected_masks(mask, split), strict=True):
            for place in masked.hidden:
                words[place] = HIDDEN
    return sentences
