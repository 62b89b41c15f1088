"""The sentences that a model trains on: its task's split, and any extra or added text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from simmt.common.console import notice
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.added import Added
from simmt.pipeline.corpus.alignment import Alignment
from simmt.pipeline.corpus.masks import masked_sources
from simmt.pipeline.corpus.selection import Selection, Sentences, selected_references, selected_text
from simmt.pipeline.corpus.sentence_regions import NO_BOXES
from simmt.pipeline.plan import TRAIN, Plan, PlannedModel, paths


@dataclass
class Part:
    name: str  # for messages
    sources: Sentences
    targets: Sentences
    images: list[str | None]
    alignments: dict[int, Alignment] = field(default_factory=dict)  # by row
    is_unconstrained: bool = False

    def boxes(self, row: int) -> Alignment:
        return self.alignments.get(row, NO_BOXES)


def own_parts(plan: Plan, planned: PlannedModel, mask: str | None = None) -> list[Part]:
    """One for each reference of the task's training split."""
    task = plan.task_of(planned)
    sources, images = masked_sources(task.train, mask), Selection.load(task.train).images
    return [
        Part(task.train.name, sources, [line.split() for line in lines], images)
        for lines in selected_references(task.langs[1], task.train)
    ]


def further_parts(
    plan: Plan, planned: PlannedModel, names: Sequence[str], with_boxes: bool = False
) -> list[Part]:
    """A text that lacks one of the model's languages is left out."""
    found = (_further(plan, planned, name, with_boxes) for name in names)
    return [part for part in found if part]


def _further(plan: Plan, planned: PlannedModel, name: str, with_boxes: bool) -> Part | None:
    task = plan.task_of(planned)
    reads, writes = task.train.source_lang, task.langs[1]
    if name in plan.params.added_text:
        where = f"added_text.{name}"
        text = Added.load(plan.root / paths.added_text(planned.lang, name), with_boxes)
    else:
        where, extra = f"corpus.extra.{name}", plan.extra_text_named(name)
        files = {lang: extra.text(lang) for lang in task.langs if extra.text(lang).exists()}
        sides = {lang: [line.split() for line in read_lines(f)] for lang, f in files.items()}
        text = Added(sides, [None] * len(sides[extra.source_lang or ""]), is_unconstrained=True)
    if lacking := [lang for lang in (reads, writes) if lang and lang not in text.sides]:
        if text.sides and not planned.system.describes:
            notice(f"{where} has no {lacking[0]}, so it adds nothing.")
        return None
    sources = text.sides[reads] if reads else [[] for _ in text.images]
    targets = text.sides[writes]
    # A picture's own descriptions are what the task of describing gives.
    entry = plan.params.added_text.get(name)
    is_given = not reads and entry and not entry.is_parallel
    is_unconstrained = text.is_unconstrained and not is_given
    return Part(where, sources, targets, text.images, text.alignments, is_unconstrained)


def source_descriptions(
    plan: Plan, planned: PlannedModel, names: Sequence[str]
) -> dict[str | None, Sentences]:
    """Of each training image: its sentence in the split train, and those in any added text."""
    source, train = plan.params.corpus.source, plan.splits[TRAIN]
    texts = [Added({source: selected_text(source, train)}, Selection.load(train).images)]
    added = (name for name in names if name in plan.params.added_text)
    texts += [Added.load(plan.root / paths.added_text(planned.lang, name)) for name in added]
    found = defaultdict(list)
    for text in (each for each in texts if source in each.sides):
        for image, words in zip(text.images, text.sides[source], strict=True):
            found[image].append(words)
    return found
