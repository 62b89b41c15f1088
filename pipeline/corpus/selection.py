"""Which sentences of a split the systems use, given the images that are there."""

import json
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from simmt.common.atomic import write_text
from simmt.common.textfiles import read_lines, read_text
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.data import Images, Split

Sentences = list[list[str]]


@dataclass(frozen=True)
class Selection:
    lines: list[int]  # counted from 0
    images: list[str | None]  # for each of those lines; None where the image is missing

    @property
    def has_images(self) -> bool:
        return any(self.images)

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(vars(self)) + "\n")

    @classmethod
    def load(cls, split: Split) -> "Selection":
        return cls(**json.loads(read_text(split.selection)))


def select(image_ids: list[str], present: Collection[str], params: Images, split: str) -> Selection:
    images = [image if image in present else None for image in image_ids]
    drop = params.drops_in(split) and any(images)
    lines = [line for line, image in enumerate(images) if image or not drop][: params.limit]
    return Selection(lines, [images[line] for line in lines])


def selected_text(lang: str, split: Split) -> Sentences:
    return _selected(split.text(lang), split)


def selected_sources(split: Split) -> Sentences:
    """A split without a source has no words to read."""
    if split.source_lang is None:
        return [[] for _ in Selection.load(split).lines]
    return selected_text(split.source_lang, split)


def selected_references(lang: str, split: Split) -> list[list[str]]:
    """The lines of each of the split's references."""
    return [[" ".join(words) for words in _selected(f, split)] for f in split.references(lang)]


def has_raw(lang: str, split: Split) -> bool:
    """Whether the stage `text` kept the lines as they were written."""
    return (split.root / paths.raw_text(lang, split.name)).exists()


def selected_raw(lang: str, split: Split) -> list[str] | None:
    if not has_raw(lang, split):
        return None
    lines = read_lines(split.root / paths.raw_text(lang, split.name))
    return [lines[line] for line in Selection.load(split).lines]


def _selected(file: Path, split: Split) -> Sentences:
    lines = read_lines(file)
    # One copy of each word keeps a large corpus small.
    return [list(map(sys.intern, lines[line].split())) for line in Selection.load(split).lines]
