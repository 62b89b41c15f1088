"""Making a feature set's two stores: of the detected regions, and of the annotated boxes."""

from collections.abc import Collection
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.features.detectors import open_extractor
from simmt.features.regions import as_boxes
from simmt.features.store import write_store
from simmt.pipeline.corpus.alignment import boxes_by_image, read_alignments
from simmt.pipeline.corpus.description_files import read_descriptions
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.extraction.imported import adopt, imported_images, imported_stores
from simmt.pipeline.extraction.runner import Extraction, GivenBoxes, add_labels
from simmt.pipeline.plan import TRAIN, VAL, Plan, PlannedFeatures, paths
from simmt.pipeline.runtime.cache import files_key
from simmt.pipeline.runtime.machine import Machine


def make_detected(plan: Plan, features: PlannedFeatures, machine: Machine) -> None:
    out = features.store("detected")
    if store := features.settings.store:
        adopt(plan.root / store, _selected_ids(plan, imported_images(plan.root) or ()), out)
        return
    if file := features.settings.file:
        wanted = sorted(_selected_ids(plan, texts := read_descriptions(plan.root / file)))
        if gone := [image for image in wanted if image not in texts]:
            raise InputError(f"{file} lacks the images {name_some(gone)}. Run `dvc repro`.")
        _extraction(features, machine, out).read({image: texts[image] for image in wanted})
        return
    images = _selected_images(plan)
    # The gold boxes only fill the work cache for the next stage; this output does not use them.
    soon_needed = _gold_boxes(plan) if features.describes_boxes else {}
    extraction = _extraction(features, machine, out)
    with machine.cache.timing(features.settings.model_dump_json(), extraction.timed_images):
        extraction.detect(images, soon_needed)


def make_gold(plan: Plan, features: PlannedFeatures, machine: Machine) -> None:
    # Training reads the alignments too; their digest in this store reruns it when they change.
    out, origin = features.store("gold"), files_key(s.alignments for s in plan.splits.values())
    if not features.describes_boxes:
        write_store(out, [], {"regions": "given", "boxes_digest": origin})
        return
    images = _selected_images(plan)
    _extraction(features, machine, out).pool(images, _gold_boxes(plan), origin)


def _extraction(features: PlannedFeatures, machine: Machine, out: Path) -> Extraction:
    settings, labels = features.settings, features.root / paths.BUTD_LABELS
    extractor = open_extractor(settings.extractor_settings(), machine.device, features.root)
    if settings.detector == "butd" and labels.exists():
        add_labels(extractor, labels)
    return Extraction(extractor, settings.dtype, machine, out)


def _selected_ids(plan: Plan, own: Collection[str]) -> set[str]:
    """`own` are the images that this feature set has."""
    selections = {name: Selection.load(split) for name, split in plan.all_splits.items()}
    for split in (TRAIN, VAL):
        if not selections[split].has_images and (files := plan.description_files):
            raise InputError(
                f"No image of {split} is described in {files[0]} and there for all other features. "
                "Name the images as its image list does."
            )
        if not selections[split].has_images and imported_stores(plan.root):
            raise InputError(
                f"No image of {split} is in every store under {paths.IMPORTED}. Import features "
                "whose ids are those of its image list."
            )
        if not selections[split].has_images:
            raise InputError(
                f"No image of {split} is under {plan.params.inputs.images}. Link the images there, "
                "or make a workspace with `simmt init --text-only`."
            )
    ids = {image for each in selections.values() for image in each.images if image}
    if plan.sets_differ and (lacking := ids.difference(own)):
        notice(f"This feature set lacks {len(lacking):,} of {len(ids):,} images, and masks them.")
        return ids - lacking
    return ids


def _selected_images(plan: Plan) -> dict[str, Path]:
    folder = plan.root / plan.params.inputs.images
    listed = {image for each in plan.all_splits.values() for image in Selection.load(each).images}
    wanted = _selected_ids(plan, images := find_images([folder], {*filter(None, listed)}))
    if gone := sorted(wanted - images.keys()):
        remedy = "Add them, or empty data/imported." if imported_stores(plan.root) else "Run again."
        raise InputError(f"{folder} lacks the images {name_some(gone)}. {remedy}")
    return images


def _gold_boxes(plan: Plan) -> dict[str, GivenBoxes]:
    files = [split.alignments for split in plan.splits.values()]
    alignments = [each for file in files if file.exists() for each in read_alignments(file)]
    sizes = {each.image: each.size for each in alignments if each.matched}
    return {
        image: GivenBoxes(as_boxes(boxes), sizes[image])
        for image, boxes in boxes_by_image(alignments).items()
    }
