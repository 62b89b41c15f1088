"""Whether a translation has the words that stand for those which a mask hid in its source."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from simmt.pipeline.corpus.masks import Masked
from simmt.pipeline.metrics.means import tallied
from simmt.pipeline.metrics.metric import Floats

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
