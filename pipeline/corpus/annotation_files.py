"""The files of `Sentences/` and `Annotations/`, in a zip or unpacked."""

import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from simmt.common.errors import InputError
from simmt.common.textfiles import read_bytes, read_limited

# Flickr30k Entities takes 26 MB, or 71 MB unpacked, and its largest file 17 kB.
MAX_ARCHIVE_BYTES, MAX_UNPACKED_BYTES, MAX_FILE_BYTES = 1_000_000_000, 4_000_000_000, 1_000_000
PATTERNS = ("Sentences/*.txt", "Annotations/*.xml")
ENCRYPTED = 1  # a flag of a zip's member


def _short_name(path: str) -> str:
    return unicodedata.normalize("NFC", "/".join(path.replace("\\", "/").split("/")[-2:]))


class AnnotationFiles:
    """A file's name is its last folder and its own, such as `Sentences/7.txt`."""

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
