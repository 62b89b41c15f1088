"""Link the source tokens of every split to the boxes of Flickr30k Entities."""

from simmt.atomic import atomic_folder, write_json
from simmt.pipeline import paths, stages
from simmt.pipeline.console import notice, progress
from simmt.pipeline.corpus.aligner import align, coverage, describe_unmatched
from simmt.pipeline.corpus.alignment import write_alignments
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.params import Corpus, Inputs
from simmt.pipeline.corpus.textfiles import read_lines
from simmt.pipeline.params import StageParams, load


class AlignmentsParams(StageParams):
    inputs: Inputs
    corpus: Corpus


def main() -> None:
    params = load(AlignmentsParams)
    dataset, entities = Multi30k(params.inputs.multi30k), Entities(params.inputs.entities)
    counts = {}
    with atomic_folder(paths.ALIGNMENTS) as folder:
        for split, stem in params.corpus.splits.items():
            lines = read_lines(paths.text(params.corpus.source, split))
            pairs = list(zip(dataset.image_ids(stem), lines, strict=True))
            alignments = [
                align(image, line.split(), entities)
                for image, line in progress(pairs, f"aligning {split}", unit="sentence")
            ]
            if unmatched := describe_unmatched(alignments, split):
                notice(unmatched)
            write_alignments(paths.alignments(split, folder), alignments)
            counts[split] = coverage(alignments)
    write_json(paths.COVERAGE, counts)


if __name__ == "__main__":
    stages.run(main)
