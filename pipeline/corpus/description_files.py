"""Files with a text about each picture, which the detector `descriptions` reads in its place."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import decode, read_text
from simmt.pipeline.corpus.image_files import image_ids_in

# The names of the two columns or keys, less all but their letters. An earlier one is preferred.
IMAGE_NAMES = ("image", "imageid", "imagename", "imagepath", "filename", "file", "img", "id")
TEXT_NAMES = ("description", "caption", "text", "generatedtext", "tags")
FORM = (
    'Give JSON such as {"IMAGE": "TEXT"}, or JSON lines or a table with the columns image and '
    "description."
)
# A machine seldom writes a sentence to the letter. One of an image's five captions often is it.
MOST_COPIED, FEW = 0.05, 2

Entry = tuple[str, object, object]  # its place in the file, an image, and its text


def read_descriptions(path: Path) -> dict[str, str]:
    """By image id. A list, as of tags, is joined. An image whose text is blank has none."""
    text = io.StringIO(read_text(path), newline=None).read()
    is_json = re.match(r"\s*(?:[#/`].*\n\s*)?[{\[]", text)  # its parser names a comment or a fence
    entries = _of_json(text, path) if is_json else _of_table(text, path)
    found: dict[str, str] = {}
    for place, image, said in entries:
        parts: list[Any] = said if isinstance(said, list) else ["" if said is None else said]
        if not (isinstance(image, str) and image.strip()):
            raise InputError(f"{place} names no image. {FORM}")
        if not all(isinstance(part, str) for part in parts):
            raise InputError(f"{place}: the description of {image} is not text. {FORM}")
        # JSON's escapes can spell anything, so they get the checks of a file.
        words = decode(", ".join(parts).encode(errors="surrogatepass"), place).split()
        (name,) = image_ids_in([image], place)
        if words and found.setdefault(name, " ".join(words)) != " ".join(words):
            raise InputError(f"{place} gives {name} a second description. Keep one, or join them.")
    if not found:
        raise InputError(f"{path} has no descriptions. {FORM}")
    return found


def refuse_copies(
    descriptions: Mapping[str, str],
    path: Path | None,
    images: Sequence[str],
    sentences: Sequence[str],
    name: str | Path,
) -> None:
    """With the sentence in its description, a model would read the words that it is to wait for."""
    pairs = [
        (image, letters)
        for image, sentence in zip(images, sentences, strict=True)
        if image in descriptions and (letters := _letters(sentence))
    ]
    copied = [image for image, letters in pairs if letters in _letters(descriptions[image])]
    if copied and (len(copied) == len(pairs) or len(copied) > max(FEW, MOST_COPIED * len(pairs))):
        raise InputError(
            f"{path} holds the very sentences of {name}, for {len(copied):,} of {len(pairs):,} "
            f"images ({name_some(copied, 3)}). A model would see the source or its translation "
            "ahead of time. Give descriptions that were written from the pictures alone."
        )


def _letters(text: str) -> str:
    """The same for raw text and for its Moses tokens."""
    return re.sub(r"&#?\w+;|[\W_]", "", text.casefold())


def _columns(names: Sequence[str]) -> tuple[int, int] | None:
    """The places of the image and of the text."""
    plain = [*map(_letters, names)]
    image, text = ([plain.index(n) for n in own if n in plain] for own in (IMAGE_NAMES, TEXT_NAMES))
    return (image[0], text[0]) if image and text else None


def _of_json(text: str, path: Path) -> Iterator[Entry]:
    decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str)
    filled, line, start, end = re.compile(r"\S"), 1, 0, 0
    while found := filled.search(text, end):  # JSON lines are several values, and JSON is one
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: {error.msg}. {FORM}") from None
        except RecursionError:
            raise InputError(f"{path} is nested too deeply. {FORM}") from None
        if isinstance(value, list):
            for number, record in enumerate(value, start=1):
                yield from _of_object(record, f"{path}, entry {number}")
        else:
            is_a_line = "\n" not in text[start:end]
            yield from _of_object(value, f"{path}, line {line}" if is_a_line else str(path))


def _of_object(pairs: object, place: str) -> Iterator[Entry]:
    """An object comes as its pairs, since a dict would hide a repeated image."""
    if not isinstance(pairs, tuple):
        raise InputError(f"{place} is not a JSON object. {FORM}")
    names = [name for name, _ in pairs]
    if columns := _columns(names):
        yield place, pairs[columns[0]][1], pairs[columns[1]][1]
    elif {*map(_letters, names)} & {*IMAGE_NAMES, *TEXT_NAMES}:
        raise InputError(f"{place} has the keys {name_some(names)}. {FORM}")
    else:
        yield from ((place, image, said) for image, said in pairs)


def _of_table(text: str, path: Path) -> Iterator[Entry]:
    """Two columns need no header. Lines above a header are a title."""
    top = text.lstrip().split("\n", 20)[:20]
    headed = (mark for line in top for mark in "\t,;|" if _columns(line.split(mark)))
    first_mark = re.search(r"[\t,;|]", top[0])
    mark = next(headed, "\t" if "\t" in top[0] or not first_mark else first_mark[0])
    reader = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Mend its quotes.") from None
    start = next((n for n, (_, row) in enumerate(rows[:20]) if _columns(row)), None)
    header = ["image", "description"] if start is None else rows[start][1]
    image, said = _columns(header) or (0, 1)
    for line, row in rows[start or 0 :]:
        if len(row) <= max(image, said) or "".join(row[len(header) :]).strip():
            remedy = f"Put a text that holds {mark!r} in quotation marks." if row[1:] else FORM
            raise InputError(f"{path}, line {line} should have {len(header)} cells. {remedy}")
        if row != header:  # joined files repeat it
            yield f"{path}, line {line}", row[image], row[said]
