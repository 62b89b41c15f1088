"""Detect and describe the regions of every image in use, or take them from an imported store."""

from simmt.pipeline.common import paths
from simmt.pipeline.common.params import load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.extraction.feature_sets import (
    FeaturesParams,
    gold_boxes,
    open_extraction,
    selected_ids,
    selected_images,
)
from simmt.pipeline.extraction.imported import adopt


def main(name: str) -> None:
    params = load(FeaturesParams)
    if store := params.features[name].store:
        adopt(store, selected_ids(params), paths.store(name, "detected"))
        return
    images = selected_images(params)
    # The gold boxes only fill the work cache for the next stage; this output does not use them.
    soon_needed = gold_boxes(params) if params.features[name].describes_boxes else {}
    open_extraction(params.features[name]).detect(
        images, paths.store(name, "detected"), soon_needed
    )


if __name__ == "__main__":
    run_stage(main)
