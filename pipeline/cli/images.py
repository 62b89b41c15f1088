"""Commands on images and their features."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def extract(
    places: Annotated[list[Path], Argument(metavar="IMAGE_OR_DIR...")],
    out: Annotated[Path, Option("--out", "-o", help="The HDF5 store to write.")],
    detector: Annotated[
        str,
        Option(
            help="butd, detr, noise, plugins/FILE.py:Class, or the encoder that --weights names."
        ),
    ] = "butd",
    weights: Annotated[str | None, Option(help="A path or a hub name.")] = None,
    selection: Annotated[Literal["caffe", "port"], Option(help="BUTD's rule.")] = "caffe",
    boxes: Annotated[
        Path | None, Option(help="JSON from image id to XYXY boxes, to describe those instead.")
    ] = None,
    dtype: Literal["float16", "float32"] = "float16",
    precision: Annotated[
        Literal["float32", "float16", "int8"],
        Option(help="Of the arithmetic. float16 is for GPUs, int8 for BUTD on CPUs."),
    ] = "float32",
    regions: Annotated[int, Option(min=1, help="At most so many an image.")] = 36,
    short_side: Annotated[int | None, Option(min=32, help="BUTD: 600; DETR: 320.")] = None,
    long_side: Annotated[int | None, Option(min=32, help="5/3 of the short side.")] = None,
    proposals: Annotated[int | None, Option(min=1, help="BUTD: 300.")] = None,
    labels: Annotated[Path | None, Option(help="BUTD's objects_vocab.txt.")] = None,
    output: Annotated[
        Literal["grid", "pooled", "posteriors"] | None, Option(help="An encoder's. Default: grid.")
    ] = None,
    layer: Annotated[int | None, Option(min=0, help="The grid's. Default: the last.")] = None,
    grid: Annotated[int | None, Option(min=1, help="Cells a side to average it down to.")] = None,
    width: Annotated[int | None, Option(min=1, help="Of noise: 2048.")] = None,
) -> None:
    """Extract region features. An interrupted run continues where it stopped.

    \b
    Example:
      simmt extract photos -o photos.h5 --detector detr
      simmt extract photos -o res4.h5 --detector encoder --weights timm/resnet50.a1_in1k --layer 3
    """
    import shutil

    from pydantic import ValidationError

    from simmt.common.atomic import refuse_overwriting, remove_leftovers
    from simmt.common.errors import InputError
    from simmt.features.detectors import open_extractor
    from simmt.features.settings import ExtractorSettings
    from simmt.pipeline.common import machine
    from simmt.pipeline.corpus.image_files import find_images
    from simmt.pipeline.extraction.box_file import read_box_file
    from simmt.pipeline.extraction.replacing import keep_if_not_covered
    from simmt.pipeline.extraction.runner import Extraction, add_labels
    from simmt.pipeline.workcache.keys import files_key

    if not (images := find_images(places)):
        raise InputError(f"There are no images in {places[0]}. Name JPEG, PNG or WebP files.")
    refuse_overwriting(
        out, [*images.values(), *filter(None, (boxes, labels)), Path(weights or ".")]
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
    machine.reuse_freed_memory()
    extractor = open_extractor(settings, machine.device())
    if labels:
        add_labels(extractor, labels)
    remove_leftovers(out)
    keep_if_not_covered(out, given or images, "given" if given else "detected")
    work = out.with_name(f".{out.name}.work")
    extraction = Extraction(extractor, dtype, work)
    if boxes and given:
        extraction.pool(images, out, given, files_key([boxes]))
    else:
        extraction.detect(images, out, soon_needed={})
    shutil.rmtree(work, ignore_errors=True)
    print(f"{out}: {len(given or images):,} images")


def show(
    store: Annotated[Path, Argument(help="A feature store.")],
    image: Annotated[Path, Argument(help="An image file whose id is in the store.")],
    out: Annotated[Path | None, Option("--out", "-o", help="Default: ID-regions.png.")] = None,
    top: Annotated[int | None, Option(min=1, help="Draw only the first so many.")] = None,
) -> None:
    """Draw an image's regions with their labels, into a PNG.

    \b
    Example:
      simmt show photos.h5 photos/1018148011.jpg --top 10
    """
    from simmt.common.atomic import atomic_file, refuse_overwriting
    from simmt.common.errors import InputError
    from simmt.features.drawing import draw_regions
    from simmt.features.images import load_image
    from simmt.features.store import FeatureStore
    from simmt.pipeline.corpus.image_files import image_id

    features, name = FeatureStore(store), image_id(image.name)
    if name not in features:
        raise InputError(f"{store} has no image {name}. Name one that was extracted into it.")
    out = out or Path(f"{name}-regions.png")
    if out.suffix.lower() != ".png":
        raise InputError(f"{out} would be a PNG. End its name in .png.")
    refuse_overwriting(out, [store, image])
    picture = draw_regions(load_image(image), features[name], features.object_labels, top)
    with atomic_file(out) as partial:
        picture.save(partial, "PNG")
    print(out)
