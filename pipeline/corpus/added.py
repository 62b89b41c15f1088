"""The files of one added text in one language."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from simmt.common.atomic import write_json
from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines, read_text, write_lines
from simmt.pipeline.corpus.alignment import Alignment, read_alignments, write_alignments
from simmt.pipeline.corpus.selection import Sentences

VERSION = 1
ABOUT, IMAGES, ALIGNMENTS = "about.json", "images.txt", "alignments.jsonl"


@dataclass(frozen=True)
class Added:
    sides: dict[str, Sentences]  # by language; empty if this language has no such text
    images: list[str | None] = field(default_factory=list)  # for each sentence
    alignments: dict[int, Alignment] = field(default_factory=dict)  # of those with boxes
    is_unconstrained: bool = False  # whether more than the split train went into it

    def save(self, folder: Path) -> None:
        for lang, sentences in self.sides.items():
            write_lines(folder / f"text.{lang}", map(" ".join, sentences))
        write_lines(folder / IMAGES, (image or "" for image in self.images))
        write_alignments(folder / ALIGNMENTS, self.alignments.values())
        about = {
            "version": VERSION,
            "langs": list(self.sides),
            "unconstrained": self.is_unconstrained,
            "aligned_lines": list(self.alignments),
        }
        write_json(folder / ABOUT, about)

    @classmethod
    def load(cls, folder: Path, with_boxes: bool = False) -> "Added":
        if not (folder / ABOUT).exists():
            raise InputError(
                f"There is no {folder}. Run `simmt link --pipeline`, which gives an older dvc.yaml "
                "the stages for added text, and then `dvc repro`."
            )
        about = json.loads(read_text(folder / ABOUT))
        if about["version"] > VERSION:
            raise InputError(f"{folder} was written by a newer simmt. Upgrade simmt to read it.")
        sides = {
            lang: [[*map(sys.intern, line.split())] for line in read_lines(folder / f"text.{lang}")]
            for lang in about["langs"]
        }
        images = [line or None for line in read_lines(folder / IMAGES)]
        alignments = read_alignments(folder / ALIGNMENTS) if with_boxes else []
        by_row = dict(zip(about["aligned_lines"], alignments, strict=with_boxes))
        return cls(sides, images, by_row, about["unconstrained"])
