"""Flickr30k Entities (Plummer et al. 2015), from its zip or the unpacked folder."""

import codecs
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from defusedxml import DefusedXmlException, ElementTree

from simmt.common.errors import InputError
from simmt.common.textfiles import decode, decode_lines
from simmt.pipeline.corpus.annotation_files import MAX_FILE_BYTES, AnnotationFiles

SOURCE = "https://github.com/BryanPlummer/flickr30k_entities"
# Flickr30kEnt-JP puts a number before each phrase, as in `2:[/EN#`.
PHRASE = re.compile(r"(?:[0-9]{1,2}:)?\[/EN#(\d{1,18})((?:/[^\s/\[\]]+)*)\s([^\[\]]*)\]")
BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
MAX_COORDINATE = 1_000_000

Box = tuple[float, float, float, float]


class Piece(NamedTuple):
    """A stretch of a caption: a phrase, or the plain text between two, which has no chain."""

    text: str
    chain: int | None = None
    types: tuple[str, ...] = ()


@dataclass(frozen=True)
class Annotation:
    size: tuple[int, int]  # width, height
    boxes: dict[int, list[Box]]  # by chain; continuous XYXY


def parse_caption(line: str, place: str) -> list[Piece]:
    pieces, position = [], 0
    for phrase in PHRASE.finditer(line):
        pieces.append(Piece(line[position : phrase.start()]))
        pieces.append(Piece(phrase[3], int(phrase[1]), tuple(phrase[2].split("/")[1:])))
        position = phrase.end()
    pieces.append(Piece(line[position:]))
    if any("[/EN#" in piece.text for piece in pieces):
        raise InputError(f"{place}: a phrase is broken. Write it as [/EN#chain/type words].")
    return pieces


def _parse_xml(content: str | bytes) -> Element:
    # Entities need a declaration, `<!`, which only UTF-16 could hide. Without one the standard
    # parser is as safe, and several times faster.
    if isinstance(content, bytes) and b"<!" not in content and b"\0" not in content:
        return fromstring(content)
    return ElementTree.fromstring(content)


def parse_annotation(data: bytes, place: str) -> Annotation:
    # An editor that changes the encoding leaves the old one declared; the mark is the truth.
    content = decode(data, place) if data.startswith(BOMS) else data
    try:
        root = _parse_xml(content.lstrip())
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise InputError(f"{place} is not valid XML ({error}). Mend or replace it.") from None

    def number(element: Element, path: str) -> float:
        text = element.findtext(path, "")
        try:
            if abs(value := float(text)) <= MAX_COORDINATE:
                return int(value) if value.is_integer() else value
        except ValueError:
            pass
        raise InputError(f"{place}: <{path}> is {text[:40]!r}. It must be a number of pixels.")

    size = int(number(root, "size/width")), int(number(root, "size/height"))
    if min(size) < 1:
        raise InputError(f"{place}: the size is {size[0]}x{size[1]}. Give the image's size.")
    boxes = defaultdict(list)
    for item in root.findall("object"):
        chains = [(name.text or "").strip() for name in item.findall("name")]
        if not chains or not all(chain.isdecimal() and len(chain) <= 18 for chain in chains):
            raise InputError(f"{place}: an object is named {chains}. Names are chain numbers.")
        for corners in item.findall("bndbox"):
            left, right = sorted((number(corners, "xmin"), number(corners, "xmax")))
            top, bottom = sorted((number(corners, "ymin"), number(corners, "ymax")))
            # The corners count from 1 and are inclusive.
            box = max(left - 1, 0), max(top - 1, 0), min(right, size[0]), min(bottom, size[1])
            if box[2] <= box[0] or box[3] <= box[1]:
                raise InputError(
                    f"{place}: the box from ({left}, {top}) to ({right}, {bottom}) lies outside "
                    f"the {size[0]}x{size[1]} image. Mend the box or the size."
                )
            for chain in chains:
                boxes[int(chain)].append(box)
    boxes.pop(0, None)  # the chain of all that is not visual
    return Annotation(size, dict(boxes))


class Entities:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._files = AnnotationFiles(path)
        if not any(name.startswith("Sentences/") for name in self._files.names):
            raise InputError(
                f"{path} is not Flickr30k Entities: a zip or folder with Sentences/ and "
                f"Annotations/. Get annotations.zip from {SOURCE}."
            )

    def captions(self, image: str) -> list[list[Piece]]:
        """No captions for an image that Entities lacks."""
        name = f"Sentences/{image}.txt"
        if name not in self._files.names:
            return []
        place = f"{self.path}/{name}"
        lines = enumerate(decode_lines(self._files.read(name), place, MAX_FILE_BYTES), start=1)
        return [parse_caption(line, f"{place}, line {n}") for n, line in lines if line.strip()]

    def annotation(self, image: str) -> Annotation:
        name = f"Annotations/{image}.xml"
        if name not in self._files.names:
            raise InputError(f"{self.path} has captions for {image} but no {name}. Restore it.")
        return parse_annotation(self._files.read(name), f"{self.path}/{name}")
