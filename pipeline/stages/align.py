"""Link the source tokens of every split to the boxes of Flickr30k Entities."""

from collections import Counter

from simmt.common.atomic import atomic_folder, write_json
from simmt.common.errors import InputError
from simmt.pipeline.common import paths
from simmt.pipeline.common.params import StageParams, load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.common.textfiles import read_lines
from simmt.pipeline.corpus.aligner import align_file
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.params import TRAIN, Corpus, Inputs


class AlignParams(StageParams):
    inputs: Inputs
    corpus: Corpus


def main() -> None:
    params = load(AlignParams)
    dataset, entities = Multi30k(params.inputs.multi30k), Entities(params.inputs.entities)
    if not dataset.has_list(train := params.corpus.splits[TRAIN]):
        raise InputError(
            f"Boxes need the image list {dataset.list_file(train)}. Add it, or set `align: []`."
        )
    counts = {}
    with atomic_folder(paths.ALIGNMENTS) as folder:
        for split, stem in params.corpus.splits.items():
            lines = read_lines(paths.text(params.corpus.source, split))
            out = paths.alignments(split, folder)
            counts[split] = align_file(out, dataset.image_ids(stem), lines, entities, split)
    write_json(paths.COVERAGE, counts)
    # A file for each split and few keys, since `dvc metrics show` makes a column of every key.
    with atomic_folder(paths.RESULTS / "coverage") as folder:
        for split, count in counts.items():
            write_json(folder / f"{split}.json", _percentages(Counter(count)))


def _percentages(count: Counter[str]) -> dict[str, float]:
    matched = count["sentences"] - count["unmatched_sentences"]
    return {
        "matched": round(100 * matched / max(count["sentences"], 1), 3),
        "aligned": round(100 * count["aligned_words"] / max(count["words"], 1), 2),
    }


if __name__ == "__main__":
    run_stage(main)
