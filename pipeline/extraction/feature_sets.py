"""What the two feature stages share: a named set's settings, its images and their gold boxes."""

from pathlib import Path

from simmt.common.errors import InputError, name_some
from simmt.features.boxes import as_boxes
from simmt.features.detectors import open_extractor
from simmt.pipeline.common import machine, paths
from simmt.pipeline.common.params import Name, StageParams
from simmt.pipeline.corpus.alignment import boxes_by_image, read_alignments
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.corpus.params import TRAIN, VAL, Corpus, Inputs
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.extraction.imported import imported_stores
from simmt.pipeline.extraction.params import FeatureSet
from simmt.pipeline.extraction.runner import Extraction, GivenBoxes, add_labels


class FeaturesParams(StageParams):
    inputs: Inputs
    corpus: Corpus
    features: dict[Name, FeatureSet]


def open_extraction(feature_set: FeatureSet) -> Extraction:
    extractor = open_extractor(feature_set.extractor_settings(), machine.device())
    if feature_set.detector == "butd" and (labels := paths.BUTD_LABELS).exists():
        add_labels(extractor, labels)
    return Extraction(extractor, feature_set.dtype, machine.work_folder() / "features")


def selected_ids(params: FeaturesParams) -> set[str]:
    selections = {split: Selection.load(split) for split in params.corpus.splits}
    for split in (TRAIN, VAL):
        if not selections[split].has_images and imported_stores():
            raise InputError(
                f"No image of {split} is in every store under {paths.IMPORTED}. Import features "
                "whose ids are those of its image list."
            )
        if not selections[split].has_images:
            raise InputError(
                f"No image of {split} is under {params.inputs.images}. Link the images there, or "
                "make a workspace with `simmt init --text-only`."
            )
    return {image for each in selections.values() for image in each.images if image}


def selected_images(params: FeaturesParams) -> dict[str, Path]:
    wanted = selected_ids(params)
    images = find_images([params.inputs.images], wanted)
    if gone := sorted(wanted - images.keys()):
        remedy = "Add them, or empty data/imported." if imported_stores() else "Run again."
        raise InputError(f"{params.inputs.images} lacks the images {name_some(gone)}. {remedy}")
    return images


def gold_boxes(params: FeaturesParams) -> dict[str, GivenBoxes]:
    files = [paths.alignments(split) for split in params.corpus.splits]
    alignments = [each for file in files if file.exists() for each in read_alignments(file)]
    sizes = {each.image: each.size for each in alignments if each.matched}
    return {
        image: GivenBoxes(as_boxes(boxes), sizes[image])
        for image, boxes in boxes_by_image(alignments).items()
    }
