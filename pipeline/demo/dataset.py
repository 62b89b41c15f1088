"""Writing scenes in the formats of Multi30k and Flickr30k Entities."""

import random
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from simmt.pipeline.common.console import progress
from simmt.pipeline.common.textfiles import write_lines
from simmt.pipeline.demo.captions import LANGUAGES, english_phrase
from simmt.pipeline.demo.params import Scenes
from simmt.pipeline.demo.scenes import COLOURS, SIDE, Thing, compose, draw, vaguely

MULTI30K, ENTITIES, IMAGES = "multi30k", "entities.zip", "images"
PAIRS = "pairs"


def write_dataset(folder: Path, params: Scenes) -> None:
    task = folder / MULTI30K / "data" / "task1"
    (folder / IMAGES).mkdir()
    with zipfile.ZipFile(folder / ENTITIES, "w") as entities:
        counts = {"train": params.train, "val": params.val, "test": params.test}
        for split, count in (counts | ({PAIRS: 2 * params.pairs} if params.pairs else {})).items():
            chance = random.Random(f"{params.seed}/{split}")
            scenes = {}
            coming = _pairs(chance) if split == PAIRS else _scenes(chance, params.vague)
            for number in progress(range(count), f"drawing {split}", unit="scene"):
                name = f"{split}{number:05}"
                things = scenes[name] = next(coming)
                draw(things, chance).save(folder / IMAGES / f"{name}.jpg", quality=92)
                # A bare ZipInfo has a fixed date, so the same scenes give the same bytes.
                entities.writestr(
                    zipfile.ZipInfo(f"Sentences/{name}.txt"), _sentences(things, chance)
                )
                entities.writestr(zipfile.ZipInfo(f"Annotations/{name}.xml"), _xml(name, things))
            write_lines(task / "image_splits" / f"{split}.txt", (f"{name}.jpg" for name in scenes))
            for lang, language in LANGUAGES.items():
                write_lines(
                    task / "raw" / f"{split}.{lang}", map(language.caption, scenes.values())
                )


def _scenes(chance: random.Random, vague: float) -> Iterator[list[Thing]]:
    while True:
        things = compose(chance)
        yield vaguely(things, things[0].colour) if vague and chance.random() < vague else things


def _pairs(chance: random.Random) -> Iterator[list[Thing]]:
    while True:
        things = compose(chance)
        yield from (vaguely(things, colour) for colour in chance.sample(list(COLOURS), 2))


def _sentences(things: list[Thing], chance: random.Random) -> str:
    """A caption with each thing as its subject. As in the real data, Multi30k has only one."""
    lines = []
    for first in chance.sample(range(len(things)), len(things)):
        line = LANGUAGES["en"].caption(things[first:] + things[:first]).replace(".", " .")
        for chain, thing in enumerate(things, start=1):
            line = re.sub(english_phrase(thing), rf"[/EN#{chain}/other \g<0>]", line, flags=re.I)
        lines.append(f"{line}\n")
    return "".join(lines)


def _xml(name: str, things: list[Thing]) -> str:
    objects = "".join(
        f"<object><name>{chain}</name><bndbox>"
        f"<xmin>{thing.left + 1}</xmin><ymin>{thing.top + 1}</ymin>"
        f"<xmax>{thing.left + thing.size}</xmax><ymax>{thing.top + thing.size}</ymax>"
        "</bndbox></object>\n"
        for chain, thing in enumerate(things, start=1)
    )
    size = f"<size><width>{SIDE}</width><height>{SIDE}</height><depth>3</depth></size>"
    return f"<annotation>\n<filename>{name}.jpg</filename>\n{size}\n{objects}</annotation>\n"
