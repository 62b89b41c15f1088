"""Commands on captions."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

STDIN = "standard input"
Tokenised = Annotated[
    bool, Option("--tokenised", help="The lines are Moses tokens already, and not raw text.")
]


def input_batches() -> Iterator[list[str]]:
    """Standard input: line by line from a terminal, otherwise all at once."""
    from simmt.common.textfiles import decode_lines, read_limited

    source = sys.stdin.buffer
    for data in source if source.isatty() else [read_limited(source, STDIN)]:
        yield decode_lines(data, STDIN)


def print_lines(lines: list[str]) -> None:
    print_now("".join(f"{line}\n" for line in lines))


def print_now(text: str) -> None:
    """In UTF-8, whatever the locale."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def tokenize(
    lang: Annotated[str, Option(help="A language code, such as de.")], tokenised: Tokenised = False
) -> None:
    """Apply the paper's Moses preprocessing, stdin to stdout.

    \b
    Example:
      simmt tokenize --lang de < raw.de > tokens.de
    """
    from simmt.pipeline.corpus.tokens import check_lang, tokenize_lines

    check_lang(lang)
    for lines in input_batches():
        print_lines(tokenize_lines(lines, lang, STDIN, tokenised=tokenised))


def align(
    entities: Annotated[Path, Option(help="Flickr30k Entities: zip or folder.")],
    text: Annotated[Path, Option(help="Raw sentences, one a line.")],
    images: Annotated[Path, Option(help="The image of each line.")],
    jsonl: Annotated[Path, Option(help="The file to write.")],
    lang: Annotated[str, Option(help="The language of the sentences and captions.")] = "en",
    tokenised: Tokenised = False,
) -> None:
    """Link each token of each sentence to its boxes, and print the coverage.

    \b
    Example:
      simmt align --entities annotations.zip --text raw/val.en.gz \\
        --images image_splits/val.txt --jsonl val.jsonl
    """
    import json

    from simmt.common.atomic import refuse_overwriting
    from simmt.common.textfiles import read_parallel_lines
    from simmt.pipeline.corpus.aligner import align_file
    from simmt.pipeline.corpus.entities import Entities
    from simmt.pipeline.corpus.image_files import read_image_list
    from simmt.pipeline.corpus.tokens import check_lang, tokenize_lines
    from simmt.pipeline.runtime.machine import Machine

    check_lang(lang)
    refuse_overwriting(jsonl, [entities, text, images])
    image_ids, annotations = read_image_list(images), Entities(entities)
    given = read_parallel_lines(text, len(image_ids), images)
    lines = tokenize_lines(given, lang, str(text), tokenised=tokenised)
    workers = Machine.from_environment(os.environ).workers
    print(
        json.dumps(align_file(jsonl, image_ids, lines, annotations, str(text), workers), indent=2)
    )
