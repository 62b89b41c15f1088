"""Link the source tokens of every split to the boxes of Flickr30k Entities."""

from collections import Counter

from simmt.common.atomic import atomic_folder, write_json
from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.aligner import align_file
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import TRAIN
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine) -> None:
    params = plan.params
    dataset, entities = Multi30k(params.inputs.multi30k), Entities(params.inputs.entities)
    if not dataset.has_list(train := params.corpus.splits[TRAIN]):
        raise InputError(
            f"Boxes need the image list {dataset.list_file(train)}. Add it, or set `align: []`."
        )
    counts = {}
    with atomic_folder(paths.ALIGNMENTS) as folder:
        for name, split in plan.splits.items():
            images, lines = (
                dataset.image_ids(split.stem),
                read_lines(split.text(params.corpus.source)),
            )
            out = paths.alignments(name, folder)
            counts[name] = align_file(out, images, lines, entities, name, machine.workers)
    write_json(paths.COVERAGE, counts)
    # A file for each split and few keys, since `dvc metrics show` makes a column of every key.
    with atomic_folder(paths.RESULTS / "coverage") as folder:
        for name, count in counts.items():
            write_json(folder / f"{name}.json", _percentages(Counter(count)))


def _percentages(count: Counter[str]) -> dict[str, float]:
    matched = count["sentences"] - count["unmatched_sentences"]
    return {
        "matched": round(100 * matched / max(count["sentences"], 1), 3),
        "aligned": round(100 * count["aligned_words"] / max(count["words"], 1), 2),
    }


if __name__ == "__main__":
    run_stage(main)
