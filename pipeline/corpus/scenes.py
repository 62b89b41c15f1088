"""The demo's corpus: drawn scenes, captioned in four languages, in the real corpora's formats.

A scene has two or three coloured shapes. The first is much the largest, and is the subject.
"""

import math
import random
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from PIL import Image, ImageDraw

from simmt.common.console import progress
from simmt.common.textfiles import write_lines
from simmt.pipeline.plan.data import Scenes

MULTI30K, ENTITIES, IMAGES = "multi30k", "entities.zip", "images"
PAIRS = "pairs"

SIDE = 128
SUBJECT_SIZES, OTHER_SIZES = (54, 64), (28, 34)
GAP = 3
OVERSAMPLING = 3

SHAPES = ("circle", "star", "heart", "flower", "cross")
COLOURS = {
    "red": (214, 48, 49),
    "green": (39, 160, 82),
    "blue": (45, 100, 220),
    "yellow": (240, 190, 20),
}
MASCULINE, FEMININE, NEUTER = range(3)


@dataclass(frozen=True)
class Thing:
    shape: str
    colour: str
    left: int
    top: int
    size: int
    is_vague: bool = False  # only the translations give its colour

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.size / 2, self.top + self.size / 2

    def offset_to(self, other: "Thing") -> tuple[float, float]:
        return other.centre[0] - self.centre[0], other.centre[1] - self.centre[1]

    def touches(self, other: "Thing") -> bool:
        return max(map(abs, self.offset_to(other))) < (self.size + other.size) / 2 + GAP

    def relation_to(self, other: "Thing") -> str:
        across, down = self.offset_to(other)
        if abs(across) > abs(down):
            return "next to"
        return "above" if down > 0 else "below"


def compose(rng: random.Random) -> list[Thing]:
    shapes = rng.sample(SHAPES, rng.choice((2, 3)))
    while True:
        things: list[Thing] = []
        for shape in shapes:
            size = rng.randint(*(OTHER_SIZES if things else SUBJECT_SIZES))
            left, top = (rng.randint(1, SIDE - size - 1) for _ in range(2))
            things.append(Thing(shape, rng.choice(list(COLOURS)), left, top, size))
        if not any(a.touches(b) for index, a in enumerate(things) for b in things[:index]):
            return things


def vaguely(things: list[Thing], colour: str) -> list[Thing]:
    """With a subject of that colour, which the English caption leaves out."""
    return [replace(things[0], colour=colour, is_vague=True), *things[1:]]


def draw(things: list[Thing], rng: random.Random) -> Image.Image:
    background = tuple(rng.randint(225, 250) for _ in range(3))
    image = Image.new("RGB", (SIDE * OVERSAMPLING,) * 2, background)
    for thing in things:
        corners = [
            (
                (thing.left + x * thing.size) * OVERSAMPLING,
                (thing.top + y * thing.size) * OVERSAMPLING,
            )
            for x, y in OUTLINES[thing.shape]
        ]
        ImageDraw.Draw(image).polygon(corners, fill=COLOURS[thing.colour])
    return image.reduce(OVERSAMPLING)


def _outline(shape: str) -> list[tuple[float, float]]:
    """A polygon that fills the unit square."""

    def polar(radii: list[float]) -> list[tuple[float, float]]:
        step = math.tau / len(radii)
        return [(r * math.sin(i * step), -r * math.cos(i * step)) for i, r in enumerate(radii)]

    turn = [math.tau * step / 120 for step in range(120)]
    arm = [(-1.0, -3.0), (1.0, -3.0), (1.0, -1.0)]
    points = {
        "circle": polar([1.0] * len(turn)),
        "star": polar([1.0, 0.4] * 5),
        "flower": polar([0.3 + 0.7 * abs(math.cos(4 * angle)) ** 0.5 for angle in turn]),
        "heart": [
            (math.sin(a) ** 3, 5 * math.cos(2 * a) + 2 * math.cos(3 * a) - 13 * math.cos(a))
            for a in turn
        ],
        "cross": [*arm, *((-y, x) for x, y in arm), *((-x, -y) for x, y in arm)]
        + [(y, -x) for x, y in arm],
    }[shape]
    xs, ys = zip(*points, strict=True)
    return [
        ((x - min(xs)) / (max(xs) - min(xs)), (y - min(ys)) / (max(ys) - min(ys)))
        for x, y in points
    ]


OUTLINES = {shape: _outline(shape) for shape in SHAPES}


