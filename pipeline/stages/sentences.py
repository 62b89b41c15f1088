"""Pair sentences with the images that are there, and apply `images.missing`."""

from contextlib import suppress
from pathlib import Path

from PIL import Image

from simmt.common.atomic import atomic_folder
from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import write_lines
from simmt.features.images import load_image
from simmt.pipeline.corpus.dataset import check_descriptions, open_corpus
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.corpus.selection import select
from simmt.pipeline.extraction.imported import present_images
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import is_train, is_val
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage

PICTURES_A_SPLIT, PICTURE_SIDE = 24, 400
DROPPED, KEPT = "are left out for every system", "are kept, with no regions"


def save_small_copy(image: Path, copy: Path) -> None:
    """The report draws on these, so that it needs no access to the images themselves."""
    with suppress(InputError):  # extraction names every unreadable image at once
        picture = Image.fromarray(load_image(image))
        picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
        picture.save(copy, quality=85)


def main(plan: Plan, machine: Machine) -> None:
    params = plan.params
    dataset = open_corpus(plan)
    listed = {name: dataset.image_ids(split.stem) for name, split in plan.all_splits.items()}
    files = find_images([params.inputs.images], set().union(*listed.values()))
    present, place = present_images(plan, files)
    check_descriptions(plan, dataset)

    lacking: list[str] = []
    for split, images in listed.items():
        missing = [image for image in images if image not in present]
        # Systems with pictures need those of train and val, while a test set may have none.
        is_needed = plan.features and (is_train(split) or is_val(split)) and any(images)
        if len(missing) == len(images) and not (is_needed and params.images.missing == "error"):
            notice(f"{split}: no images, so only text-only systems can use it.")
        elif missing and params.images.missing == "error":
            lacking += missing
        elif missing:
            notice(
                f"{split}: {len(missing):,} of {len(images):,} sentences have no image and "
                f"{DROPPED if params.images.drops_in(split) else KEPT}."
            )
    if lacking:
        listing = machine.cache.folder / "missing-images.txt"
        write_lines(listing, lacking)
        raise InputError(
            f"{len(lacking):,} images are not {place}: {name_some(lacking)} "
            f"({listing} lists them all). Add them, or set images.missing to drop or mask."
        )

    with atomic_folder(paths.SENTENCES) as folder, atomic_folder(paths.PICTURES) as pictures:
        for split, images in listed.items():
            selection = select(images, present, params.images, split)
            selection.save(paths.sentences(split, folder))
            shown = [] if is_train(split) else [image for image in selection.images if image]
            shown = [image for image in shown if image in files]
            for image in shown[:PICTURES_A_SPLIT]:
                save_small_copy(files[image], paths.picture(image, pictures))


if __name__ == "__main__":
    run_stage(main)
