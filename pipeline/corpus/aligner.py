"""Finding a sentence among an image's captions, and carrying the phrases over to its tokens."""

import html
import re
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache, lru_cache, partial
from pathlib import Path

from simmt.common.console import notice, progress
from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.alignment import Alignment, Phrase, write_alignments
from simmt.pipeline.corpus.dataset import open_corpus
from simmt.pipeline.corpus.entities import Box, Entities, Span
from simmt.pipeline.plan import TRAIN, Plan, Split, paths
from simmt.pipeline.runtime.machine import worker_pool

# The two sides tokenise differently, but agree on letters and digits.
NOT_COMPARED = re.compile(r"[\W_]+")
DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"  # what Turkish lower-cases I to
ESCAPE = re.compile(r"&(?:amp;)*(amp|apos|quot|lt|gt|#\d{1,7});")
# A process must index the archive for itself, which takes as long as a thousand sentences.
SENTENCES_A_WORKER, SENTENCES_A_CHUNK = 4000, 200


def align_splits(
    plan: Plan, splits: Mapping[str, Split], folder: Path, workers: int
) -> dict[str, dict[str, int]]:
    """Entities need not cover every split, but it must cover some."""
    dataset, entities = open_corpus(plan), Entities(plan.root / plan.params.inputs.entities)
    if not dataset.has_list(train := splits[TRAIN].stem):
        raise InputError(f"Boxes need the {dataset.list_name(train)}. Add it, or set `align: []`.")
    counts, first = {}, ("", "")
    for name, split in splits.items():
        images = dataset.image_ids(split.stem)
        lines = read_lines(split.text(plan.params.corpus.source))
        out = paths.alignments(name, folder)
        counts[name] = align_file(out, images, lines, entities, name, workers, must_match=False)
        first = (images[0], lines[0]) if name == TRAIN else first
    if all(each["unmatched_sentences"] == each["sentences"] for each in counts.values()):
        raise _nothing_matches("any split", *first, entities)
    return counts


def _nothing_matches(name: str, image: str, line: str, entities: Entities) -> InputError:
    example = f"It has no Sentences/{image}.txt for the first sentence's image."
    if captions := entities.captions(image):
        caption = "".join(span.text for span in captions[0])
        example = f"The first is {line[:80]!r}, and a caption of its image is {caption[:80]!r}."
    return InputError(
        f"No sentence of {name} matches a caption in {entities.path}. {example} Give annotations "
        "of these images, with captions in the language of the sentences."
    )


def align_file(
    out: Path,
    images: list[str],
    lines: list[str],
    entities: Entities,
    name: str,
    workers: int = 1,
    must_match: bool = True,
) -> dict[str, int]:
    """Align the tokenised lines of the file or split `name`, and count them up."""
    coverage: Counter[str] = Counter()
    unmatched: list[str] = []

    def counted(alignments: Iterator[Alignment]) -> Iterator[Alignment]:
        pairs = zip(progress(images, f"aligning {name}", unit="sentence"), alignments, strict=True)
        for number, (image, alignment) in enumerate(pairs, start=1):
            coverage.update(_counts(alignment))
            if not alignment.matched:
                unmatched.append(f"line {number} ({image})" if image else f"line {number}")
            yield alignment
        if must_match and lines and len(unmatched) == len(lines):
            raise _nothing_matches(name, images[0], lines[0], entities)

    with closing(_align_all(images, lines, entities, workers)) as alignments:
        write_alignments(out, counted(alignments))
    if unmatched:
        shown = name_some(unmatched, 3 if len(unmatched) == len(lines) else 50)
        notice(
            f"{name}: {len(unmatched):,} of {len(lines):,} sentences match no caption in Entities "
            f"and get no boxes: {shown}."
        )
    return dict(coverage)


def _align_all(
    images: list[str], lines: list[str], entities: Entities, workers: int
) -> Generator[Alignment]:
    pairs = zip(images, lines, strict=True)
    if (workers := min(workers, len(lines) // SENTENCES_A_WORKER)) < 2:
        yield from (align(image, line.split(), entities) for image, line in pairs)
        return
    with worker_pool(workers) as pool:
        work = partial(_align_in_worker, entities.path)
        yield from pool.map(work, pairs, chunksize=SENTENCES_A_CHUNK)


@cache
def _own_entities(path: Path) -> Entities:
    """An archive that the parent opened would share its position in the file with all workers."""
    return Entities(path)


def _align_in_worker(path: Path, pair: tuple[str, str]) -> Alignment:
    return align(pair[0], pair[1].split(), _own_entities(path))


def align(image: str, tokens: list[str], entities: Entities) -> Alignment:
    """A sentence that is none of the image's captions gets no boxes."""
    spelled = _spell(tokens)
    owners = [index for index, letters in enumerate(spelled) for _ in letters]
    links: list[list[int]] = [[] for _ in tokens]
    caption = _find_caption("".join(spelled), entities.captions(image))
    if caption is None:
        return Alignment(image, tokens, [], links, [], None)

    annotation = entities.annotation(image)
    rows: dict[Box, int] = {}
    phrases = []
    position = 0
    for span, letters in caption:
        first, position = position, position + len(letters)
        if span.chain is None:
            continue
        # A phrase that is only punctuation covers no token.
        start, end = (owners[first], owners[position - 1] + 1) if letters else (0, 0)
        indices = [rows.setdefault(box, len(rows)) for box in annotation.boxes.get(span.chain, [])]
        phrases.append(Phrase(start, end, list(span.types), indices))
        for token in range(start, end):
            links[token] = list(dict.fromkeys(links[token] + indices))
    return Alignment(image, tokens, [list(box) for box in rows], links, phrases, annotation.size)


def _find_caption(letters: str, captions: list[list[Span]]) -> list[tuple[Span, str]] | None:
    """The first caption with these letters, as its spans and the letters of each."""
    for caption in captions if letters else ():
        spelled, position = [], 0
        for span in caption:
            part = "".join(_spell(span.text.split()))
            if not letters.startswith(part, position):
                break
            spelled.append((span, part))
            position += len(part)
        if len(spelled) == len(caption) and position == len(letters):
            return spelled
    return None


def _spell(tokens: Sequence[str]) -> list[str]:
    """Each token's lower-cased letters and digits, with none for an HTML escape."""
    plain = [ESCAPE.sub(_unescape, token) if "&" in token else token for token in tokens]
    spelled = [*map(_letters, plain)]
    # Tokenising breaks an escape in the raw text apart: `&amp;` becomes `&amp; amp ;`.
    for index in range(1, len(tokens) - 1) if "&" in plain else ():
        if plain[index - 1] == "&" and ESCAPE.fullmatch(f"&{plain[index]}{plain[index + 1]}"):
            spelled[index] = ""
    return spelled


@lru_cache(maxsize=2**16)
def _letters(token: str) -> str:
    return NOT_COMPARED.sub("", token.lower().replace(DOTLESS_I, "i"))


def _unescape(escape: re.Match[str]) -> str:
    return html.unescape(escape[0])


def _counts(alignment: Alignment) -> dict[str, int]:
    return {
        "sentences": 1,
        "unmatched_sentences": int(not alignment.matched),
        "sentences_without_boxes": int(not alignment.boxes),
        "phrases": len(alignment.phrases),
        "phrases_with_boxes": sum(bool(phrase.boxes) for phrase in alignment.phrases),
        "boxes": len(alignment.boxes),
        "boxes_by_phrase": sum(len(phrase.boxes) for phrase in alignment.phrases),
        "words": len(alignment.tokens),
        "aligned_words": sum(map(bool, alignment.links)),
    }
