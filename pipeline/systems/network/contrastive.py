"""CoMMuTE's test (Futeral et al. 2023): one source, two pictures, and a translation for each."""

from collections.abc import Sequence

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.selection import Selection, Sentences, selected_text
from simmt.pipeline.metrics.means import tallied
from simmt.pipeline.metrics.metric import Floats
from simmt.pipeline.plan import Split, paths

TIE = 1e-4  # in log-perplexity: rounding differs from batch to batch


def check_pairs(sources: Sequence[str], name: str) -> None:
    for first in range(0, len(sources), 2):
        if [line.split() for line in sources[first : first + 2]] != [sources[first].split()] * 2:
            raise InputError(
                f"{name}, line {first + 1} is not repeated on the next line. "
                "A split in probes.contrastive has each source twice, once for each picture."
            )


def partners(split: Split) -> list[int]:
    """For each sentence in use, the other of its pair; itself, if that one is not in use."""
    # CoMMuTE is taken as published: each of its lines has both translations to itself.
    is_commute = any(split.root.glob(str(paths.incorrect_text(paths.text("*", split.name)))))
    if (lang := split.source_lang) and not is_commute:
        check_pairs(read_lines(split.text(lang)), f"{split.stem}.{lang}")
    row_of = {line: row for row, line in enumerate(Selection.load(split).lines)}
    return [row_of.get(line ^ 1, row) for line, row in row_of.items()]


def incorrect_translations(split: Split, lang: str) -> Sentences:
    """For each sentence in use: CoMMuTE's own, or else its partner's translation."""
    if (file := paths.incorrect_text(split.text(lang))).exists():
        lines = read_lines(file)
        return [lines[line].split() for line in Selection.load(split).lines]
    references = selected_text(lang, split)
    return [references[row] for row in partners(split)]


def contrastive_statistics(
    own: Sequence[float], other: Sequence[float], partner_of: Sequence[int]
) -> dict[str, Floats]:
    """From each picture's log-perplexities of its own translation and of the incorrect one.

    A pair is tallied at its first sentence, so that it is resampled as one.
    """
    credit = [
        0.5 if abs(ours - theirs) <= TIE else float(ours < theirs)
        for ours, theirs in zip(own, other, strict=True)
    ]
    pairs = [(row, credit[row], credit[p]) for row, p in enumerate(partner_of) if row < p]
    return {
        "contrastive": tallied(len(own), ((row, 50 * (one + two)) for row, one, two in pairs)),
        # CoMMuTE's own script counts a tie as wrong.
        "contrastive_strict": tallied(
            len(own), ((row, 50 * each.count(1)) for row, *each in pairs)
        ),
        "contrastive_both": tallied(len(own), ((row, 100 * (a == b == 1)) for row, a, b in pairs)),
    }
