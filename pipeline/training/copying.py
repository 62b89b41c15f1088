"""Teaching a model to copy: in some pairs, a phrase and its translation become a placeholder.

Captions have few names and fewer numbers, so ordinary phrases play their part too. Each epoch
chooses others, and so no word is lost to training.
"""

import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simmt.model.placeholders import EACH, OF_KIND, Kind
from simmt.model.vocabulary import UNK, Vocabulary

SHARE, SHARE_WITH_NAMES = 0.05, 0.2  # of the pairs; the second, of those with a real name or number
REPLACED = (0, 1, 1, 1, 2, 2, 3, 4)  # how many phrases of such a pair
ENCLOSED = (0, 0, 0, 0, 0, 1, 1, 2)  # and how many get marks around them
AS_NUMBER = 0.25  # of other phrases, since a date, a price or "5 km" stands where a noun does
RARE = 20  # a word that both sides share is a name, if it is seen less often
UNKNOWN = 3  # a word that is seen less often may be anything, like one that must be copied
MOST_CELLS = 6_000_000  # pairs of words that are aligned together, which bounds the memory

Words = list[str]
Ints = NDArray[np.int64]


class Span(NamedTuple):
    source: range
    target: range


@dataclass(frozen=True)
class Linked:
    """A pair's words, each with the place of the one that explains it best, or -1."""

    source: Words
    target: Words
    forward: list[int]
    backward: list[int]

    def span(self, start: int, end: int) -> Span | None:
        """These source words with their translation, if no other word has a part in either."""
        if min(self.forward[start], self.forward[end - 1]) < 0:
            return None
        source = range(start, end)
        places = [j for j in self.forward[start:end] if j >= 0]
        places += [j for j, i in enumerate(self.backward) if i in source]
        target = range(min(places), max(places) + 1)
        is_shared = any(j in target for j in (*self.forward[:start], *self.forward[end:]))
        is_shared |= any(self.backward[j] >= 0 and self.backward[j] not in source for j in target)
        # An elided word, such as the French d', would not suit whatever is copied after it.
        is_elided = target.start > 0 and self.target[target.start - 1].endswith("&apos;")
        return (
            None
            if is_shared or is_elided or len(target) > 2 * len(source)
            else Span(source, target)
        )

    def word_pairs(self) -> Iterator[tuple[int, str, str]]:
        """Those that explain each other, after the source word's place."""
        for i, j in enumerate(self.forward):
            if j >= 0 and self.backward[j] == i:
                yield i, self.source[i], self.target[j]


class Grammar:
    """What counting tells of the source's words, in any language."""

    def __init__(self, pairs: Sequence[Linked]) -> None:
        sentences = [pair.source for pair in pairs]
        self.counts = counts = Counter(chain(*sentences))
        # Articles open many sentences, and nouns and adjectives often follow them.
        firsts = Counter(words[0] for words in sentences if words)
        self.articles = {word for word, count in firsts.items() if count > len(sentences) / 40}
        after = Counter(b for words in sentences for a, b in pairwise(words) if a in self.articles)
        self.nominal = {word for word, count in after.items() if count > counts[word] / 70}
        self.nominal |= {word for word, count in counts.items() if count < UNKNOWN}
        # "Two" is a number since it has the translation that "2" has. So has "a" that of "1".
        links = Counter((a, b) for pair in pairs for _, a, b in pair.word_pairs())
        spelt = {
            b for (a, b), n in links.items() if a.isdigit() and a != "1" and n > 1 + counts[a] / 20
        }
        self.numbers = {a for (a, b), n in links.items() if b in spelt and n > counts[a] / 2}
        self.numbers |= {word for word in counts if word[0].isdigit()}

    def names(self, pair: Linked) -> list[tuple[int, int]]:
        """Where the pair has a real name, or a number in digits."""
        return [
            (i, i + 1)
            for i, word, translation in pair.word_pairs()
            if word[0].isdigit() or (word == translation and self.counts[word] < RARE)
        ]

    def phrases(self, words: Words) -> Iterator[tuple[int, int]]:
        """What a name or a number could replace. The better ones come more than once."""
        for start, word in enumerate(words):
            if word in self.numbers:
                yield from [(start, start + 1)] * 4
            elif word in self.articles:  # a name has none
                end = start + 1
                while end < len(words) and words[end] in self.nominal:
                    end += 1
                yield from [(start, end)] * (3 if end > start + 1 else 0)
            elif word.isalpha() and word in self.nominal:
                yield start, start + 1


