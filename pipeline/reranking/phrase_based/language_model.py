"""The n-gram counts and weights that Thot's language model reads, and cannot write by itself.

Thot computes P(w | h) = weight x count(h w) / count(h) + (1 - weight) x P(w | shorter h). It looks
up the weight by the length of h and by count(h). Two ideas of Kneser and Ney fit that form. A
shorter n-gram counts the different words before it, and the weights leave to the shorter history
what absolute discounting would leave to it on average.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from simmt.common.atomic import write_text
from simmt.common.textfiles import write_lines

START, END = "<s>", "</s>"
BUCKETS, BUCKET_SIZE = 100, 1  # of count(h); the last bucket takes all higher counts

Counts = Counter[tuple[str, ...]]


def write_language_model(sentences: Iterable[Sequence[str]], path: Path, order: int) -> None:
    rows, weights = [], []
    for counts in count_ngrams(sentences, order):
        histories: Counts = Counter()
        for ngram, count in counts.items():
            histories[ngram[:-1]] += count
        rows += [f"{' '.join(ngram)} {histories[ngram[:-1]]} {n}" for ngram, n in counts.items()]
        weights += _weights(counts, histories)
    write_lines(path, rows)
    numbers = " ".join(f"{weight:.6f}" for weight in weights)
    write_text(path.with_suffix(".weights"), f"{order} {BUCKETS} {BUCKET_SIZE} {numbers}\n")


def count_ngrams(sentences: Iterable[Sequence[str]], order: int) -> list[Counts]:
    """The counts of each length, from 1 word to `order`."""
    counts: list[Counts] = [Counter() for _ in range(order)]
    for sentence in sentences:
        words = (START, *sentence, END)
        for end in range(1, len(words) + 1):
            ngram = words[max(0, end - order) : end]
            counts[len(ngram) - 1][ngram] += 1
    for length in range(order - 1, 0, -1):
        counts[length - 1].update(ngram[1:] for ngram in counts[length])
    counts[0][START,] = 1  # Thot must know the word, though it is never predicted
    return counts


def _weights(counts: Counts, histories: Counts) -> list[float]:
    seen = np.array([*counts.values()])
    once, twice = (seen == 1).sum() + 1, (seen == 2).sum() + 1  # never 0, even in a tiny corpus
    discount = once / (once + 2 * twice)
    buckets = [min(histories[ngram[:-1]] // BUCKET_SIZE, BUCKETS - 1) for ngram in counts]
    kinds, tokens = (np.bincount(buckets, each, BUCKETS) for each in (None, seen))
    # A history that was never seen falls in bucket 0, and leaves all to the shorter one.
    weights = (tokens - discount * kinds) / np.maximum(tokens, 1)
    return [*map(float, weights)]
