"""Link the source tokens of every split to the boxes of Flickr30k Entities."""

from collections import Counter

from simmt.common.atomic import atomic_folder, write_json
from simmt.pipeline.corpus.aligner import align_splits
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine) -> None:
    with atomic_folder(paths.ALIGNMENTS) as folder:
        counts = align_splits(plan, plan.splits, folder, machine.workers)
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
