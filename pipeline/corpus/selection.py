"""Which sentences of a split the systems use, given the images that are there."""

import json
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from simmt.common.atomic import write_text
from simmt.pipeline.common import paths
from simmt.pipeline.common.textfiles import read_lines, read_text
from simmt.pipeline.corpus.params import Images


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
    def load(cls, split: str) -> "Selection":
        return cls(**json.loads(read_text(paths.sentences(split))))


def select(image_ids: list[str], present: Collection[str], params: Images, split: str) -> Selection:
    images = [image if image in present else None for image in image_ids]
    drop = params.drops_in(split) and any(images)
    lines = [line for line, image in enumerate(images) if image or not drop][: params.limit]
    return Selection(lines, [images[line] for line in lines])


def selected_text(lang: str, split: str) -> list[list[str]]:
    lines = read_lines(paths.text(lang, split))
    # One copy of each word keeps a large corpus small.
    return [list(map(sys.intern, lines[line].split())) for line in Selection.load(split).lines]
