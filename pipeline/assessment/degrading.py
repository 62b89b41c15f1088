"""Candidates that are made worse, to see whether an assessor notices."""

from collections.abc import Sequence
from random import Random

from simmt.pipeline.assessment.contents import Candidate, Tokens

TRIES = 20
# Up to so many words, a span of so many is replaced. In longer sentences it is a quarter.
SPAN_LENGTHS = ((1, 1), (5, 2), (8, 3), (15, 4), (20, 5))


def degrade(candidate: Candidate, references: Sequence[Tokens], rng: Random) -> Tokens | None:
    """It replaces a span with one from a reference, which reads well but means something else.

    Of several tries, it keeps the one that brings the most words that do not belong. There is none
    for an empty candidate, or if no try brings any.
    """
    tokens = candidate.tokens
    if not (count := _without_ending(tokens)):
        return None
    length = next((length for most, length in SPAN_LENGTHS if count <= most), count // 4)
    belonging = {*tokens, *candidate.segment.reference}

    def strangeness(span: Tokens) -> int:
        # A mark could end the sentence or open a quotation, which would give the control away.
        return len(set(span) - belonging) if all(map(_is_word, span)) else 0

    spans = [_span(rng.choice(references), length, rng) for _ in range(TRIES)]
    if not strangeness(span := max(spans, key=strangeness)):
        return None
    start = rng.randint(0, count - length)
    return (*tokens[:start], *span, *tokens[start + length :])


def _span(tokens: Tokens, length: int, rng: Random) -> Tokens:
    start = rng.randint(0, max(_without_ending(tokens) - length, 0))
    return tokens[start : start + length]


def _without_ending(tokens: Tokens) -> int:
    """How many tokens come before the closing marks."""
    return max((place for place, token in enumerate(tokens, start=1) if _is_word(token)), default=0)


def _is_word(token: str) -> bool:
    return token[0].isalnum()
