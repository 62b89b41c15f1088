"""Find the source words that one mask hides."""

import json
from dataclasses import astuple

from simmt.common.atomic import atomic_folder, write_text
from simmt.common.console import notice
from simmt.pipeline.corpus.alignment import read_alignments
from simmt.pipeline.corpus.masks import masks_of
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine, mask: str) -> None:
    with atomic_folder(paths.MASKS / mask) as folder:
        for split in plan.splits:
            found = masks_of(read_alignments(paths.alignments(split)), mask, split)
            write_text(folder / paths.masks(mask, split).name, json.dumps([*map(astuple, found)]))
            notice(f"{split}: {sum(len(each.hidden) for each in found):,} words are hidden.")


if __name__ == "__main__":
    run_stage(main)
