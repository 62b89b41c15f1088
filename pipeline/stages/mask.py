"""Find the source words that one mask hides."""

import json
from dataclasses import astuple

from simmt.common.atomic import atomic_folder, write_text
from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.pipeline.corpus.alignment import read_alignments
from simmt.pipeline.corpus.masks import Masked
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import TRAIN, VAL
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine, mask: str) -> None:
    with atomic_folder(paths.MASKS / mask) as folder:
        for split in plan.splits:
            found = [Masked.of(each, mask) for each in read_alignments(paths.alignments(split))]
            hidden = sum(len(each.hidden) for each in found)
            if not hidden and split in (TRAIN, VAL):
                raise InputError(f"{mask} hides no word of {split}. Take it out of probes.masks.")
            write_text(folder / paths.masks(mask, split).name, json.dumps([*map(astuple, found)]))
            notice(f"{split}: {hidden:,} words are hidden.")


if __name__ == "__main__":
    run_stage(main)
