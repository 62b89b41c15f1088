"""Meteor's beam search for matches that do not overlap.

Published scores depend on two oddities of the jar's search, which are kept and marked below.
"""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter

from simmt.pipeline.metrics.quality.matching import Kind, Match

BEAM = 40
NO_OPEN_CHUNK = -1

# A partial alignment; a plain tuple, because a test set makes a great many. It holds: minus its
# credit, closed chunks, distance, a bit for each used hypothesis word, where its open chunk ends
# in the hypothesis, where its last match ends in the reference, and its matches.
Partial = tuple[int, int, int, int, int, int, "Chain"]
Chain = tuple["Chain", Match] | None  # linked, so that a child copies nothing
rank = itemgetter(0, 1, 2)


def align(candidates: Sequence[Sequence[Match]]) -> tuple[tuple[Match, ...], int]:
    """The chosen matches, and how many chunks they form that are unbroken on both sides."""
    forced = find_unrivalled(candidates)
    beam: list[Partial] = [(0, 0, 0, 0, NO_OPEN_CHUNK, 0, None)]
    for position, matches in enumerate(candidates):
        beam = sorted(extend(beam, position, matches, position in forced), key=rank)[:BEAM]
    finished = [
        (cost, chunks + (chunk_end != NO_OPEN_CHUNK), distance, chosen)
        for cost, chunks, distance, _, chunk_end, _, chosen in beam
    ]
    _, chunks, _, chosen = min(finished, key=rank)
    backwards = []
    while chosen:
        chosen, match = chosen
        backwards.append(match)
    return tuple(reversed(backwards)), chunks


def find_unrivalled(candidates: Sequence[Sequence[Match]]) -> set[int]:
    """Where in the reference a match starts that shares no word with any other."""
    matches = [match for group in candidates for match in group]
    claims = Counter(i for match in matches for i in range(match.start, match.end))
    reference_claims = Counter(
        j for match in matches for j in range(match.reference_start, match.reference_end)
    )
    return {
        reference_start
        for _, start, end, reference_start, reference_end in matches
        if all(claims[i] == 1 for i in range(start, end))
        and all(reference_claims[j] == 1 for j in range(reference_start, reference_end))
    }


def credit(match: Match) -> int:
    """Words covered. Oddity: inexact ones count half, rounded down, so a stem earns nothing."""
    lengths = match.end - match.start, match.reference_end - match.reference_start
    return sum(lengths) if match.kind is Kind.EXACT else lengths[0] // 2 + lengths[1] // 2


def extend(
    beam: Sequence[Partial], position: int, matches: Sequence[Match], forced: bool
) -> list[Partial]:
    """Every way to go on over one reference word: by each free match, then by skipping it."""
    options = [
        (match, credit(match), (1 << match.end) - (1 << match.start), abs(match.start - position))
        for match in matches
    ]
    top_gain = max((gain for _, gain, _, _ in options), default=0)
    children: list[Partial] = []
    for partial in beam:
        cost, chunks, distance, used, chunk_end, reference_end, chosen = partial
        if position < reference_end:  # still inside a matched phrase
            children.append(partial)
            continue
        is_open, room = chunk_end != NO_OPEN_CHUNK, BEAM
        for match, gain, bits, gap in options:
            if used & bits:
                continue
            # Once its siblings could fill the beam, a child beats them only by extending a chunk.
            if room > 0 or match.start == chunk_end:
                room -= gain == top_gain
                children.append(
                    (
                        cost - gain,
                        chunks + (is_open and match.start != chunk_end),
                        distance + gap if forced else distance,
                        used | bits,
                        match.end,
                        match.reference_end,
                        (chosen, match),
                    )
                )
            # Oddity: an optional match's gap is charged to the siblings after it, not to itself.
            distance += gap
        if not forced:
            children.append(
                (cost, chunks + is_open, distance, used, NO_OPEN_CHUNK, reference_end, chosen)
            )
    return children
