"""Commands that translate sentences and describe pictures."""

import json
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from io import BufferedReader
from pathlib import Path
from typing import Annotated, Literal, cast

from typer import Argument, Option

from simmt.pipeline.cli.text import STDIN, Tokenised, print_lines

LINES_AT_ONCE = 1024  # bounds the features in memory

Store = Annotated[
    Path | None, Option(metavar="STORE", help="Take regions from here, not from a detector.")
]
ImageList = Annotated[
    Path | None, Option(metavar="LIST", help="A file that names the image of each line.")
]
ImageFolder = Annotated[
    Path | None, Option(metavar="DIR", help="The photographs that --images names.")
]
Descriptions = Annotated[
    Path | None,
    Option(metavar="FILE", help="A text about each of --images: JSON, JSON lines or a table."),
]
AsTokens = Annotated[bool, Option("--tokens", help="Print Moses tokens.")]
Weights = Annotated[str | None, Option(help="The detector's weights, if they moved.")]
TrustCode = Annotated[bool, Option("--trust-code", help="Run plugins that came with the model.")]
Precision = Annotated[
    Literal["float32", "int8"],
    Option(help="The type to compute in. On a CPU, int8 is faster and changes a few words."),
]


def translate(
    models: Annotated[
        list[Path], Argument(metavar="MODEL...", help="A model's folder; several make an ensemble.")
    ],
    wait_k: Annotated[
        int | None, Option(min=1, help="Words to read before writing. Default: the whole sentence.")
    ] = None,
    policy: Annotated[
        str | None,
        Option(help="A policy to use in place of --wait-k, such as wait-1-to-2-65."),
    ] = None,
    beam: Annotated[
        int, Option(min=1, help="The size of the beam. Only whole sentences can use one above 1.")
    ] = 1,
    image: Annotated[
        Path | None,
        Option(help="The picture that all the lines describe; with --features, its id."),
    ] = None,
    features: Store = None,
    images: ImageList = None,
    image_folder: ImageFolder = None,
    description: Annotated[
        str | None,
        Option(metavar="TEXT", help="In place of --image, for a model that reads descriptions."),
    ] = None,
    descriptions: Descriptions = None,
    tokens: AsTokens = False,
    delays: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write each line's words and delays, as JSON lines."),
    ] = None,
    weights: Weights = None,
    tokenised: Tokenised = False,
    trust_code: TrustCode = False,
    live: Annotated[
        bool,
        Option(
            "--live",
            help="Print each word as soon as the policy releases it. The default policy is then "
            "the model's learnt one, if it has one.",
        ),
    ] = False,
    precision: Precision = "float32",
) -> None:
    """Translate raw lines from stdin into detokenised text. Each is answered as it arrives.

    \b
    Example:
      echo "A red star lies above a blue heart." |
        simmt translate results/models/de/nmt-1 --wait-k 2
      simmt translate results/models/de/mmt-butd-1 --features test.h5 --images test.txt < test.en
      simmt translate results/models/de/mmt-butd-1 --images test.txt --image-folder photos \\
        --wait-k 2 --delays delays.jsonl < test.en
      simmt translate results/models/cs/mmt-descriptions-1 --wait-k 1 \\
        --description "A woman is riding a horse." < lines.en
      some-transcriber | simmt translate results/models/de/nmt-1 --wait-k 2 --live
    """
    from simmt.common.atomic import refuse_overwriting
    from simmt.common.console import notice
    from simmt.common.errors import InputError
    from simmt.common.textfiles import arriving_lines, arriving_text, write_lines
    from simmt.features.settings import reads_text
    from simmt.model import TextStream, TextTranslation, TextTranslator, Translation, Translator
    from simmt.model.policies import WholeSentence, chosen_policy
    from simmt.pipeline.cli.live import TokenStream, translate_live
    from simmt.pipeline.cli.pictures import listed_pictures
    from simmt.pipeline.corpus.tokens import is_moses_output, tokenize_lines
    from simmt.pipeline.runtime.machine import Machine

    # A mistake in these shows before any input is read.
    if chosen_policy(wait_k, policy) != WholeSentence() and beam > 1:
        option = "--policy" if policy else "--wait-k"
        raise InputError(f"Beam search needs the whole sentence. Remove --beam or {option}.")
    if live and beam > 1:
        raise InputError("Beam search cannot release a word early. Remove --beam or --live.")
    if live and tokenised:
        raise InputError("--live reads raw text. Remove --tokenised or --live.")
    if images and image:
        raise InputError("--image is one picture for all the lines. Remove it or --images.")
    if description is not None and (image or images or features):
        raise InputError(
            "--description stands for the picture of all the lines. Remove it, or else --image, "
            "--images and --features."
        )
    if delays:
        inputs = [images, image, features, descriptions, Path("/dev/stdin")]
        refuse_overwriting(delays, filter(None, inputs))
    device = Machine.from_environment(os.environ).device
    pictures = listed_pictures(images, image_folder, features, descriptions, weights, device)
    # Whole lines are checked below, with their numbers. Live text is checked by its reader.
    translator = Translator.load(
        models, device, trust_code=trust_code, precision=precision, check_tokens=live and not tokens
    )
    if live and not (wait_k or policy) and translator.has_learnt_policy:
        policy = translator.simultaneous_policy
    model, source = models[0], translator.source_lang
    stdin, detokenising = cast(BufferedReader, sys.stdin.buffer), TextTranslator(translator)
    batches: Iterable[tuple[int, list[str]]] = arriving_lines(stdin, STDIN)
    listed, shared = None, None  # the regions of each line, or else of all
    if not (provenance := translator.features):
        if ignored := features or image or image_folder or descriptions or description:
            notice(f"{model} is text-only, so it ignores {ignored}.")
    elif pictures:
        if not live:  # nothing is done until the lines are known to match the list
            count = len(pictures.images)
            batches = [(1, _as_listed((lines for _, lines in batches), count, images))]
        listed = pictures.regions_for(model, provenance)
    elif features:
        from simmt.pipeline.extraction.from_store import only_image, store_for_model

        store = store_for_model(features, [], model, provenance)
        shared = store[only_image(store, image)]
    elif reads_text(provenance):
        if description is None:
            raise InputError(
                f"{model} translates with a description of the picture. Give --description TEXT, "
                "or else --images with --descriptions."
            )
        from simmt.features.for_model import Detector

        shared = Detector(provenance, model, weights, device).regions(description=description)
    elif image:
        from simmt.pipeline.extraction.own_images import features_for_model

        shared = features_for_model(image, model, provenance, weights, device)
    else:
        raise InputError(
            f"{model} translates with a picture. Give --image or --features, or else --images "
            "with --image-folder."
        )

    def open_line(number: int) -> TextStream | TokenStream:
        if listed and number > len(listed):
            raise InputError(f"{images} has no image for line {number}. List one for each.")
        regions = listed[number - 1] if listed else shared
        if tokens:
            return TokenStream(translator.stream(wait_k, regions, policy=policy), source)
        return detokenising.stream(wait_k, regions, policy=policy)

    def translate_batches() -> Iterator[Translation | TextTranslation]:
        for first, lines in batches:
            sentences = tokenize_lines(lines, source, STDIN, tokenised=tokenised, first=first)
            texts = [
                sentence.split() if tokens or tokenised or is_moses_output(line) else line
                for line, sentence in zip(lines, sentences, strict=True)
            ]
            for start in range(0, len(lines), LINES_AT_ONCE):
                part = texts[rows := slice(start, start + LINES_AT_ONCE)]
                regions = listed[rows] if listed else [shared] * len(part)
                chosen = translator if tokens else detokenising
                made = chosen.translate(part, wait_k, regions, policy=policy, beam=beam)
                print_lines([each.text for each in made])
                yield from made

    made = translate_live(arriving_text(stdin, STDIN), open_line) if live else translate_batches()
    if delays:
        logged = ({"text": each.text, "words": each.words, "delays": each.delays} for each in made)
        write_lines(delays, (json.dumps(each, ensure_ascii=False) for each in logged))
    else:
        deque(made, maxlen=0)


def _as_listed(batches: Iterable[list[str]], count: int, images: Path | None) -> list[str]:
    from simmt.common.errors import InputError
    from simmt.common.textfiles import filled_length

    lines = [line for batch in batches for line in batch]
    if not filled_length(lines) <= count <= len(lines):
        raise InputError(
            f"Standard input has {len(lines):,} lines but {images} has {count:,}. "
            "They must match line by line."
        )
    return lines[:count]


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
    features: Store = None,
    tokens: AsTokens = False,
    weights: Weights = None,
    trust_code: TrustCode = False,
) -> None:
    """Describe each picture in one sentence, and print a line for each.

    \b
    Example:
      simmt describe results/models/de/ours-siglip-1 dog.jpg beach.jpg --draw looks
    """
    from simmt.common.atomic import atomic_file
    from simmt.common.errors import InputError
    from simmt.features.drawing import draw_attention
    from simmt.features.for_model import Detector
    from simmt.features.images import image_size, load_image
    from simmt.model import Describer, Translator
    from simmt.model.text.reader import unescape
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
