"""The BUTD features of Multi30k that the paper's authors published, as a workspace's store.

They come as one archive of a .npz for each split. It is downloaded, unpacked and imported in
turn. Each step keeps its result until the next has finished, so a stopped run repeats only one.
"""

import bz2
import hashlib
import shutil
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, cast

from tqdm import tqdm

from simmt.common.atomic import atomic_folder, remove, remove_leftovers, write_text
from simmt.common.console import LOG_SECONDS, notice
from simmt.common.errors import InputError
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.parsing import PARAMS_FILE
from simmt.pipeline.tools.exchange.importing import ImportOptions, has_boxes, import_features
from simmt.pipeline.workspace.download import Downloader
from simmt.pipeline.workspace.fetch import PUBLISHED_STORE, PublicInput, public_file
from simmt.pipeline.workspace.preset import Preset

NAME = "multi30k_butd_features"
ADDRESS = f"https://zenodo.org/record/4298396/files/{NAME}.tar.bz2?download=1"
DETECTOR = "published-butd"
MOST_BYTES = 25_000_000_000  # packed or not; in float32 the features have 10 GB
TEST_SETS = ("test_2016_flickr", "test_2017_flickr", "test_2017_mscoco", "test_2018_flickr")
# By the stem of Multi30k's split. The files name no images, and follow that split's list.
FILES = {stem: f"{stem}_obj36.npz" for stem in ("train", "val", *TEST_SETS)}
FILES["val"] = "valid_obj36.npz"
# The length of each list, and how the SHA-256 of its ids begins. That of test2018 is not known.
LISTS = {
    "train": (29_000, "2d29c870f080e38b"),
    "val": (1014, "9e4ef6fbb2b9f25b"),
    "test_2016_flickr": (1000, "3561ef20c1ce29ad"),
    "test_2017_flickr": (1000, "adcd9a053582753b"),
    "test_2017_mscoco": (461, "07c6a34b1b5bd7e9"),
}


def published_features(plan: Plan) -> Iterator[PublicInput]:
    """Only where params.yaml names their store, as any store there decides which images count."""
    if any(each.store == PUBLISHED_STORE for each in plan.params.features.values()):
        place = plan.root / PUBLISHED_STORE
        yield public_file("features", ADDRESS, place, True, lambda out, web: _get(plan, out, web))


def _get(plan: Plan, out: Path, web: Downloader) -> None:
    lists = _image_lists(plan)
    archive, unpacked = web.folder / f"{NAME}.tar.bz2", web.folder / NAME
    if not unpacked.exists():
        if not archive.exists():
            _download(web, archive)
        _unpack(archive, unpacked)
    archive.unlink(missing_ok=True)
    for stem in TEST_SETS:  # only text-only systems are scored on one that has no features
        if not (unpacked / FILES[stem]).exists():
            lists.pop(stem, None)
    labels = plan.root / paths.BUTD_LABELS
    options = ImportOptions(
        images=list(lists.values()),
        dtype="float16",
        detector=DETECTOR,
        labels=labels if labels.exists() else None,
    )
    try:
        import_features([unpacked / FILES[stem] for stem in lists], out, options)
    except InputError as error:
        raise InputError(
            f"{error}\nThe published features need Multi30k's own image lists, whole. Mend those "
            f"and run `simmt fetch` again, or first delete {unpacked} to download them afresh."
        ) from None
    remove(unpacked)
    if not has_boxes(out) and len(plan.features) == 1:
        _leave_out_supervision(plan.root / PARAMS_FILE)


def _image_lists(plan: Plan) -> dict[str, Path]:
    """Of every split that the corpus has, so that a test set can be scored later."""
    corpus = Multi30k(plan.root / plan.params.inputs.multi30k, needs_lines=False)
    for stem in ("train", "val"):
        if not corpus.has_list(stem):
            raise InputError(
                f"The published features need Multi30k's {corpus.list_name(stem)}. Run "
                "`simmt fetch multi30k`, or link a clone of Multi30k."
            )
    stems = [stem for stem in FILES if corpus.has_list(stem)]
    for stem in filter(LISTS.__contains__, stems):
        ids, (length, digest) = corpus.image_ids(stem), LISTS[stem]
        # The import refuses a list of another length, but it could not see another order.
        found = hashlib.sha256("\n".join(ids).encode()).hexdigest()
        if len(ids) == length and not found.startswith(digest):
            raise InputError(
                f"{corpus.list_file(stem)} does not list Multi30k's images in Multi30k's order, "
                "so the published features would go to the wrong images. Use an unchanged copy."
            )
    return {stem: corpus.list_file(stem) for stem in stems}


def _download(web: Downloader, archive: Path) -> None:
    try:
        # Zenodo never changes a record's files, and bzip2 has checksums of its own.
        web.get(ADDRESS, is_fixed=True, most_bytes=MOST_BYTES).replace(archive)
    except InputError as error:
        raise InputError(f"{error} If you have that archive, link it to {archive}.") from None


def _unpack(archive: Path, unpacked: Path) -> None:
    """No name in the archive becomes a path, unless it is one of FILES."""
    remove_leftovers(unpacked)
    pause, size = 0.1 if sys.stderr.isatty() else LOG_SECONDS, archive.stat().st_size
    with (
        atomic_folder(unpacked) as folder,
        archive.open("rb") as file,
        tqdm.wrapattr(file, "read", size, desc="unpacking", mininterval=pause) as packed,
    ):
        try:
            # tarfile's own bzip2 would stop after the first stream of a parallel compressor.
            with (
                bz2.open(cast(IO[bytes], packed)) as stream,
                tarfile.open(fileobj=stream, mode="r|") as tar,
            ):
                for member in tar:
                    if member.offset_data + member.size > MOST_BYTES:
                        raise tarfile.TarError(f"it unpacks to over {MOST_BYTES:,} bytes")
                    name = PurePosixPath(member.name).name
                    if name in FILES.values() and member.isfile():
                        with (folder / name).open("wb") as copy:
                            shutil.copyfileobj(cast(IO[bytes], tar.extractfile(member)), copy)
        except (tarfile.TarError, EOFError, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # the disk's fault, not the archive's
                raise
            archive.unlink()
            raise InputError(
                f"{ADDRESS} is not the archive that was expected ({error}), and is discarded. "
                "Run `simmt fetch` again."
            ) from None


def _leave_out_supervision(file: Path) -> None:
    """`simmt init` could not know that the regions have no boxes."""
    if remarks := (params := Preset(file)).leave_out_boxes():
        remarks += params.drop_unbuildable()
        write_text(file, params.text())
        notice(f"The features have no boxes, so {file} was changed. {' '.join(remarks)}")
