"""Making one added text for one language."""

from simmt.common.console import notice, progress
from simmt.common.moses import tokenize
from simmt.model.stream import MAX_WORDS
from simmt.pipeline.augmentation.held_out import HeldOut
from simmt.pipeline.augmentation.likeness import most_alike
from simmt.pipeline.augmentation.origins import RawText, read_origin
from simmt.pipeline.augmentation.teachers import Teaching
from simmt.pipeline.corpus.added import Added
from simmt.pipeline.corpus.aligner import align
from simmt.pipeline.corpus.alignment import Alignment
from simmt.pipeline.corpus.dataset import open_corpus, raw_text
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.moses import tokenize_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import TRAIN, Plan
from simmt.pipeline.plan.added_text import AddedText
from simmt.pipeline.runtime.machine import Machine


def langs_read(plan: Plan, entry: AddedText, lang: str) -> list[str]:
    """The languages in which its sentences must be there already."""
    if entry.teacher:
        return [plan.task_of(plan.teacher(entry.teacher[0], lang)).langs[0]]
    return [plan.params.corpus.source, lang] if entry.files else [plan.params.corpus.source]


def make_added(plan: Plan, name: str, lang: str, machine: Machine) -> Added | None:
    """None in a job of a cluster, which only fills the work cache."""
    entry, label = plan.params.added_text[name], f"added_text.{name} for {lang}"
    teaching = Teaching(plan, entry, lang, machine) if entry.teacher else None
    if teaching and teaching.is_left_out:
        return Added({})
    if (text := read_origin(plan, entry, langs := langs_read(plan, entry, lang))) is None:
        notice(f"{label} is empty, as the corpus does not have it in {' and '.join(langs)}.")
        return Added({})
    held_out, found = HeldOut(plan, lang), len(text.images)
    text = _usable(text, held_out)
    if entry.select:
        train = {each: raw_text(open_corpus(plan), plan.splits[TRAIN], each) for each in langs}
        text = text.only(most_alike(text.sides, train, entry.select))
    sides = {side: _tokenised(plan, entry, text, side) for side in langs}
    if teaching:
        sides[teaching.writes] = teaching.translate(text.sides[langs[0]], sides[langs[0]], label)
    if machine.cache.shard:
        return None

    # A teacher may hit on a sentence of a test set, or may have been trained on one.
    rows = [
        row
        for row in range(len(text.images))
        if all(lines[row] and not held_out.has(lines[row], side) for side, lines in sides.items())
    ]
    notice(f"{label}: {len(rows):,} of its {found:,} sentences are kept.")
    present = set(Selection.load(plan.splits[TRAIN]).images)
    images = [text.images[row] if text.images[row] in present else None for row in rows]
    words = {side: [lines[row].split() for row in rows] for side, lines in sides.items()}
    source = plan.params.corpus.source
    has_boxes = plan.params.align and entry.text in ("train", "captions") and langs == [source]
    return Added(
        words,
        images,
        _alignments(plan, images, words[source]) if has_boxes else {},
        entry.text != "train" or bool(teaching and teaching.is_unconstrained),
    )


def _usable(text: RawText, held_out: HeldOut) -> RawText:
    def is_usable(line: str, lang: str) -> bool:
        # A piece has at least one character, so no vocabulary makes such a line too long.
        return 0 < len("".join(line.split())) <= MAX_WORDS // 2 and not held_out.has(line, lang)

    return text.only(
        [
            row
            for row, image in enumerate(text.images)
            if image not in held_out.images
            if all(is_usable(lines[row], lang) for lang, lines in text.sides.items())
        ]
    )


def _tokenised(plan: Plan, entry: AddedText, text: RawText, lang: str) -> list[str]:
    if entry.text == "captions":  # which are raw even beside a tokenised corpus
        return [" ".join(tokenize(line, lang)) for line in text.sides[lang]]
    return tokenize_lines(text.sides[lang], lang, text.name, tokenised=plan.params.corpus.tokenised)


def _alignments(
    plan: Plan, images: list[str | None], sentences: list[list[str]]
) -> dict[int, Alignment]:
    entities = Entities(plan.root / plan.params.inputs.entities)
    pictured = [(row, image) for row, image in enumerate(images) if image]
    made = (
        (n, align(i, sentences[n], entities)) for n, i in progress(pictured, "aligning", "line")
    )
    return {row: alignment for row, alignment in made if alignment.boxes}
