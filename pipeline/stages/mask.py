"""Find the source words that one mask hides."""

import json
from dataclasses import astuple

from simmt.common.atomic import atomic_folder, write_text
from simmt.common.errors import InputError
from simmt.pipeline.common import paths
from simmt.pipeline.common.console import notice
from simmt.pipeline.common.params import StageParams, load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.corpus.alignment import read_alignments
from simmt.pipeline.corpus.masks import Masked
from simmt.pipeline.corpus.params import TRAIN, VAL, Corpus


class MaskParams(StageParams):
    corpus: Corpus


def main(mask: str) -> None:
    with atomic_folder(paths.MASKS / mask) as folder:
        for split in load(MaskParams).corpus.splits:
            found = [Masked.of(each, mask) for each in read_alignments(paths.alignments(split))]
            hidden = sum(len(each.hidden) for each in found)
            if not hidden and split in (TRAIN, VAL):
                raise InputError(f"{mask} hides no word of {split}. Take it out of probes.masks.")
            write_text(folder / paths.masks(mask, split).name, json.dumps([*map(astuple, found)]))
            notice(f"{split}: {hidden:,} words are hidden.")


if __name__ == "__main__":
    run_stage(main)
