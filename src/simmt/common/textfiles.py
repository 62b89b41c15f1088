"""Text files as people have them: plain or gzip, UTF-8 or UTF-16, any line ends."""

import codecs
import gzip
import io
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, permutations
from pathlib import Path
from typing import IO

from simmt.common.atomic import atomic_file
from simmt.common.console import notice
from simmt.common.errors import InputError

MAX_BYTES, MAX_LINES = 250_000_000, 5_000_000  # of a file, once unpacked
MAX_CHARACTERS, MAX_WORDS = 10_000, 1000  # of a line
CHUNK_BYTES = 2**18
BOM = "\ufeff"
GZIP_START, UTF16_STARTS = b"\x1f\x8b", (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
WHOLE_FILE_STARTS = [start[:1] for start in (GZIP_START, *UTF16_STARTS)]
AS_TEXT = "Save the file as UTF-8, or unpack it if it is an archive."


def read_limited(stream: IO[bytes] | gzip.GzipFile, name: str, limit: int = MAX_BYTES) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(CHUNK_BYTES):
        content.write(chunk)
        if content.tell() > limit:
            raise InputError(
                f"{name} holds over {limit / 1e6:,g} MB, which is the limit. "
                "Check that it is the right file, or use a part of it."
            )
    return content.getvalue()


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            return read_limited(file, str(path), limit)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def decode(data: bytes, name: str, limit: int = MAX_BYTES) -> str:
    """The text of a file called `name`, with composed accents."""
    if data.startswith(GZIP_START):
        try:
            data = read_limited(gzip.GzipFile(fileobj=io.BytesIO(data)), name, limit)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name} is a damaged gzip file ({error}). Get it again.") from None
    encoding = "UTF-16" if data.startswith(UTF16_STARTS) else "UTF-8"
    try:
        return _normalised(data.decode(encoding), name)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(f"{name}, line {line}: not {encoding}. {AS_TEXT}") from None


def _normalised(text: str, name: str) -> str:
    if "\0" in text:
        raise InputError(f"{name} holds NUL bytes, so it is not UTF-8 text. {AS_TEXT}")
    return unicodedata.normalize("NFC", text.replace(BOM, ""))  # joined files have several BOMs


def split_lines(text: str, name: str = "The text", first: int = 1) -> list[str]:
    """Lines end at LF or CRLF, or at CR in a file that has no other line ends.

    `str.splitlines` and universal newlines would also end a line at a stray CR, which crawled
    corpora have. One on each side of a corpus would misalign it, and leave the counts equal.
    """
    if first == 1 and "\n" not in text.rstrip("\r\n"):
        text = io.StringIO(text, newline=None).read()
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{name} has over {MAX_LINES:,} lines, the limit. Use a part of it.")
    lines = [line.rstrip("\r") for line in text.split("\n")]
    if stray := next((n for n, line in enumerate(lines, first) if "\r" in line.strip()), 0):
        notice(
            f"{name}, line {stray} has a carriage return (CR) inside it, which counts as a space. "
            "If it ends a sentence, save the file with one kind of line end."
        )
    return lines[:-1] if lines[-1] == "" else lines


def check_lengths(lines: Iterable[str], name: str, first: int = 1) -> None:
    for number, line in enumerate(lines, first):
        if len(line) > MAX_CHARACTERS or (len(line) > MAX_WORDS and len(line.split()) > MAX_WORDS):
            raise InputError(
                f"{name}, line {number} is too long: the limit is {MAX_WORDS:,} words and "
                f"{MAX_CHARACTERS:,} characters. Give one sentence a line."
            )


def decode_lines(data: bytes, name: str, limit: int = MAX_BYTES) -> list[str]:
    lines = split_lines(decode(data, name, limit), name)
    check_lengths(lines, name)
    return lines


def arriving_text(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """What a pipe or a terminal has, as soon as it has it. A file comes all at once."""
    if (stream.seekable() and not stream.isatty()) or stream.peek(1)[:1] in WHOLE_FILE_STARTS:
        yield decode(read_limited(stream, name), name)
        return
    decoder, line, data = codecs.getincrementaldecoder("utf-8")(), 1, b"?"
    while data:
        try:
            text = decoder.decode(data := stream.read1(CHUNK_BYTES), final=not data)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise InputError(f"{name}, line {line}: not UTF-8. {AS_TEXT}") from None
        yield _normalised(text, name)
        line += text.count("\n")


def arriving_lines(stream: io.BufferedReader, name: str) -> Iterator[tuple[int, list[str]]]:
    """All the whole lines that have arrived, again and again, with the number of the first."""
    first, rest = 1, ""
    for text in chain(arriving_text(stream, name), [None]):
        whole, end, rest = (rest, "", "") if text is None else (rest + text).rpartition("\n")
        lines = split_lines(unicodedata.normalize("NFC", whole + end), name, first)
        # The last one is there to refuse a line that never ends.
        check_lengths([*lines, rest.rpartition("\r")[2]], name, first)
        if lines:
            yield first, lines
        first += len(lines)


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read_lines(path: Path) -> list[str]:
    return decode_lines(read_bytes(path), str(path))


def filled_length(lines: list[str]) -> int:
    """The number of lines, less the blank ones at the end."""
    return next((count for count in range(len(lines), 0, -1) if lines[count - 1].strip()), 0)


def read_parallel_lines(path: Path, count: int, other: Path) -> list[str]:
    """The lines of a file that must have `count`, as `other` has, but for trailing blank ones."""
    return parallel_lines(read_lines(path), path, count, other)


def parallel_lines(lines: list[str], path: Path, count: int, other: Path) -> list[str]:
    filled = filled_length(lines)
    if not filled <= count <= len(lines):
        raise InputError(
            f"{path} has {filled if filled > count else len(lines):,} lines but {other} has "
            f"{count:,}. They must match line by line."
        )
    if filled < count:
        notice(
            f"{path} has as many lines as {other} only with {count - filled:,} empty at its end. "
            "If a line was lost instead, all after it are misaligned."
        )
    return lines[:count]


def refuse_lost_lines(sides: Mapping[str, list[str]]) -> None:
    """Empty lines at a file's end can make up for lost ones. `sides` translate each other.

    A sentence is about as long as its translation, so the lengths show where they fell out of step.
    """
    for (name, lines), (other_name, others) in permutations(sides.items(), 2):
        filled = filled_length(lines)
        if not filled or (lost := filled_length(others) - filled) <= 0:
            continue
        pace, votes, best = sum(map(len, lines)) / sum(map(len, others)), 0, (0, 0)
        for count, row in enumerate(reversed(range(filled)), start=1):
            own, later = (abs(len(lines[row]) - pace * len(others[n])) for n in (row, row + lost))
            votes += (later < own) - (own < later)
            if votes > 3 * count**0.5:  # beyond chance
                best = max(best, (votes, row + 1))
        if any(best):
            raise InputError(
                f"{name} seems to have lost a line near line {best[1]:,}: from there it is out of "
                f"step with {other_name}, and it ends in an empty line. Put back what was lost."
            )


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_file(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
