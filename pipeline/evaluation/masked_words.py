"""Whether a translation has the words that stand for the hidden ones."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from simmt.pipeline.corpus.masks import Masked
from simmt.pipeline.evaluation.means import tallied
from simmt.pipeline.evaluation.quality.metric import Floats

LEAST_DICE = 0.1
Text = Sequence[Sequence[str]]


class Lexicon:
    """How strongly words go together in a parallel text, by Dice's coefficient."""

    def __init__(self, sources: Text, targets: Text) -> None:
        self._targets = [set(words) for words in targets]
        self._counts = Counter(word for words in self._targets for word in words)
        self._rows = defaultdict(list)
        for row, words in enumerate(sources):
            for word in set(words):
                self._rows[word].append(row)

    def translation(self, word: str, reference: Sequence[str]) -> str | None:
        """The word of the reference that goes best with `word`, if any goes well."""
        rows = self._rows.get(word, [])

        def dice(other: str) -> float:
            together = sum(other in self._targets[row] for row in rows)
            return 2 * together / max(1, len(rows) + self._counts[other])

        best = max(reference, key=dice, default=None)
        return best if best and dice(best) >= LEAST_DICE else None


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