@dataclass(frozen=True)
class Grammar:
    """At wait-1 each translation runs ahead of the English.

    The article and adjective agree with a noun that is still unread, French puts that noun before
    its colour, and Czech has no article to wait on.
    """

    verb: str
    conjunction: str
    subject: Callable[[Thing], str]
    place: Callable[[str, Thing], str]  # from an English relation and the thing that it is to

    def caption(self, things: list[Thing]) -> str:
        first, *others = things
        places = [self.place(first.relation_to(other), other) for other in others]
        sentence = f"{self.subject(first)} {self.verb} {f' {self.conjunction} '.join(places)}."
        return sentence[0].upper() + sentence[1:]


def english_phrase(thing: Thing) -> str:
    return f"a {thing.shape}" if thing.is_vague else f"a {thing.colour} {thing.shape}"


GERMAN_NOUNS = {  # gender, nominative, dative
    "circle": (MASCULINE, "Kreis", "Kreis"),
    "star": (MASCULINE, "Stern", "Stern"),
    "heart": (NEUTER, "Herz", "Herzen"),
    "flower": (FEMININE, "Blume", "Blume"),
    "cross": (NEUTER, "Kreuz", "Kreuz"),
}
GERMAN_COLOURS = {"red": "rot", "green": "grün", "blue": "blau", "yellow": "gelb"}
GERMAN_RELATIONS = {"above": "über", "below": "unter", "next to": "neben"}


def _german_subject(thing: Thing) -> str:
    gender, noun, _ = GERMAN_NOUNS[thing.shape]
    article, ending = (("ein", "er"), ("eine", "e"), ("ein", "es"))[gender]
    return f"{article} {GERMAN_COLOURS[thing.colour]}{ending} {noun}"


def _german_place(relation: str, thing: Thing) -> str:
    gender, _, noun = GERMAN_NOUNS[thing.shape]
    article = "einer" if gender == FEMININE else "einem"
    return f"{GERMAN_RELATIONS[relation]} {article} {GERMAN_COLOURS[thing.colour]}en {noun}"


FRENCH_NOUNS = {
    "circle": (MASCULINE, "cercle"),
    "star": (FEMININE, "étoile"),
    "heart": (MASCULINE, "cœur"),
    "flower": (FEMININE, "fleur"),
    "cross": (FEMININE, "croix"),
}
FRENCH_COLOURS = {
    "red": ("rouge", "rouge"),
    "green": ("vert", "verte"),
    "blue": ("bleu", "bleue"),
    "yellow": ("jaune", "jaune"),
}
FRENCH_RELATIONS = {"above": "au-dessus d'", "below": "sous ", "next to": "à côté d'"}


def _french_phrase(thing: Thing) -> str:
    gender, noun = FRENCH_NOUNS[thing.shape]
    return f"{('un', 'une')[gender]} {noun} {FRENCH_COLOURS[thing.colour][gender]}"


NOMINATIVE, GENITIVE, INSTRUMENTAL = range(3)
CZECH_NOUNS = {
    "circle": (MASCULINE, ("kruh", "kruhu", "kruhem")),
    "star": (FEMININE, ("hvězda", "hvězdy", "hvězdou")),
    "heart": (NEUTER, ("srdce", "srdce", "srdcem")),
    "flower": (FEMININE, ("květina", "květiny", "květinou")),
    "cross": (MASCULINE, ("kříž", "kříže", "křížem")),
}
CZECH_COLOURS = {"red": "červen", "green": "zelen", "blue": "modr", "yellow": "žlut"}
CZECH_ENDINGS = (("ý", "ého", "ým"), ("á", "é", "ou"), ("é", "ého", "ým"))  # [gender][case]
CZECH_RELATIONS = {
    "above": ("nad", INSTRUMENTAL),
    "below": ("pod", INSTRUMENTAL),
    "next to": ("vedle", GENITIVE),
}


def _czech_phrase(thing: Thing, case: int = NOMINATIVE) -> str:
    gender, forms = CZECH_NOUNS[thing.shape]
    return f"{CZECH_COLOURS[thing.colour]}{CZECH_ENDINGS[gender][case]} {forms[case]}"


def _czech_place(relation: str, thing: Thing) -> str:
    preposition, case = CZECH_RELATIONS[relation]
    return f"{preposition} {_czech_phrase(thing, case)}"


LANGUAGES = {
    "en": Grammar(
        "lies", "and", english_phrase, lambda relation, thing: f"{relation} {english_phrase(thing)}"
    ),
    "de": Grammar("liegt", "und", _german_subject, _german_place),
    "fr": Grammar(
        "se trouve",
        "et",
        _french_phrase,
        lambda relation, thing: FRENCH_RELATIONS[relation] + _french_phrase(thing),
    ),
    "cs": Grammar("leží", "a", _czech_phrase, _czech_place),
}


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
