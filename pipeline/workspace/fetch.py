"""Downloading the public inputs. Each is checked, and put in place whole or not at all."""

import hashlib
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree

from simmt.common.atomic import atomic_file, atomic_folder
from simmt.common.errors import InputError, name_some
from simmt.features.butd.published import FOLDER, HUB_FILE, VISUAL_GENOME, find_visual_genome
from simmt.features.hub import (
    MODEL_FILES,
    TEXT_ENCODER_FILES,
    is_downloaded,
    is_encoder_downloaded,
    is_hub_name,
    is_translator_downloaded,
    locate_encoder,
    locate_translator,
    locate_weights,
)
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.exclusive import exclusive
from simmt.pipeline.systems.hub import hub_translators
from simmt.pipeline.workspace.download import Checksum, Downloader
from simmt.pipeline.workspace.visual_genome import addresses_for, install_visual_genome

GROUPS = (
    "multi30k",
    "entities",
    "features",
    "weights",
    "translators",
    "labels",
    "wordnet",
    "meteor",
)
REMEDY = "See data/README.md, and get it yourself."
ALREADY_FETCHING = "Another `simmt fetch` is downloading {}. Wait for it, or stop it."
MAX_UNPACKED_BYTES = 200_000_000
HUB_FILES = {"butd": (HUB_FILE,), "detr": MODEL_FILES, "descriptions": TEXT_ENCODER_FILES}
PUBLISHED_STORE = paths.IMPORTED / "published-multi30k-butd.h5"
GITHUB = "https://github.com"

MULTI30K = f"{GITHUB}/multi30k/dataset/archive/a3d2e0d.zip"
MULTI30K_LANGS = {
    **dict.fromkeys(("train", "val", "test_2016_flickr"), ("cs", "de", "en", "fr")),
    **dict.fromkeys(("test_2017_flickr", "test_2017_mscoco"), ("de", "en", "fr")),
}
MULTI30K_FILES = sorted(
    [f"image_splits/{stem}.txt" for stem in MULTI30K_LANGS]
    + [f"raw/{stem}.{lang}.gz" for stem, langs in MULTI30K_LANGS.items() for lang in langs]
)
# Of sha256sum's output for those files. GitHub does not promise the same bytes for an archive.
MULTI30K_SHA256 = "34cc7ee4d519174a41fc13ee493f5491afef9022f02c87addea11edee98b315f"
# These come from the same archive. No checksum of them is known, so only the commit pins them.
TEST_2018 = "test_2018_flickr"
TEST_2018_FILES = [
    f"image_splits/{TEST_2018}.txt",
    *(f"raw/{TEST_2018}.{lang}.gz" for lang in ("cs", "de", "en", "fr")),
]
TASK_2_STEMS = ("train", "val", "test_2016")
TASK_2_FILES = [
    *(f"task2/image_splits/{stem}_images.txt" for stem in TASK_2_STEMS),
    *(f"task2/raw/{stem}.{number}.de.gz" for stem in TASK_2_STEMS for number in range(1, 6)),
]

ENTITIES_COMMIT = "68b3d6f12d1d710f96233f6bd2b6de799d6f4e5b"
ENTITIES = f"{GITHUB}/BryanPlummer/flickr30k_entities/raw/{ENTITIES_COMMIT}/annotations.zip"
ENTITIES_GIT_HASH = "95513f3315f98068d0aeb558649ebe09fbeffe95"

# The lists are found in this archive by their names and checksums.
LABELS_COMMIT = "85ec9b77bb57c125d6d604305bb525d9f50692be"
LABELS = f"{GITHUB}/airsplay/py-bottom-up-attention/archive/{LABELS_COMMIT}.zip"
LABELS_SHA256 = {
    "objects_vocab.txt": "d985096938db111f585a311ff0a2ee9092fbc325c3a619ac9622e57e5389722f",
    "attributes_vocab.txt": "19981b5a288f284c576545a21de78634f1a78c26b6949f7acf12b924739fdc66",
}

# NLTK's own index gives WordNet's address and checksum.
NLTK_INDEX = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/index.xml"
WORDNET = paths.RESOURCES / "nltk_data" / "corpora" / "wordnet.zip"

METEOR = f"{GITHUB}/cmu-mtlab/meteor/raw/57a9ec5d5f65/data"
# By language: the table's name, and its `git hash-object`.
METEOR_TABLES = {
    "de": ("paraphrase-de.gz", "d42e69a28dcdb02a0087a02394e815e6f813db83"),
    "fr": ("paraphrase-fr.gz", "5f2bfeb1a3d8ad8756562cee2ae31d4a139472c5"),
    "cs": ("paraphrase-cz.gz", "5ab85cad02d7e5b3922a11803235c2ce46b8c9e6"),
}


@dataclass(frozen=True)
class PublicInput:
    group: str
    source: str
    place: str
    is_used: bool  # by this workspace's params
    is_there: bool
    install: Callable[[Downloader], object]


def chosen_items(
    plan: Plan, groups: Sequence[str] = (), last: Iterable[PublicInput] = ()
) -> list[PublicInput]:
    """The items of `groups`, or else those that the workspace uses. `last` may need the others."""
    if unknown := [group for group in groups if group not in GROUPS]:
        raise InputError(f"There is no {unknown[0]!r} to fetch. Choose from {', '.join(GROUPS)}.")
    items = {item.place: item for item in (*_files(plan), *_hub_models(plan), *last)}.values()
    return [item for item in items if (item.group in groups if groups else item.is_used)]