class Copying:
    def __init__(
        self,
        sources: list[list[int]],
        targets: list[list[int]],
        vocabularies: tuple[Vocabulary, Vocabulary],
    ) -> None:
        """The sources have EOS, and the targets BOS and EOS."""
        self._sources, self._targets, self._vocabularies = sources, targets, vocabularies

    def source_counts(self) -> Counter[str]:
        """A sentence with several translations counts once."""
        distinct = dict.fromkeys(tuple(ids[:-1]) for ids in self._sources)
        return Counter(chain.from_iterable(map(self._vocabularies[0].decode, distinct)))

    @cached_property
    def _pairs(self) -> list[Linked]:
        """Not before the first batch, as a finished training needs none."""
        of_source, of_target = self._vocabularies
        # One copy of each word keeps a large corpus small.
        return link_words(
            [[*map(sys.intern, of_source.decode(ids[:-1]))] for ids in self._sources],
            [[*map(sys.intern, of_target.decode(ids[1:-1]))] for ids in self._targets],
        )

    @cached_property
    def _grammar(self) -> Grammar:
        return Grammar(self._pairs)

    @cached_property
    def _names(self) -> list[list[tuple[int, int]]]:
        return [*map(self._grammar.names, self._pairs)]

    def pair(self, row: int, rng: random.Random) -> tuple[list[int], list[int], list[int] | None]:
        """The row's ids. If they were changed, also the old place of each source word."""
        source, target = self._sources[row], self._targets[row]
        pair, share = self._pairs[row], SHARE_WITH_NAMES if self._names[row] else SHARE
        # An unknown or masked word could not be spelt again.
        if rng.random() >= share or UNK in source + target or not (pair.source and pair.target):
            return source, target, None
        # Each word has a slot, which may be emptied or may gain marks.
        sides = [[word] for word in pair.source], [[word] for word in pair.target]
        unused = {kind: rng.sample(range(EACH), EACH) for kind in Kind}
        spans = self._replaced(row, rng)
        for span in spans:
            is_number = (
                len(span.source) == 1 and pair.source[span.source[0]] in self._grammar.numbers
            )
            kind = Kind.NUMBER if is_number or rng.random() < AS_NUMBER else Kind.NAME
            token = OF_KIND[kind][unused[kind].pop()]
            for slots, places in zip(sides, span, strict=True):
                slots[places.start : places.stop] = [*([] for _ in places[1:]), [token]]
        for span in self._enclosed(pair, spans, rng):
            number = unused[Kind.OPEN].pop()
            for slots, places in zip(sides, span, strict=True):
                slots[places[0]].insert(0, OF_KIND[Kind.OPEN][number])
                slots[places[-1]].append(OF_KIND[Kind.CLOSE][number])
        of_source, of_target = self._vocabularies
        return (
            [*of_source.encode(chain(*sides[0])), source[-1]],
            [target[0], *of_target.encode(chain(*sides[1])), target[-1]],
            [place for place, slot in enumerate(sides[0]) for _ in slot],
        )

    def _replaced(self, row: int, rng: random.Random) -> list[Span]:
        pair, names = self._pairs[row], self._names[row]
        others = [*self._grammar.phrases(pair.source)]
        rng.shuffle(others)
        spans, taken = list[Span](), set[int]()
        wanted = min(max(rng.choice(REPLACED), len(names)), EACH)
        for start, end in (*names, *others):
            if len(spans) == wanted:
                break
            if taken.isdisjoint(range(start, end)) and (span := pair.span(start, end)):
                spans.append(span)
                taken.update(span.source)
        return spans

    def _enclosed(self, pair: Linked, replaced: list[Span], rng: random.Random) -> Iterator[Span]:
        """A placeholder, a phrase or the sentence. Each lies beside the others, or around them."""
        spans, length, wanted = list(replaced), len(pair.source), rng.choice(ENCLOSED)
        ends = [n for n, word in enumerate(pair.source, 1) if word in self._grammar.nominal]
        for _ in range(6):  # most stretches have no translation of their own
            if len(spans) == len(replaced) + wanted:
                return
            span: Span | None = Span(range(length), range(len(pair.target)))
            if (chance := rng.random()) < 0.2 and replaced:
                span = rng.choice(replaced)
            elif chance < 0.92 and length > 1:
                end = rng.choice([*ends, length - 1])
                span = pair.span(max(end - rng.choice((1, 1, 2, 2, 3, 4, 6, length)), 0), end)
            if span and all(_fits(span.source, each.source) for each in spans):
                spans.append(span)
                yield span


