"""Choosing the sentences of a large corpus that are most like the training set.

The score is Moore and Lewis's (2010): a sentence's cross-entropy under a model of the large corpus,
less that under a model of the training set. With two sides, the scores are added (Axelrod et al.
2011).
"""

import math
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

EDGE, RARE = "<edge>", "<rare>"
DISCOUNT = 0.75


def _words(sentence: str) -> list[str]:
    """Moses would take hours on millions of lines."""
    return re.findall(r"\w+|[^\w\s]", sentence.casefold())


class _Bigrams:
    """With absolute discounting. A word outside `known` is RARE."""

    def __init__(self, sentences: Sequence[str], known: set[str]) -> None:
        self._known = known
        self._pairs = Counter(pair for each in sentences for pair in self._pairs_of(each))
        self._counts, self._followers = Counter[str](), Counter[str]()
        for (first, _), count in self._pairs.items():
            self._counts[first] += count
            self._followers[first] += 1
        self._total = self._counts.total() + len(known) + 2

    def _pairs_of(self, sentence: str) -> list[tuple[str, str]]:
        words = (word if word in self._known else RARE for word in _words(sentence))
        return [*pairwise([EDGE, *words, EDGE])]

    def cross_entropy(self, sentence: str) -> float:
        pairs = self._pairs_of(sentence)
        return -sum(math.log(self._probability(*pair)) for pair in pairs) / len(pairs)

    def _probability(self, first: str, second: str) -> float:
        alone = (self._counts[second] + 1) / self._total
        if not self._counts[first]:
            return alone
        seen = max(self._pairs[first, second] - DISCOUNT, 0)
        return (seen + DISCOUNT * self._followers[first] * alone) / self._counts[first]


def most_alike(
    candidates: Mapping[str, Sequence[str]], train: Mapping[str, Sequence[str]], count: int
) -> list[int]:
    """The rows of the best `count` distinct candidates, in their order. Both are by language."""
    rows = list(
        {each: row for row, each in enumerate(zip(*candidates.values(), strict=True))}.values()
    )
    scores, mixed = dict.fromkeys(rows, 0.0), random.Random(0).sample(rows, len(rows))
    halves = mixed[::2], mixed[1::2]
    for lang, lines in candidates.items():
        counts = Counter(word for sentence in train[lang] for word in _words(sentence))
        known = {word for word, times in counts.items() if times > 1}
        ours = _Bigrams(train[lang], known)
        # Each half is scored by a model of the other, which cannot know a sentence by heart.
        for half, other in (halves, halves[::-1]):
            general = _Bigrams([lines[row] for row in other[: len(train[lang])]], known)
            for row in half:
                scores[row] += general.cross_entropy(lines[row]) - ours.cross_entropy(lines[row])
    return sorted(sorted(rows, key=lambda row: -scores[row])[:count])
