"""Which systems are the probes' controls of which."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from simmt.pipeline.corpus.masks import Masked
from simmt.pipeline.metrics.means import tallied
from simmt.pipeline.metrics.metric import Floats
from simmt.pipeline.plan.data import NONE

# Whether a translation has the words that stand for the hidden ones.

FEWEST_PAIRS = 3
# Among the pairs with a target word, the source word's share, and that over its share among all.
LEAST_SHARE, LEAST_LIFT = 0.3, 2
Text = Sequence[Sequence[str]]


class Lexicon:
    """Which words go together in a parallel text."""

    def __init__(self, sources: Text, targets: Text) -> None:
        self._targets = [set(words) for words in targets]
        self._counts = Counter(word for words in self._targets for word in words)
        self._rows = defaultdict(list)
        for row, words in enumerate(sources):
            for word in set(words):
                self._rows[word].append(row)

    def translation(self, word: str, reference: Sequence[str]) -> str | None:
        """Of the reference's words that foretell `word`, the one with the best Dice coefficient.

        Dice alone would prefer a common word, such as "in", to a rare form of the right one.
        """
        rows = self._rows.get(word, [])
        least_share = max(LEAST_SHARE, len(rows) / len(self._targets) * LEAST_LIFT)
        dice = {}
        for other in reference:
            together = sum(other in self._targets[row] for row in rows)
            if together >= max(FEWEST_PAIRS, least_share * self._counts[other]):
                dice[other] = 2 * together / (len(rows) + self._counts[other])
        return max(dice, key=dice.__getitem__, default=None)


class MaskedWords:
    """`sources` are whole. A hidden word whose translation cannot be told is not counted."""

    def __init__(
        self, lexicon: Lexicon, sources: Text, references: Text, masks: Sequence[Masked]
    ) -> None:
        rows = zip(sources, references, masks, strict=True)
        self.wanted = [
            (row, word)
            for row, (source, reference, masked) in enumerate(rows)
            for place in masked.scored
            if (word := lexicon.translation(source[place], reference))
        ]

    def statistics(self, lines: Sequence[str]) -> Floats:
        return tallied(len(lines), ((r, 100 * (w in lines[r].split())) for r, w in self.wanted))


SystemKey = tuple[str, str]  # its name and its feature set


def controls_of(models: Mapping[str, Any]) -> dict[SystemKey, dict[str, SystemKey]]:
    """From the models' descriptions: for each system that sees pictures, its controls by kind.

    `noise` is the system of its own name on noise, or else the first; `masked` is the first
    text-only one. Both have its mask.
    """
    masks = {(m["system"], m["features"]): m["training"].get("mask") for m in models.values()}
    on_noise = [(m["system"], m["features"]) for m in models.values() if is_noise(m)]
    controls: dict[SystemKey, dict[str, SystemKey]] = {}
    for system, mask in masks.items():
        if system[1] == NONE:
            continue
        alike = [other for other in masks if masks[other] == mask]
        noisy = sorted((s for s in alike if s in on_noise), key=lambda s: s[0] != system[0])
        found = {
            "noise": [] if system in on_noise else noisy,
            "masked": [other for other in alike if mask and other[1] == NONE],
        }
        controls[system] = {kind: others[0] for kind, others in found.items() if others}
    return controls


def masked_apart(models: Collection[Any]) -> set[SystemKey]:
    """The systems that do another task than the rest: the masked ones, unless all are."""
    masked = [m for m in models if m["training"].get("mask")]
    return {(m["system"], m["features"]) for m in masked if len(masked) < len(models)}


def is_noise(model: Mapping[str, Any]) -> bool:
    return bool((model["provenance"] or {}).get("settings", {}).get("detector") == "noise")
