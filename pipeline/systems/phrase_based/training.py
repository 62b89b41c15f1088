"""From tokenised sentence pairs to a tuned phrase-based model's folder.

Thot computes P(w | h) = weight x count(h w) / count(h) + (1 - weight) x P(w | shorter h), but
cannot write those counts and weights. It looks up the weight by the length of h and by count(h).
Two ideas of Kneser and Ney fit that form. A shorter n-gram counts the different words before it,
and the weights leave to the shorter history what absolute discounting would leave to it on average.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simmt.common.atomic import atomic_folder, write_text
from simmt.common.console import notice, progress
from simmt.common.errors import InputError
from simmt.common.textfiles import write_lines
from simmt.pipeline.metrics.metric import Metric, check_parallel
from simmt.pipeline.systems.mert import Tuned, mert
from simmt.pipeline.systems.nbest import NBestLists
from simmt.pipeline.systems.phrase_based.thot import (
    LANGUAGE_MODEL,
    LONGEST_SENTENCE,
    PHRASES,
    PhraseModel,
    Search,
    StoredSettings,
    escaped_words,
    require_thot,
)

if TYPE_CHECKING:
    from thot.alignment import AlignmentModel

START, END = "<s>", "</s>"
BUCKETS, BUCKET_SIZE = 100, 1  # of count(h); the last bucket takes all higher counts
Counts = Counter[tuple[str, ...]]
RESTARTS = 3
Sentences = Sequence[Sequence[str]]
STORED_OPTIONS = 20  # the commonest translations of each source phrase
EMPTY_WORD_PROBABILITY = 0.2  # as in GIZA++


def train(
    sources: Sequence[str],
    targets: Sequence[str],
    folder: Path,
    *,
    order: int = 3,
    longest_phrase: int = 7,
    iterations: int = 5,
    search: Search | None = None,
) -> None:
    """Write a model that is not yet tuned. The lines are tokens with spaces between them.

    `order` is the language model's. Each of the word aligners is trained for `iterations`.
    """
    require_thot()
    if min(order, longest_phrase, iterations) < 1:
        raise InputError("Set order, longest_phrase and iterations to 1 or more.")
    source_words, target_words = _usable_pairs(sources, targets)
    with atomic_folder(folder) as partial:
        write_language_model(target_words, partial / LANGUAGE_MODEL, order)
        # Thot finds the two word models by these endings, and smooths its phrases with them.
        forward = _aligner(source_words, target_words, iterations, partial / f"{PHRASES}_invswm")
        backward = _aligner(target_words, source_words, iterations, partial / f"{PHRASES}_swm")
        alignments = partial / "alignments"
        write_lines(alignments, _giza_lines(source_words, target_words, forward, backward))
        _extract_phrases(alignments, partial / f"{PHRASES}.ttable", longest_phrase)
        alignments.unlink()
        StoredSettings(longest_phrase, search or Search()).save(partial)


def _usable_pairs(sources: Sequence[str], targets: Sequence[str]) -> tuple[Sentences, Sentences]:
    if len(sources) != len(targets):
        raise InputError(
            f"There are {len(sources):,} source sentences but {len(targets):,} target sentences. "
            "They must match line by line."
        )
    pairs = zip(map(escaped_words, sources), map(escaped_words, targets), strict=True)
    usable = [pair for pair in pairs if all(0 < len(side) <= LONGEST_SENTENCE for side in pair)]
    rule = f"1 to {LONGEST_SENTENCE} words on each side"
    if not usable:
        raise InputError(f"No sentence pair has {rule}. Give the phrase-based system some that do.")
    if skipped := len(sources) - len(usable):
        notice(f"The phrase-based system skips pairs that do not have {rule} ({skipped:,} pairs).")
    return [source for source, _ in usable], [target for _, target in usable]


def _aligner(given: Sentences, made: Sentences, iterations: int, prefix: Path) -> "AlignmentModel":
    """An HMM that starts from IBM model 1, saved under `prefix`."""
    from thot.alignment import HmmAlignmentModel, Ibm1AlignmentModel

    def fit(model: "AlignmentModel", label: str) -> None:
        model.start_training()
        for _ in progress(range(iterations), label, unit="pass"):
            model.train()
        model.end_training()

    ibm1 = Ibm1AlignmentModel()
    for pair in zip(given, made, strict=True):
        ibm1.add_sentence_pair(*pair)
    fit(ibm1, "aligning by IBM model 1")
    hmm = HmmAlignmentModel(ibm1)
    hmm.hmm_p0 = EMPTY_WORD_PROBABILITY
    fit(hmm, "aligning by an HMM")
    _check_written(hmm.print(str(prefix)), prefix)
    return hmm


def _giza_lines(
    sources: Sentences, targets: Sentences, forward: "AlignmentModel", backward: "AlignmentModel"
) -> Iterator[str]:
    """The two directions, joined as Moses joins them. Thot wants the target's words listed."""
    from thot.alignment import SymmetrizationHeuristic, SymmetrizedAligner

    aligner = SymmetrizedAligner(backward, forward)
    aligner.heuristic = SymmetrizationHeuristic.GROW_DIAG_FINAL_AND
    for source, target in zip(sources, targets, strict=True):
        links = aligner.get_best_alignment(target, source)[1].to_numpy()  # [target, source]
        rows = zip(("NULL", *target), (~links.any(axis=0), *links), strict=True)
        yield "# 1"
        yield " ".join(source)
        yield " ".join(
            " ".join([word, "({", *map(str, np.flatnonzero(row) + 1), "})"]) for word, row in rows
        )


def _extract_phrases(alignments: Path, table: Path, longest_phrase: int) -> None:
    from thot.translation import PhraseExtractParameters, PhraseModel

    notice("Extracting phrases.")
    parameters = PhraseExtractParameters()
    parameters.max_target_phrase_length = longest_phrase
    parameters.constrain_source_length = True
    model = PhraseModel()
    is_built = model.build(str(alignments), parameters, False)
    _check_written(is_built and model.print_phrase_table(str(table), STORED_OPTIONS), table)


def _check_written(succeeded: bool, path: Path) -> None:
    if not succeeded:
        raise InputError(f"Thot could not write {path}. Check that the disk has room.")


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


def tune(
    folder: Path,
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    metric: Metric,
    *,
    rounds: int = 5,
    size: int = 100,
    seed: int = 0,
) -> Tuned:
    """Decode `sources` up to `rounds` times, and store in `folder` the weights that did best.

    The score is that of real decoding, which may fall short of what MERT expects from its lists.
    """
    if rounds < 1:
        raise InputError(f"Cannot tune in {rounds} rounds. Ask for 1 or more.")
    for reference in references:
        check_parallel(sources, reference)
    system = PhraseModel(folder)
    pool: NBestLists | None = None
    tried: list[Tuned] = []
    for number in range(1, rounds + 1):
        lists, weights = system.nbest(sources, size), system.settings.weights
        tried.append(Tuned(weights, metric.score(lists.texts(), *references)))
        notice(f"tuning round {number}: {metric.name} {tried[-1].score:.2f}")
        earlier, pool = pool, pool.merged(lists) if pool else lists
        if number == rounds or pool == earlier:
            break
        found = mert(pool, metric, references, weights, restarts=RESTARTS, seed=seed + number)
        system.settings = replace(system.settings, weights=found.weights)
    best = (max if metric.higher_is_better else min)(tried, key=lambda each: each.score)
    replace(system.settings, weights=best.weights).save(folder)
    return best
