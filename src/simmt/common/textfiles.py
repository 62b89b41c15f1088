"""Text files as people have them: plain or gzip, UTF-8 or UTF-16, any line ends."""

import codecs
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from simmt.common.atomic import atomic_file
from simmt.common.console import notice
from simmt.common.errors import InputError

MAX_BYTES, MAX_LINES = 250_000_000, 5_000_000  # of a file, once unpacked
MAX_CHARACTERS, MAX_WORDS = 10_000, 1000  # of a line
CHUNK_BYTES = 2**18
GZIP_MAGIC = b"\x1f\x8b"
OTHER_PACKING = re.compile(rb"PK\x03\x04|BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd")
BOM = "\ufeff"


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
    try:
        if data.startswith(GZIP_MAGIC):
            data = read_limited(gzip.GzipFile(fileobj=io.BytesIO(data)), name, limit)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Get it again.") from None
    if OTHER_PACKING.match(data):
        raise InputError(f"{name} is an archive, not plain or gzip text. Unpack it.")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "UTF-16" if is_utf16 else "UTF-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(f"{name}, line {line}: not {encoding}. Save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{name} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    if (start := text.find("\x1b[")) >= 0:
        line = text.count("\n", 0, start) + 1
        raise InputError(f"{name}, line {line} has a terminal's colour codes. Remove them.")
    # Joining files leaves their marks in the middle, and DOS ends a file with Ctrl-Z.
    return unicodedata.normalize("NFC", text.replace(BOM, "").removesuffix("\x1a"))


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this keeps U+2028 and U+0085 inside their line."""
    lines = [line.rstrip("\r") for line in text.split("\n" if "\n" in text else "\r")]
    return lines[:-1] if lines[-1] == "" else lines


def check_lengths(lines: Iterable[str], name: str) -> None:
    for number, line in enumerate(lines, start=1):
        if len(line) > MAX_CHARACTERS or (len(line) > MAX_WORDS and len(line.split()) > MAX_WORDS):
            raise InputError(
                f"{name}, line {number} is too long: the limit is {MAX_WORDS:,} words and "
                f"{MAX_CHARACTERS:,} characters. Give one sentence a line."
            )


def decode_lines(data: bytes, name: str, limit: int = MAX_BYTES) -> list[str]:
    text = decode(data, name, limit)
    if (text.count("\n") or text.count("\r")) > MAX_LINES:
        raise InputError(f"{name} has over {MAX_LINES:,} lines, the limit. Use a part of it.")
    lines = split_lines(text)
    check_lengths(lines, name)
    return lines


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read_lines(path: Path) -> list[str]:
    return decode_lines(read_bytes(path), str(path))


def filled_length(lines: list[str]) -> int:
    """The number of lines, less the blank ones at the end."""
    return next((count for count in range(len(lines), 0, -1) if lines[count - 1].strip()), 0)


def read_parallel_lines(path: Path, count: int, other: Path) -> list[str]:
    """The lines of a file that must have `count`, as `other` has, but for trailing blank ones."""
    lines = read_lines(path)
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


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic_file(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
