"""Taking files out of a downloaded zip. No name in it ever becomes a path."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from simmt.common.errors import InputError

MAX_UNPACKED_BYTES = 200_000_000


def members(path: Path, url: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """The name and content of each wanted file."""
    try:
        with zipfile.ZipFile(path) as archive:
            wanted = [each for each in archive.infolist() if is_wanted(each.filename)]
            if sum(each.file_size for each in wanted) > MAX_UNPACKED_BYTES:
                raise zipfile.BadZipFile(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
            for each in wanted:
                # Python unpacks the other methods without a bound on memory.
                if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile("its compression is unusual")
                with archive.open(each) as file:
                    yield each.filename, file.read(each.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{url} is not the zip that was expected ({error}). Run `simmt fetch` again, or see "
            "data/README.md."
        ) from None
