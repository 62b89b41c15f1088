"""Commands on captions."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option


def input_batches() -> Iterator[list[str]]:
    """Standard input: line by line from a terminal, otherwise all at once."""
    from simmt.pipeline.common.textfiles import decode, split_lines

    source = sys.stdin.buffer
    for data in source if source.isatty() else [source.read()]:
        yield split_lines(decode(data, "standard input"))


def print_lines(lines: list[str]) -> None:
    """In UTF-8, whatever the locale."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
    sys.stdout.buffer.flush()


def tokenize(lang: Annotated[str, Option(help="A language code, such as de.")]) -> None:
    """Apply the paper's Moses preprocessing, stdin to stdout.

    \b
    Example:
      simmt tokenize --lang de < raw.de > tokens.de
    """
    from simmt.pipeline.corpus import moses

    moses.check_lang(lang)
    for lines in input_batches():
        print_lines([" ".join(moses.tokenize(line, lang)) for line in lines])


def align(
    entities: Annotated[Path, Option(help="Flickr30k Entities: zip or folder.")],
    text: Annotated[Path, Option(help="Raw English sentences, one a line.")],
    images: Annotated[Path, Option(help="The image of each line.")],
    jsonl: Annotated[Path, Option(help="The file to write.")],
) -> None:
    """Link each token of each sentence to its boxes, and print the coverage.

    \b
    Example:
      simmt align --entities annotations.zip --text raw/val.en.gz \\
        --images image_splits/val.txt --jsonl val.jsonl
    """
    import json

    from simmt.common.atomic import refuse_overwriting
    from simmt.pipeline.common.textfiles import read_parallel_lines
    from simmt.pipeline.corpus import aligner, moses
    from simmt.pipeline.corpus.alignment import write_alignments
    from simmt.pipeline.corpus.entities import Entities
    from simmt.pipeline.corpus.multi30k import read_image_list

    refuse_overwriting(jsonl, [entities, text, images])
    image_ids = read_image_list(images)
    sentences = [moses.tokenize(s, "en") for s in read_parallel_lines(text, len(image_ids), images)]
    alignments = aligner.align_all(image_ids, sentences, Entities(entities), str(text))
    write_alignments(jsonl, alignments)
    print(json.dumps(aligner.coverage(alignments), indent=2))
