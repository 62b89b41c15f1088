"""Scoring files without a workspace, as `simmt score` does."""

from collections.abc import Sequence
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.textfiles import filled_length, parallel_lines, read_lines
from simmt.pipeline.corpus.translations import (
    like_raw_reference,
    like_reference,
    looks_raw,
    notice_tokens,
    read_translations,
    refuse_columns,
)
from simmt.pipeline.metrics.latency import corpus_latency
from simmt.pipeline.metrics.metric import Metric


def score_files(
    names: Sequence[str],
    reference_paths: Sequence[Path],
    metrics: Sequence[Metric],
    lang: str,
    raw: bool = False,
) -> dict[str, dict[str, float]]:
    """By each name as it was typed. The first reference is the one that all else must be like."""
    first_path, *other_paths = reference_paths
    first = read_lines(first_path)
    if not filled_length(first):
        raise InputError(f"{first_path} has no sentences. Give the reference translation.")
    files = {name: read_translations(Path(name)) for name in names}
    # A blank last line is a sentence if a translation has it.
    first = first[: max(filled_length(first), *(file.least_count for file in files.values()))]
    refuse_columns(first, first_path)
    if raw:
        notice_tokens(first, first_path)
    elif looks_raw(first):
        notice(
            f"{first_path} looks like raw text. Add --raw for sacreBLEU's cased scores. "
            "The paper's scores are on `simmt tokenize` output."
        )
    checked = like_raw_reference if raw else like_reference
    others = [
        checked(parallel_lines(read_lines(p), p, len(first), first_path), first, p, lang)
        for p in other_paths
    ]
    scores = {}
    for name, file in files.items():
        lines = checked(file.parallel_to(first_path, len(first)), first, file.path, lang)
        scores[name] = {metric.name: metric.score(lines, first, *others) for metric in metrics}
        if file.delays is not None:
            lengths = [len(line.split()) for line in first]
            scores[name] |= corpus_latency(file.delays, file.source_lengths, lengths)
    return scores
