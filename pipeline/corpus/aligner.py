"""Finding a sentence among an image's captions, and carrying the phrases over to its tokens."""

import html
import re
from collections.abc import Sequence

from simmt.common.errors import name_some
from simmt.pipeline.common.console import notice, progress
from simmt.pipeline.corpus.alignment import Alignment, Phrase
from simmt.pipeline.corpus.entities import Box, Entities, Piece

# The two sides tokenise differently, but agree on letters and digits.
NOT_COMPARED = re.compile(r"[\W_]+")
ESCAPE = re.compile(r"&(?:amp;)*(amp|apos|quot|lt|gt|#\d+);")


def align_all(
    images: list[str], sentences: list[list[str]], entities: Entities, name: str
) -> list[Alignment]:
    """Align the sentences of the file or split `name`, and say which match no caption."""
    pairs = list(zip(images, sentences, strict=True))
    alignments = [
        align(*pair, entities) for pair in progress(pairs, f"aligning {name}", unit="sentence")
    ]
    numbered = enumerate(alignments, start=1)
    if lines := [f"line {number} ({each.image})" for number, each in numbered if not each.matched]:
        notice(
            f"{name}: {len(lines):,} of {len(alignments):,} sentences match no caption in Entities "
            f"and get no boxes: {name_some(lines, 3 if len(lines) == len(alignments) else 50)}."
        )
    return alignments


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
    for piece, letters in caption:
        first, position = position, position + len(letters)
        if piece.chain is None:
            continue
        # A phrase that is only punctuation covers no token.
        start, end = (owners[first], owners[position - 1] + 1) if letters else (0, 0)
        indices = [rows.setdefault(box, len(rows)) for box in annotation.boxes.get(piece.chain, [])]
        phrases.append(Phrase(start, end, list(piece.types), indices))
        for token in range(start, end):
            links[token] = list(dict.fromkeys(links[token] + indices))
    return Alignment(image, tokens, [list(box) for box in rows], links, phrases, annotation.size)


def _find_caption(letters: str, captions: list[list[Piece]]) -> list[tuple[Piece, str]] | None:
    """The first caption with these letters, as its pieces and the letters of each."""
    for caption in captions:
        spelled = [(piece, "".join(_spell(piece.text.split()))) for piece in caption]
        if letters and "".join(part for _, part in spelled) == letters:
            return spelled
    return None


def _spell(tokens: Sequence[str]) -> list[str]:
    """Each token's lower-cased letters and digits, with none for an HTML escape."""
    plain = [html.unescape(token) if ESCAPE.search(token) else token for token in tokens]
    spelled = [NOT_COMPARED.sub("", token.lower()) for token in plain]
    # Tokenising breaks an escape in the raw text apart: `&amp;` becomes `&amp; amp ;`.
    for index in range(1, len(tokens) - 1):
        if plain[index - 1] == "&" and ESCAPE.fullmatch(f"&{plain[index]}{plain[index + 1]}"):
            spelled[index] = ""
    return spelled


def coverage(alignments: Sequence[Alignment]) -> dict[str, int]:
    phrases = [phrase for alignment in alignments for phrase in alignment.phrases]
    return {
        "sentences": len(alignments),
        "unmatched_sentences": sum(not each.matched for each in alignments),
        "sentences_without_boxes": sum(not each.boxes for each in alignments),
        "phrases": len(phrases),
        "phrases_with_boxes": sum(bool(phrase.boxes) for phrase in phrases),
        "boxes": sum(len(each.boxes) for each in alignments),
        "boxes_by_phrase": sum(len(phrase.boxes) for phrase in phrases),
        "words": sum(len(each.tokens) for each in alignments),
        "aligned_words": sum(bool(links) for each in alignments for links in each.links),
    }
