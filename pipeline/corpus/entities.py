"""Flickr30k Entities (Plummer et al. 2015), from its zip or the unpacked folder."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from simmt.common.errors import InputError
from simmt.pipeline.common.textfiles import decode, split_lines

SOURCE = "https://github.com/BryanPlummer/flickr30k_entities"
PHRASE = re.compile(r"\[/EN#(\d{1,18})((?:/[^\s/\[\]]+)*)\s([^\[\]]*)\]")
MAX_FILE_BYTES = 10_000_000
MAX_COORDINATE = 1_000_000

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Piece:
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


def parse_annotation(data: bytes, place: str) -> Annotation:
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise InputError(f"{place} is not valid XML ({error}). Mend or replace it.") from None

    def number(element: Element, path: str) -> float:
        text = element.findtext(path, "")
        try:
            if abs(value := float(text)) <= MAX_COORDINATE:
                return int(value) if value.is_integer() else value
        except ValueError:
            pass
        raise InputError(f"{place}: <{path}> is {text!r}. It must be a number of pixels.")

    size = int(number(root, "size/width")), int(number(root, "size/height"))
    if min(size) < 1:
        raise InputError(f"{place}: the size is {size[0]}x{size[1]}. Give the image's size.")
    boxes = defaultdict(list)
    for item in root.iterfind("object"):
        chains = [(name.text or "").strip() for name in item.iterfind("name")]
        if not all(chain.isdecimal() for chain in chains):
            raise InputError(f"{place}: an object is named {chains}. Names are chain numbers.")
        for corners in item.iterfind("bndbox"):
            left, right = sorted((number(corners, "xmin"), number(corners, "xmax")))
            top, bottom = sorted((number(corners, "ymin"), number(corners, "ymax")))
            for chain in chains:
                # The corners count from 1 and are inclusive.
                boxes[int(chain)].append((left - 1, top - 1, right, bottom))
    boxes.pop(0, None)  # the chain of all that is not visual
    return Annotation(size, dict(boxes))


class Entities:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._readers: dict[str, Callable[[], bytes]] = {}
        if path.is_dir():
            for pattern in ("Sentences/*.txt", "Annotations/*.xml"):
                for file in (*path.glob(pattern), *path.glob(f"*/{pattern}")):
                    self._readers.setdefault(f"{file.parent.name}/{file.name}", file.read_bytes)
        archive = path / "annotations.zip" if path.is_dir() else path
        if not self._readers and zipfile.is_zipfile(archive):
            self._index_archive(archive)
        if not any(name.startswith("Sentences/") for name in self._readers):
            raise InputError(
                f"{path} is not Flickr30k Entities: a zip or folder with Sentences/ and "
                f"Annotations/. Get annotations.zip from {SOURCE}."
            )

    def _index_archive(self, path: Path) -> None:
        def read(member: zipfile.ZipInfo) -> bytes:
            try:
                if member.file_size > MAX_FILE_BYTES:
                    raise zipfile.BadZipFile(f"{member.filename} is too large for an annotation")
                return archive.read(member)
            except (zipfile.BadZipFile, zlib.error) as error:
                raise InputError(f"{path} is damaged ({error}). Get it again.") from None

        try:
            archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise InputError(f"{path} is damaged ({error}). Get it again.") from None
        for member in archive.infolist():
            name = "/".join(PurePosixPath(member.filename).parts[-2:])
            self._readers.setdefault(name, partial(read, member))

    def captions(self, image: str) -> list[list[Piece]]:
        """No captions for an image that Entities lacks."""
        name = f"Sentences/{image}.txt"
        if name not in self._readers:
            return []
        place = f"{self.path}/{name}"
        lines = enumerate(split_lines(decode(self._readers[name](), place)), start=1)
        return [parse_caption(line, f"{place}, line {n}") for n, line in lines if line.strip()]

    def annotation(self, image: str) -> Annotation:
        name = f"Annotations/{image}.xml"
        if name not in self._readers:
            raise InputError(f"{self.path} has captions for {image} but no {name}. Restore it.")
        return parse_annotation(self._readers[name](), f"{self.path}/{name}")
