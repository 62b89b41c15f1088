"""Scoring files without a workspace, as `simmt score` does."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from simmt.common.errors import InputError
from simmt.common.textfiles import filled_length, parallel_lines, read_lines
from simmt.pipeline.corpus.translations import (
    check_kind,
    check_raw,
    like_reference,
    read_translations,
)
from simmt.pipeline.metrics.latency import corpus_latency
from simmt.pipeline.metrics.metric import Metric, blanks_last


class FileScores(NamedTuple):
    scores: dict[str, dict[str, float]]  # by each file's name as it was typed, and then by metric
    signatures: dict[str, str]


def score_files(
    names: Sequence[str],
    reference_paths: Sequence[Path],
    metrics: Sequence[Metric],
    lang: str,
    raw: bool = False,
    is_checked: bool = True,
) -> FileScores:
    """The first reference is the one that all else must be like."""
    first_path, *other_paths = reference_paths
    first, *others = map(read_lines, reference_paths)
    if not filled_length(first):
        raise InputError(f"{first_path} has no sentences. Give the reference translation.")
    files = {name: read_translations(Path(name)) for name in names}
    # A blank last line is a sentence if another file has it.
    counts = [*map(filled_length, (first, *others)), *(f.least_count for f in files.values())]
    first = first[: max(counts)]
    if is_checked:
        check_kind(first, first_path, raw)

    def prepared(lines: list[str], like: list[str], path: Path) -> list[str]:
        if not raw:
            return like_reference(lines, like, path, lang, is_checked=is_checked)
        if is_checked:
            check_raw(lines, like, path)
        return lines

    others = [
        prepared(parallel_lines(lines, path, len(first), first_path), first, path)
        for lines, path in zip(others, other_paths, strict=True)
    ]
    # Meteor parts words only at plain spaces.
    first = first if raw else [" ".join(line.split()) for line in first]
    references, scores = blanks_last([first, *others]), {}
    for name, file in files.items():
        lines = prepared(file.parallel_to(first_path, len(first)), references[0], file.path)
        scores[name] = {metric.name: metric.score(lines, *references) for metric in metrics}
        if file.delays is not None:
            lengths = [len(line.split()) for line in references[0]]
            scores[name] |= corpus_latency(file.delays, file.source_lengths, lengths)
    return FileScores(scores, {each.name: each.signature_with(*references) for each in metrics})
