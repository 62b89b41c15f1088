"""The command that describes pictures."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def describe(
    model: Annotated[Path, Argument(metavar="MODEL", help="The folder of a model that describes.")],
    images: Annotated[
        list[Path], Argument(metavar="IMAGE...", help="The pictures; with --features, their ids.")
    ],
    beam: Annotated[int, Option(min=1, help="The size of the beam.")] = 5,
    draw: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also draw where each word looked, as DIR/IMAGE.png."),
    ] = None,
    features: Annotated[
        Path | None, Option(metavar="STORE", help="Take regions from here, not from a detector.")
    ] = None,
    tokens: Annotated[bool, Option("--tokens", help="Print Moses tokens.")] = False,
    weights: Annotated[str | None, Option(help="The detector's weights, if they moved.")] = None,
    trust_code: Annotated[
        bool, Option("--trust-code", help="Run the code in the plugins/ of a model's own folder.")
    ] = False,
) -> None:
    """Describe each picture in one sentence, and print a line for each.

    \b
    Example:
      simmt describe results/models/de/ours-siglip-1 dog.jpg beach.jpg --draw looks
    """
    from simmt.common.atomic import atomic_file
    from simmt.common.errors import InputError
    from simmt.features.attention_picture import draw_attention
    from simmt.features.for_model import Detector
    from simmt.features.images import image_size, load_image
    from simmt.model import Describer, Translator
    from simmt.model.text.reader import unescape
    from simmt.pipeline.cli.text import print_lines
    from simmt.pipeline.corpus.image_files import image_id
    from simmt.pipeline.extraction.from_store import store_for_model
    from simmt.pipeline.runtime.machine import Machine

    names = [image_id(image.name) for image in images]
    for image in images if draw or not features else ():
        image_size(image)  # a bad picture shows before anything is printed
    drawings = {
        image: draw / f"{name}.png" for image, name in zip(images, names, strict=True) if draw
    }
    if len({*drawings.values()}) < len(drawings):
        raise InputError("Two pictures have the same name, so --draw would keep one. Rename one.")
    if kept := [image for image, out in drawings.items() if out.exists() and out.samefile(image)]:
        raise InputError(f"--draw would write over {kept[0]}. Name another folder.")

    device = Machine.from_environment(os.environ).device
    describer = Describer(translator := Translator.load(model, device, trust_code=trust_code))
    provenance = translator.features or {}
    if features:
        found = map(store_for_model(features, names, model, provenance).__getitem__, names)
    else:
        found = map(Detector(provenance, model, weights, device).regions, images)
    for image, regions in zip(images, found, strict=True):
        (made,) = describer.describe([regions], beam)
        if draw:
            looks = describer.attention(made.words, regions).numpy()
            sheet = draw_attention(load_image(image), regions, [*map(unescape, made.words)], looks)
            with atomic_file(drawings[image]) as partial:
                sheet.save(partial, "PNG")
        print_lines([" ".join(made.words) if tokens else made.text])