def _files(plan: Plan) -> Iterator[PublicInput]:
    params, root = plan.params, plan.root
    if not params.demo.draw:  # a stage writes these two
        install, place = install_multi30k, root / params.inputs.multi30k
        yield public_file("multi30k", MULTI30K, place, True, install)
        install, place = install_entities, root / params.inputs.entities
        yield public_file("entities", ENTITIES, place, plan.needs_entities, install)
    has_butd = any(
        each.store == PUBLISHED_STORE
        if each.store
        else each.detector == "butd" and each.weights != str(paths.DEMO_DETECTOR)
        for each in params.features.values()
    )
    place = root / paths.BUTD_LABELS
    yield public_file("labels", LABELS, place, has_butd, install_labels)
    is_grounded = bool(params.features and params.align) and plan.translates
    unpacked = root / WORDNET.with_suffix("")
    place = unpacked if unpacked.is_dir() else root / WORDNET
    yield public_file("wordnet", NLTK_INDEX, place, is_grounded, install_wordnet)
    for lang in filter(METEOR_TABLES.__contains__, params.langs):
        name, git_hash = METEOR_TABLES[lang]
        url = f"{METEOR}/{name}"
        table = partial(install_table, url, git_hash)
        yield public_file("meteor", url, root / paths.RESOURCES / name, plan.translates, table)


def public_file(
    group: str, url: str, place: Path, is_used: bool, install: Callable[[Path, Downloader], None]
) -> PublicInput:
    def install_in_place(web: Downloader) -> None:
        if place.is_symlink():
            raise InputError(f"{place} links to {place.readlink()}, where nothing is. Remove it.")
        if place.is_dir():
            (place / ".gitkeep").unlink(missing_ok=True)
            place.rmdir()  # it is empty
        # Two runs would add to the same unfinished download.
        with exclusive(web.folder / f"{content_key(url)}.lock", ALREADY_FETCHING.format(url)):
            install(place, web)

    is_there = (
        any(each.name != ".gitkeep" for each in place.iterdir())
        if place.is_dir()
        else place.exists()
    )
    return PublicInput(group, url, str(place), is_used, is_there, install_in_place)


def _hub_models(plan: Plan) -> Iterator[PublicInput]:
    for each in plan.params.features.values():
        if each.store or not is_hub_name(name := each.weights_name):
            continue
        if name == VISUAL_GENOME:
            yield _visual_genome(plan)
        elif each.detector == "encoder":
            yield _on_hub("weights", name, is_encoder_downloaded(name), locate_encoder)
        else:
            files = HUB_FILES[each.detector]
            locate = partial(locate_weights, files=files)
            yield _on_hub("weights", name, is_downloaded(name, files), locate)
    for name in hub_translators(plan):
        if not paths.lies_in(name, paths.RESOURCES):
            yield _on_hub("translators", name, is_translator_downloaded(name), locate_translator)


def _visual_genome(plan: Plan) -> PublicInput:
    folder, found = plan.root / FOLDER, find_visual_genome(plan.root)
    addresses = addresses_for(plan)

    def install(web: Downloader) -> None:
        with exclusive(web.folder / f"{folder.name}.lock", ALREADY_FETCHING.format("the weights")):
            install_visual_genome(addresses, folder, web)

    source = " or ".join(addresses)
    return PublicInput("weights", source, str(found or folder), True, bool(found), install)


def _on_hub(group: str, name: str, is_there: bool, locate: Callable[[str], Path]) -> PublicInput:
    place = f"{name} in the hub's cache"
    return PublicInput(group, name, place, True, is_there, lambda web: locate(name))


def install_multi30k(place: Path, web: Downloader) -> None:
    def inner(name: str) -> str:
        return name.partition("/data/")[2].removeprefix("task1/")

    url, names = MULTI30K, MULTI30K_FILES
    wanted = {*names, *TEST_2018_FILES, *TASK_2_FILES}
    with _downloaded(web, url) as archive:
        files = {inner(n): data for n, data in members(archive, url, lambda n: inner(n) in wanted)}
    if lacking := [name for name in names if name not in files]:
        raise InputError(f"{url} lacks {name_some(lacking, 3)}. {REMEDY}")
    listing = "".join(f"{_sha256(files[name])}  {name}\n" for name in names)
    if _sha256(listing.encode()) != MULTI30K_SHA256:
        raise InputError(f"The files of {url} do not have the pinned checksum. {REMEDY}")
    with atomic_folder(place) as folder:
        for name, data in files.items():
            path = folder / "data" / (name if name in TASK_2_FILES else f"task1/{name}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def install_entities(place: Path, web: Downloader) -> None:
    """The zip stays packed."""
    _place(web.get(ENTITIES, Checksum("git", ENTITIES_GIT_HASH)), place)


def install_labels(place: Path, web: Downloader) -> None:
    """`place` is the list of objects. That of attributes goes beside it, first."""
    url, known = LABELS, LABELS_SHA256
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
    with _downloaded(web, NLTK_INDEX) as index:
        try:
            entry = ElementTree.fromstring(index.read_bytes()).find(".//package[@id='wordnet']")
        except (ParseError, DefusedXmlException, LookupError, ValueError):
            entry = None
    about = {} if entry is None else entry.attrib
    kinds = {"sha256_checksum": "sha256", "checksum": "md5"}
    checksums = [Checksum(kind, about[key]) for key, kind in kinds.items() if key in about]
    if not (checksums and "url" in about):
        raise InputError(f"{NLTK_INDEX} does not list WordNet with a checksum. {REMEDY}")
    _place(web.get(about["url"], checksums[0]), place)


def install_table(url: str, git_hash: str, place: Path, web: Downloader) -> None:
    _place(web.get(url, Checksum("git", git_hash)), place)


def members(path: Path, url: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """The name and content of each wanted file of a zip. No name in it ever becomes a path."""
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
