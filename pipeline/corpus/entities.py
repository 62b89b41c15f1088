"""Flickr30k Entities (Plummer et al. 2015), from its zip or the unpacked folder."""

import codecs
import re
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from defusedxml import DefusedXmlException, ElementTree

from simmt.common.errors import InputError
from simmt.common.textfiles import decode, decode_lines, read_bytes, read_limited

SOURCE = "https://github.com/BryanPlummer/flickr30k_entities"
# Flickr30k Entities takes 26 MB, or 71 MB unpacked, and its largest file 17 kB.
MAX_ARCHIVE_BYTES, MAX_UNPACKED_BYTES, MAX_FILE_BYTES = 1_000_000_000, 4_000_000_000, 1_000_000
PATTERNS = ("Sentences/*.txt", "Annotations/*.xml")
ENCRYPTED = 1  # a flag of a zip's member
# Flickr30kEnt-JP puts a number before each phrase, as in `2:[/EN#`.
PHRASE = re.compile(r"(?:[0-9]{1,2}:)?\[/EN#(\d{1,18})((?:/[^\s/\[\]]+)*)\s([^\[\]]*)\]")
BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
MAX_COORDINATE = 1_000_000

Box = tuple[float, float, float, float]


class Span(NamedTuple):
    """A stretch of a caption: a phrase, or the plain text between two, which has no chain."""

    text: str
    chain: int | None = None
    types: tuple[str, ...] = ()


@dataclass(frozen=True)
class Annotation:
    size: tuple[int, int]  # width, height
    boxes: dict[int, list[Box]]  # by chain; continuous XYXY


class Entities:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._files = AnnotationFiles(path)
        if not any(name.startswith("Sentences/") for name in self._files.names):
            raise InputError(
                f"{path} is not Flickr30k Entities: a zip or folder with Sentences/ and "
                f"Annotations/. Get annotations.zip from {SOURCE}."
            )

    def captions(self, image: str) -> list[list[Span]]:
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


def parse_caption(line: str, place: str) -> list[Span]:
    spans, position = [], 0
    for phrase in PHRASE.finditer(line):
        spans.append(Span(line[position : phrase.start()]))
        spans.append(Span(phrase[3], int(phrase[1]), tuple(phrase[2].split("/")[1:])))
        position = phrase.end()
    spans.append(Span(line[position:]))
    if any("[/EN#" in span.text for span in spans):
        raise InputError(f"{place}: a phrase is broken. Write it as [/EN#chain/type words].")
    return spans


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


def _parse_xml(content: str | bytes) -> Element:
    # Entities need a declaration, `<!`, which only UTF-16 could hide. Without one the standard
    # parser is as safe, and several times faster.
    if isinstance(content, bytes) and b"<!" not in content and b"\0" not in content:
        return fromstring(content)
    return ElementTree.fromstring(content)


class AnnotationFiles:
    """In a zip or unpacked. A file's name is its last folder and its own: `Sentences/7.txt`."""

    def __init__(self, path: Path) -> None:
        self._files: dict[str, Path] = {}
        self._members: dict[str, zipfile.ZipInfo] = {}
        for pattern in PATTERNS if path.is_dir() else ():
            for file in (*path.glob(pattern), *sorted(path.glob(f"*/{pattern}"))):
                self._files.setdefault(_short_name(str(file)), file)
        self._path = path / "annotations.zip" if path.is_dir() else path
        if not self._files and self._path.is_file():
            self._index_archive()
        self.names: Collection[str] = self._files or self._members

    def read(self, name: str) -> bytes:
        if name in self._files:
            return read_bytes(self._files[name], MAX_FILE_BYTES)
        member = self._members[name]
        # Python unpacks the other methods without a bound on memory.
        is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & ENCRYPTED or not is_usual:
            raise InputError(
                f"{self._path} has a password or an unusual compression. Unpack it, and name the "
                "folder."
            )
        with self._naming_damage(), self._archive.open(member) as file:
            return read_limited(file, f"{self._path}/{name}", MAX_FILE_BYTES)

    def _index_archive(self) -> None:
        with self._path.open("rb") as file:
            if file.read(2) != b"PK" and not zipfile.is_zipfile(file):
                return
        self._refuse_over(self._path.stat().st_size, MAX_ARCHIVE_BYTES, "takes")
        with self._naming_damage():
            self._archive = zipfile.ZipFile(self._path)
        members = self._archive.infolist()
        self._refuse_over(sum(each.file_size for each in members), MAX_UNPACKED_BYTES, "unpacks to")
        for member in members:
            name = _short_name(member.filename)
            first = self._members.setdefault(name, member)
            if first.CRC != member.CRC and any(map(Path(name).match, PATTERNS)):
                raise InputError(
                    f"{self._path} holds both {first.filename} and {member.filename}, which "
                    "differ. Keep one."
                )

    def _refuse_over(self, size: int, limit: int, verb: str) -> None:
        if size > limit:
            raise InputError(
                f"{self._path} {verb} over {limit / 1e9:g} GB, which is the limit. "
                "Name a zip of only Sentences/ and Annotations/, or their folder."
            )

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as why:
            raise InputError(f"{self._path} is damaged ({why}). Get it again.") from None


def _short_name(path: str) -> str:
    return unicodedata.normalize("NFC", "/".join(path.replace("\\", "/").split("/")[-2:]))
