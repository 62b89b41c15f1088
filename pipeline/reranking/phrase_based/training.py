"""From tokenised sentence pairs to a phrase-based model's folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from simmt.common.atomic import atomic_folder
from simmt.common.console import notice, progress
from simmt.common.errors import InputError
from simmt.common.textfiles import write_lines
from simmt.pipeline.reranking.phrase_based.language_model import write_language_model
from simmt.pipeline.reranking.phrase_based.library import (
    LONGEST_SENTENCE,
    escaped_words,
    require_thot,
)
from simmt.pipeline.reranking.phrase_based.settings import (
    LANGUAGE_MODEL,
    PHRASES,
    Search,
    Settings,
)

if TYPE_CHECKING:
    from thot.alignment import AlignmentModel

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
        Settings(longest_phrase, search or Search()).save(partial)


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
