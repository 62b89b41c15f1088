"""Detect and describe the regions of every image in use."""

from simmt.pipeline import paths, stages
from simmt.pipeline.feature_sets import FeaturesParams, gold_boxes, open_extraction, selected_images
from simmt.pipeline.params import load


def main(name: str) -> None:
    params = load(FeaturesParams)
    images = selected_images(params)
    # The gold boxes only fill the work cache for the next stage; this output does not use them.
    soon_needed = gold_boxes(params)
    open_extraction(params.features[name]).detect(
        images, paths.store(name, "detected"), soon_needed
    )


if __name__ == "__main__":
    stages.run(main)
