"""Downloading each input, checking it and putting it in place, whole or not at all."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from simmt.common.atomic import atomic_file, atomic_folder
from simmt.common.errors import InputError, name_some
from simmt.pipeline.workspace.fetching import sources
from simmt.pipeline.workspace.fetching.archives import members
from simmt.pipeline.workspace.fetching.download import Checksum, Downloader

REMEDY = "See data/README.md, and get it yourself."


@contextmanager
def _downloaded(web: Downloader, url: str) -> Iterator[Path]:
    path = web.get(url)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _place(download: Path, place: Path) -> None:
    with atomic_file(place) as partial:
        shutil.move(download, partial)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def install_multi30k(place: Path, web: Downloader) -> None:
    def inner(name: str) -> str:
        return name.partition("/data/")[2].removeprefix("task1/")

    url, names = sources.MULTI30K, sources.MULTI30K_FILES
    wanted = {*names, *sources.TEST_2018_FILES, *sources.TASK_2_FILES}
    with _downloaded(web, url) as archive:
        files = {inner(n): data for n, data in members(archive, url, lambda n: inner(n) in wanted)}
    if lacking := [name for name in names if name not in files]:
        raise InputError(f"{url} lacks {name_some(lacking, 3)}. {REMEDY}")
    listing = "".join(f"{_sha256(files[name])}  {name}\n" for name in names)
    if _sha256(listing.encode()) != sources.MULTI30K_SHA256:
        raise InputError(f"The files of {url} do not have the pinned checksum. {REMEDY}")
    with atomic_folder(place) as folder:
        for name, data in files.items():
            path = folder / "data" / (name if name in sources.TASK_2_FILES else f"task1/{name}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def install_entities(place: Path, web: Downloader) -> None:
    """The zip stays packed."""
    _place(web.get(sources.ENTITIES, Checksum("git", sources.ENTITIES_GIT_HASH)), place)


def install_labels(place: Path, web: Downloader) -> None:
    """`place` is the list of objects. That of attributes goes beside it, first."""
    url, known = sources.LABELS, sources.LABELS_SHA256
    with _downloaded(web, url) as archive:
        found = members(archive, url, lambda name: name.rpartition("/")[2] in known)
        by_digest = {_sha256(data): data for _, data in found}
    if lacking := [name for name, digest in known.items() if digest not in by_digest]:
        raise InputError(f"{url} has no {lacking[0]} with the known checksum. {REMEDY}")
    for name in sorted(known, key=lambda name: name == place.name):
        if not place.with_name(name).exists():
            with atomic_file(place.with_name(name)) as partial:
                partial.write_bytes(by_digest[known[name]])


def install_wordnet(place: Path, web: Downloader) -> None:
    """NLTK reads the zip as it is."""
    with _downloaded(web, sources.NLTK_INDEX) as index:
        try:
            entry = ElementTree.fromstring(index.read_bytes()).find(".//package[@id='wordnet']")
        except (ParseError, DefusedXmlException, LookupError, ValueError):
            entry = None
    about = {} if entry is None else entry.attrib
    kinds = {"sha256_checksum": "sha256", "checksum": "md5"}
    checksums = [Checksum(kind, about[key]) for key, kind in kinds.items() if key in about]
    if not (checksums and "url" in about):
        raise InputError(f"{sources.NLTK_INDEX} does not list WordNet with a checksum. {REMEDY}")
    _place(web.get(about["url"], checksums[0]), place)


def install_table(url: str, git_hash: str, place: Path, web: Downloader) -> None:
    _place(web.get(url, Checksum("git", git_hash)), place)
