"""Text files as people have them: plain or gzip, UTF-8 or UTF-16, any line ends."""

import codecs
import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterable
from pathlib import Path

from simmt.common.atomic import write_text
from simmt.common.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"


def decode(data: bytes, name: str) -> str:
    """The text of a file called `name`, with composed accents."""
    try:
        if data.startswith(GZIP_MAGIC):
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Get it again.") from None
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{name} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return unicodedata.normalize("NFC", text)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this keeps U+2028 and U+0085 inside their line."""
    lines = re.split(r"\r*\n", text) if "\n" in text else text.split("\r")
    return lines[:-1] if lines[-1] == "" else lines


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_lines(path: Path) -> list[str]:
    return split_lines(read_text(path))


def read_parallel_lines(path: Path, count: int, other: Path) -> list[str]:
    """The lines of a file that must have `count`, as `other` has, but for trailing blank ones."""
    lines = read_lines(path)
    while len(lines) > count and not lines[-1].strip():
        lines.pop()
    if len(lines) != count:
        raise InputError(
            f"{path} has {len(lines):,} lines but {other} has {count:,}. "
            "They must match line by line."
        )
    return lines


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))
