"""Commands that extract features, draw them, and exchange them with other tools."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from PIL.Image import Image


def extract(
    places: Annotated[list[Path], Argument(metavar="IMAGE_OR_DIR...")],
    out: Annotated[Path, Option("--out", "-o", help="The HDF5 store to write.")],
    detector: Annotated[
        str,
        Option(
            help="butd, detr, noise, plugins/FILE.py:Class, or the encoder that --weights names. "
            "With descriptions, give a file of them in place of the images."
        ),
    ] = "butd",
    weights: Annotated[
        str | None,
        Option(help="The detector's weights: a path, or a name on the Hugging Face hub."),
    ] = None,
    selection: Annotated[
        Literal["caffe", "port"], Option(help="The rule by which BUTD chooses its regions.")
    ] = "caffe",
    boxes: Annotated[
        Path | None,
        Option(help="Describe given boxes: a JSON file from each image id to its XYXY boxes."),
    ] = None,
    dtype: Annotated[
        Literal["float16", "float32"], Option(help="The type that features are stored in.")
    ] = "float16",
    precision: Annotated[
        Literal["float32", "float16", "bfloat16", "int8", "auto"],
        Option(
            help="The type to compute in. auto takes float16 for a detector on a GPU, bfloat16 "
            "where the hardware has it, and else float32. int8 only keeps the features that "
            "earlier releases made so."
        ),
    ] = "float32",
    regions: Annotated[int, Option(min=1, help="The most regions to keep of an image.")] = 36,
    short_side: Annotated[
        int | None,
        Option(
            min=32,
            help="Scale images to this shorter side. Default: 600 pixels for BUTD, 320 for DETR.",
        ),
    ] = None,
    long_side: Annotated[
        int | None,
        Option(min=32, help="The limit on the longer side. Default: 5/3 of --short-side."),
    ] = None,
    proposals: Annotated[
        int | None, Option(min=1, help="How many boxes BUTD considers in each image. Default: 300.")
    ] = None,
    labels: Annotated[
        Path | None, Option(help="The names of BUTD's classes: its objects_vocab.txt.")
    ] = None,
    output: Annotated[
        Literal["grid", "pooled", "posteriors"] | None,
        Option(help="Which of the image encoder's outputs to store. Default: grid."),
    ] = None,
    layer: Annotated[
        int | None,
        Option(min=0, help="The encoder's layer to take the grid from. Default: the last."),
    ] = None,
    grid: Annotated[
        int | None, Option(min=1, help="Average the encoder's grid down to this many cells a side.")
    ] = None,
    width: Annotated[
        int | None, Option(min=1, help="The width of the noise detector's vectors. Default: 2048.")
    ] = None,
) -> None:
    """Extract region features. An interrupted run continues where it stopped.

    \b
    Example:
      simmt extract photos -o photos.h5 --detector detr
      simmt extract photos -o res4.h5 --detector encoder --weights timm/resnet50.a1_in1k --layer 3
    """
    import shutil
    from dataclasses import replace

    from pydantic import ValidationError

    from simmt.common.atomic import refuse_overwriting
    from simmt.common.errors import InputError
    from simmt.features.detectors import open_extractor
    from simmt.features.settings import DESCRIPTIONS, ExtractorSettings
    from simmt.pipeline.corpus.description_files import read_descriptions
    from simmt.pipeline.corpus.image_files import find_images
    from simmt.pipeline.extraction.own_images import keep_if_not_covered, read_box_file
    from simmt.pipeline.extraction.runner import Extraction, add_labels
    from simmt.pipeline.runtime.cache import WorkCache, files_key
    from simmt.pipeline.runtime.exclusive import sole_writer
    from simmt.pipeline.runtime.machine import Machine, reuse_freed_memory

    texts: dict[str, str] = {}
    images: dict[str, Path] = {}
    if detector == DESCRIPTIONS:
        if places[1:] or boxes or labels:
            raise InputError("Give one file of descriptions, without --boxes or --labels.")
        texts = read_descriptions(places[0])
    elif not (images := find_images(places)):
        raise InputError(f"There are no images in {places[0]}. Name JPEG, PNG or WebP files.")
    refuse_overwriting(
        out, [*places, *images.values(), *filter(None, (boxes, labels)), Path(weights or ".")]
    )
    given = read_box_file(boxes, images) if boxes else None
    try:
        settings = ExtractorSettings(
            detector=detector,
            weights=weights,
            regions=regions,
            short_side=short_side,
            long_side=long_side,
            selection=selection,
            proposals=proposals,
            precision=precision,
            output=output,
            layer=layer,
            grid=grid,
            width=width,
        )
    except ValidationError as error:
        raise InputError(f"Cannot extract: {error.errors()[0]['ctx']['error']}") from None
    if boxes and not settings.has_boxes:
        raise InputError(f"The output {output} is one vector an image. Drop --boxes.")
    reuse_freed_memory(os.environ)
    machine = Machine.from_environment(os.environ)
    extractor = open_extractor(settings, machine.device)
    if labels:
        add_labels(extractor, labels)
    work = out.parent / f".{out.name}.work"
    machine = replace(machine, cache=WorkCache(work))
    with sole_writer(out):
        keep_if_not_covered(out, given or texts or images, "given" if given else "detected")
        extraction = Extraction(extractor, dtype, machine, out, folder=".")
        if boxes and given:
            extraction.pool(images, given, files_key([boxes]))
        elif texts:
            extraction.read(texts)
        else:
            extraction.detect(images, soon_needed={})
        shutil.rmtree(work, ignore_errors=True)
    print(f"{out}: {len(given or texts or images):,} images")


def show(
    store: Annotated[Path | None, Argument(help="A feature store.")] = None,
    image: Annotated[Path | None, Argument(help="An image file whose id is in the store.")] = None,
    split: Annotated[
        str, Option(help="The split of this workspace that --line counts in.")
    ] = "train",
    line: Annotated[
        int | None,
        Option(min=1, help="Draw this sentence's boxes with their words, in place of a store's."),
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="The PNG to write. Default: ID-regions.png or SPLIT-LINE.png."),
    ] = None,
    top: Annotated[
        int | None, Option(min=1, help="Draw only this many regions, from the first.")
    ] = None,
    labels: Annotated[
        Path | None,
        Option(help="Class names, one a line. Default: the store's, or BUTD's in this workspace."),
    ] = None,
) -> None:
    """Draw an image's regions with their classes, or a sentence's boxes with their words.

    \b
    Example:
      simmt show photos.h5 photos/1018148011.jpg --top 10
      simmt show --split val --line 3
    """
    from simmt.common.atomic import atomic_file, refuse_overwriting
    from simmt.common.errors import InputError

    if store and image and not line:
        picture, name = _drawn_regions(store, image, top, labels)
    elif line and not (store or top or labels):
        picture, image = _drawn_sentence(split, line)
        name = f"{split}-{line}"
    else:
        raise InputError(
            "Give either a store and an image, or --split and --line in a workspace. --top and "
            "--labels are for a store."
        )
    out = out or Path(f"{name}.png")
    if out.suffix.lower() != ".png":
        raise InputError(f"{out} would be a PNG. End its name in .png.")
    refuse_overwriting(out, filter(None, [store, image, labels]))
    with atomic_file(out) as partial:
        picture.save(partial, "PNG")
    print(out)


def _drawn_regions(
    store: Path, image: Path, top: int | None, labels: Path | None
) -> tuple["Image", str]:
    """The picture, and a name for it."""
    from simmt.common.console import notice
    from simmt.common.errors import InputError
    from simmt.common.textfiles import read_text
    from simmt.features.drawing import draw_regions
    from simmt.features.images import load_image
    from simmt.features.store import FeatureStore
    from simmt.pipeline.corpus.image_files import image_id
    from simmt.pipeline.plan.paths import BUTD_LABELS

    features, name = FeatureStore(store), image_id(image.name)
    if name not in features:
        raise InputError(f"{store} has no image {name}. Name one that was extracted into it.")
    names, ids = features.object_labels, (regions := features[name]).object_ids
    is_butd = features.provenance.get("settings", {}).get("detector") == "butd"
    if not (labels or names) and is_butd and BUTD_LABELS.exists():
        labels = BUTD_LABELS
    if labels:
        names = [each.strip() for each in read_text(labels).strip().splitlines()]
        if ids is not None and (last := ids.max(initial=-1)) >= len(names):
            raise InputError(
                f"{labels} has {len(names):,} names, but {store} has a class {last}. Give the list "
                "of its own detector with --labels."
            )
    if ids is not None and not names:
        notice(
            f"{store} has no class names, so classes are numbered. Give their list with --labels. "
            f"For BUTD, `simmt fetch labels` downloads it to {BUTD_LABELS}."
        )
    return draw_regions(load_image(image), regions, names, top), f"{name}-regions"


def _drawn_sentence(name: str, line: int) -> tuple["Image", Path]:
    """The picture, and the image file that it was drawn on."""
    import html

    from simmt.common.errors import InputError
    from simmt.features.drawing import draw_sentence
    from simmt.features.images import load_image
    from simmt.pipeline.corpus.alignment import read_alignments
    from simmt.pipeline.corpus.image_files import find_images
    from simmt.pipeline.plan import paths
    from simmt.pipeline.systems import read_plan

    plan = read_plan(Path())
    if name not in plan.splits:
        raise InputError(f"There is no split {name}. Choose from {', '.join(plan.splits)}.")
    if not (file := plan.splits[name].alignments).exists():
        raise InputError(f"There is no {file}. Set `align: [entities]`, and run `dvc repro align`.")
    if line > len(alignments := read_alignments(file)):
        raise InputError(f"{name} has only {len(alignments):,} lines. Give a lower --line.")
    alignment, folder = alignments[line - 1], plan.params.inputs.images
    if not alignment.size:
        raise InputError(f"Line {line} of {name} matches no annotated caption. Choose another.")
    found = find_images([folder], [alignment.image]) if folder.exists() else {}
    # A clone that only pulled has the report's small copies of some pictures.
    if not (image := found.get(alignment.image, paths.picture(alignment.image))).exists():
        raise InputError(f"{folder} has no image {alignment.image}. Add it, or choose another.")
    words = [html.unescape(token).replace("@-@", "-") for token in alignment.tokens]
    pixels = load_image(image)
    return draw_sentence(pixels, alignment.boxes, alignment.size, words, alignment.links), image


def import_(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="TSV, .npz, .npy or .pth files, or folders with a .npz or .npy for each image.",
        ),
    ],
    out: Annotated[Path, Option("--out", "-o", help="The HDF5 store to write.")],
    images: Annotated[
        list[Path] | None,
        Option(
            metavar="LIST",
            help="The image of each row of an array. For a TSV or a folder, the images to keep.",
        ),
    ] = None,
    channels: Annotated[
        Literal["first", "last"] | None, Option(help="The axis of an array that holds the vectors.")
    ] = None,
    keep_zeros: Annotated[
        bool,
        Option(
            "--keep-zeros",
            help="Keep an array's all-zero regions, which are otherwise taken for padding.",
        ),
    ] = False,
    dtype: Annotated[
        Literal["float16", "float32"] | None,
        Option(help="The type to store features in. Default: float16 if all the files are."),
    ] = None,
    detector: Annotated[
        str | None,
        Option(help="A name for their detector. A model accepts only stores with its own name."),
    ] = None,
    labels: Annotated[Path | None, Option(help="Object names, such as objects_vocab.txt.")] = None,
) -> None:
    """Import features that another tool made, into one store.

    \b
    Example:
      simmt import flickr30k.tsv -o butd.h5 --dtype float16
      simmt import features/ -o butd.h5
      simmt import train.npz val.npz --images train.txt --images val.txt -o butd.h5
    """
    from simmt.common.atomic import refuse_overwriting
    from simmt.features.store import FeatureStore
    from simmt.pipeline.tools.exchange.importing import ImportOptions, import_features

    refuse_overwriting(out, [*files, *(images or []), *filter(None, [labels])])
    import_features(
        files, out, ImportOptions(images or [], channels, keep_zeros, dtype, detector, labels)
    )
    with FeatureStore(out) as store:
        print(f"{out}: {len(store):,} images, features of width {store.width:,}")


def export(
    store: Annotated[Path, Argument(help="A feature store.")],
    out: Annotated[
        Path, Option("--out", "-o", help="The file to write. It ends in .tsv, .npz, .npy or .pth.")
    ],
    images: Annotated[
        Path | None, Option(metavar="LIST", help="The image of each row. Default: all.")
    ] = None,
    layout: Annotated[
        Literal["lxmert", "caffe"], Option(help="Whose order of columns a TSV has.")
    ] = "lxmert",
    channels: Annotated[
        Literal["first", "last"],
        Option(help="The axis of a .npy or .pth array that holds the vectors."),
    ] = "last",
) -> None:
    """Export a store for other tools.

    \b
    Example:
      simmt export butd.h5 -o butd.tsv
      simmt export butd.h5 -o val.npz --images image_splits/val.txt
    """
    from simmt.common.atomic import refuse_overwriting
    from simmt.features.store import FeatureStore
    from simmt.pipeline.tools.exchange.exporting import export_features

    refuse_overwriting(out, [store, *filter(None, [images])])
    with FeatureStore(store) as features:
        count = export_features(features, out, images, layout, channels)
    print(f"{out}: {count:,} images")
