"""Writing scenes in the formats of Multi30k and Flickr30k Entities."""

import random
import re
import zipfile
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

from simmt.common.console import progress
from simmt.common.textfiles import write_lines
from simmt.pipeline.demo.captions import LANGUAGES, english_phrase
from simmt.pipeline.demo.scenes import COLOURS, SIDE, Thing, compose, draw, vaguely
from simmt.pipeline.plan.data import Scenes

MULTI30K, ENTITIES, IMAGES = "multi30k", "entities.zip", "images"
PAIRS = "pairs"


def write_dataset(folder: Path, params: Scenes) -> None:
    task = folder / MULTI30K / "data" / "task1"
    (folder / IMAGES).mkdir()
    with zipfile.ZipFile(folder / ENTITIES, "w") as entities:
        counts = {"train": params.train, "val": params.val, "test": params.test}
        for split, count in (counts | ({PAIRS: 2 * params.pairs} if params.pairs else {})).items():
            rng = random.Random(f"{params.seed}/{split}")
            scenes = {}
            coming = _pairs(rng) if split == PAIRS else _scenes(rng, params.vague)
            for number in progress(range(count), f"drawing {split}", unit="scene"):
                name = f"{split}{number:05}"
                things = scenes[name] = next(coming)
                draw(things, rng).save(folder / IMAGES / f"{name}.jpg", quality=92)
                # A bare ZipInfo has a fixed date, so the same scenes give the same bytes.
                entities.writestr(zipfile.ZipInfo(f"Sentences/{name}.txt"), _sentences(things, rng))
                entities.writestr(zipfile.ZipInfo(f"Annotations/{name}.xml"), _xml(name, things))
            write_lines(task / "image_splits" / f"{split}.txt", (f"{name}.jpg" for name in scenes))
            for lang, language in LANGUAGES.items():
                write_lines(
                    task / "raw" / f"{split}.{lang}", map(language.caption, scenes.values())
                )
            if params.descriptions:
                _write_descriptions(task.with_name("task2"), split, scenes, params)


def _write_descriptions(
    task: Path, split: str, scenes: Mapping[str, list[Thing]], params: Scenes
) -> None:
    """Each names the things in an order of its own, and may leave one out."""
    write_lines(task / "image_splits" / f"{split}_images.txt", (f"{name}.jpg" for name in scenes))
    for (lang, language), number in product(LANGUAGES.items(), range(params.descriptions)):
        rng = random.Random(f"{params.seed}/{split}/{lang}/{number}")
        chosen = (rng.sample(things, rng.randint(2, len(things))) for things in scenes.values())
        write_lines(task / "raw" / f"{split}.{number + 1}.{lang}", map(language.caption, chosen))


def _scenes(rng: random.Random, vague: float) -> Iterator[list[Thing]]:
    while True:
        things = compose(rng)
        yield vaguely(things, things[0].colour) if vague and rng.random() < vague else things


def _pairs(rng: random.Random) -> Iterator[list[Thing]]:
    while True:
        things = compose(rng)
        yield from (vaguely(things, colour) for colour in rng.sample(list(COLOURS), 2))


def _sentences(things: list[Thing], rng: random.Random) -> str:
    """A caption with each thing as its subject. As in the real data, Multi30k has only one."""
    lines = []
    for first in rng.sample(range(len(things)), len(things)):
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
