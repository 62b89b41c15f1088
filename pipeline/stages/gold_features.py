"""Describe the annotated boxes that the sentences mention."""

from simmt.features.store import write_store
from simmt.pipeline.common import paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.extraction.feature_sets import (
    FeaturesParams,
    gold_boxes,
    open_extraction,
    selected_images,
)
from simmt.pipeline.workcache.keys import files_key


def main(name: str) -> None:
    params = load(FeaturesParams)
    # Training reads the alignments too; their digest in this store reruns it when they change.
    origin = files_key(paths.alignments(split) for split in params.corpus.splits)
    if not params.features[name].describes_boxes:
        write_store(paths.store(name, "gold"), [], {"regions": "given", "boxes_digest": origin})
        return
    images = selected_images(params)
    extraction = open_extraction(params.features[name])
    extraction.pool(images, paths.store(name, "gold"), gold_boxes(params), origin)


if __name__ == "__main__":
    run_stage(main)