def _fits(outer: range, inner: range) -> bool:
    return len({*outer} & {*inner}) in (0, len(inner))


def link_words(sources: list[Words], targets: list[Words]) -> list[Linked]:
    """By fast_align's model (Dyer et al. 2013), in both directions. Thot has no Arm wheel."""
    cells = sum(len(a) * len(b) for a, b in zip(sources, targets, strict=True))
    parts = cells // MOST_CELLS + 1
    found = [_linked(sources[part::parts], targets[part::parts]) for part in range(parts)]
    return [found[row % parts][row // parts] for row in range(len(sources))]


def _linked(sources: list[Words], targets: list[Words]) -> list[Linked]:
    """Each cell is one source word with one target word of the same pair."""
    (a_words, a_lengths, a_starts), (b_words, b_lengths, b_starts) = map(_flat, (sources, targets))
    sizes = a_lengths * b_lengths
    rows = np.repeat(np.arange(len(sizes)), sizes)
    i, j = np.divmod(np.arange(len(rows)) - (sizes.cumsum() - sizes)[rows], b_lengths[rows])
    nearness = np.exp(-4 * abs((i + 0.5) / a_lengths[rows] - (j + 0.5) / b_lengths[rows]))
    a, b = a_starts[rows] + i, b_starts[rows] + j
    _, word_pairs = np.unique(a_words[a] * len(b_words) + b_words[b], return_inverse=True)
    forward = _explaining(a_words, a, b_words[b], j, word_pairs, nearness)
    backward = _explaining(b_words, b, a_words[a], i, word_pairs, nearness)
    return [
        Linked(
            one, other, forward[m : m + len(one)].tolist(), backward[n : n + len(other)].tolist()
        )
        for one, other, m, n in zip(sources, targets, a_starts, b_starts, strict=True)
    ]


def _flat(sentences: list[Words]) -> tuple[Ints, Ints, Ints]:
    """A number for each word, and each sentence's length and start."""
    numbers: dict[str, int] = {}
    words = [numbers.setdefault(word, len(numbers)) for word in chain(*sentences)]
    lengths = np.array([*map(len, sentences)], np.int64)
    return np.array(words, np.int64), lengths, lengths.cumsum() - lengths


def _explaining(
    words: Ints, own: Ints, others: Ints, places: Ints, pairs: Ints, nearness: NDArray[np.float64]
) -> Ints:
    """For each of `words`, the place of the word that it probably translates, or -1.

    The rest give each cell's index in `words`, its other word, that one's place, and their pair.
    """
    prior = nearness / np.bincount(own, nearness)[own]
    from_nothing = 0.1 * np.bincount(words)[words] / max(len(words), 1)
    weights = prior
    for _ in range(6):
        shares = weights / (np.bincount(own, weights, len(words)) + from_nothing)[own]
        # Adding to the sum keeps a rare word from explaining all of its sentence.
        weights = (
            prior * np.bincount(pairs, shares)[pairs] / (np.bincount(others, shares) + 3)[others]
        )
    found = np.full(len(words), -1)
    found[own[shares > 0.5]] = places[shares > 0.5]
    return found
