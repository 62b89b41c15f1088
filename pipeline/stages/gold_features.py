"""Describe the annotated boxes that the sentences mention."""

from simmt.pipeline import paths, stages
from simmt.pipeline.feature_sets import FeaturesParams, gold_boxes, open_extraction, selected_images
from simmt.pipeline.params import load


def main(name: str) -> None:
    params = load(FeaturesParams)
    images = selected_images(params)
    open_extraction(params.features[name]).pool(
        images, paths.store(name, "gold"), gold_boxes(params)
    )


if __name__ == "__main__":
    stages.run(main)
