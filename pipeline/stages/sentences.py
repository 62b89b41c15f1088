"""Pair sentences with the images that are there, and apply `images.missing`."""

from simmt.atomic import atomic_folder
from simmt.errors import InputError, name_some
from simmt.features.image_files import find_images
from simmt.pipeline import machine, paths, stages
from simmt.pipeline.console import notice
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.params import Corpus, Images, Inputs
from simmt.pipeline.corpus.selection import select
from simmt.pipeline.corpus.textfiles import write_lines
from simmt.pipeline.params import StageParams, load

OUTCOMES = {"drop": "are left out for every system", "mask": "are kept, with no regions"}


class SentencesParams(StageParams):
    inputs: Inputs
    corpus: Corpus
    images: Images = Images()


def main() -> None:
    params = load(SentencesParams)
    dataset = Multi30k(params.inputs.multi30k)
    listed = {split: dataset.image_ids(stem) for split, stem in params.corpus.splits.items()}
    present = find_images([params.inputs.images], set().union(*listed.values()))

    lacking: list[str] = []
    for split, images in listed.items():
        missing = [image for image in images if image not in present]
        if len(missing) == len(images):
            notice(f"{split}: no images, so only text-only systems can use it.")
        elif missing and params.images.missing == "error":
            lacking += missing
        elif missing:
            notice(
                f"{split}: {len(missing):,} of {len(images):,} sentences have no image and "
                f"{OUTCOMES[params.images.missing]}."
            )
    if lacking:
        listing = machine.work_folder() / "missing-images.txt"
        write_lines(listing, lacking)
        raise InputError(
            f"{len(lacking):,} images are not under {params.inputs.images}: {name_some(lacking)} "
            f"({listing} lists them all). Add them, or set images.missing to drop or mask."
        )

    with atomic_folder(paths.SENTENCES) as folder:
        for split, images in listed.items():
            select(images, present, params.images).save(paths.sentences(split, folder))


if __name__ == "__main__":
    stages.run(main)
