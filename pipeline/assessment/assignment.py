"""Who judges what, in which order, and with which controls."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from simmt.pipeline.assessment.contents import Candidate, Item, Tokens
from simmt.pipeline.assessment.degrading import degrade
from simmt.pipeline.metrics.direct_assessment.judgement import Kind

# A block has about so many candidates, and so many controls of each of the three kinds. Controls
# lie in the block of their originals, so that someone who stops early can still be checked.
BLOCK_CANDIDATES, BLOCK_CONTROLS = 70, 10


def deal(
    candidates: Sequence[Candidate], assessors: int, times: int, rng: Random
) -> list[list[Candidate]]:
    """Each candidate goes to `times` assessors, whose loads differ by at most one.

    Each assessor also gets an even share of each system, since standardising assumes that they all
    see equally good translations, and as few candidates of one segment as that allows.
    """
    shares: list[list[Candidate]] = [[] for _ in range(assessors)]
    systems_seen = [Counter[str]() for _ in shares]
    segments_seen = [Counter[int]() for _ in shares]

    def burden(assessor: int, candidate: Candidate) -> tuple[float, ...]:
        of_systems = sum(systems_seen[assessor][system] for system in candidate.systems)
        of_segment = segments_seen[assessor][candidate.segment.line]
        return len(shares[assessor]), of_systems, of_segment, rng.random()

    shuffled = rng.sample(candidates, len(candidates))
    # Those that one system gave come last, where they can even out the rest.
    for candidate in sorted(shuffled, key=lambda each: (-len(each.systems), each.systems)):
        for assessor in sorted(range(assessors), key=lambda n: burden(n, candidate))[:times]:
            shares[assessor].append(candidate)
            systems_seen[assessor].update(candidate.systems)
            segments_seen[assessor][candidate.segment.line] += 1
    return shares


def arrange(
    share: Sequence[Candidate], references: Sequence[Tokens], has_controls: bool, rng: Random
) -> list[Item]:
    """One assessor's items, in a random order."""
    originals = [Item(Kind.CANDIDATE, each, each.tokens) for each in rng.sample(share, len(share))]
    if not has_controls:
        return originals
    count = max(round(len(share) / BLOCK_CANDIDATES), 1)
    blocks = [originals[number::count] for number in range(count)]
    return [item for block in blocks for item in _with_controls(block, references, rng)]


def _with_controls(block: Sequence[Item], references: Sequence[Tokens], rng: Random) -> list[Item]:
    each_kind = round(len(block) * BLOCK_CONTROLS / BLOCK_CANDIDATES)
    # A short block still gets all its degraded items, or their test would have no power.
    due = Counter(dict.fromkeys((Kind.REPEAT, Kind.REFERENCE), each_kind))
    due[Kind.DEGRADED] = min(max(each_kind, BLOCK_CONTROLS), len(block) - 2 * each_kind)

    pairs: list[list[Item]] = []
    alone: list[Item] = []
    for original in block:
        kinds = (kind for kind in (Kind.DEGRADED, Kind.REFERENCE, Kind.REPEAT) if due[kind])
        controls = (_control(kind, original.candidate, references, rng) for kind in kinds)
        if control := next(filter(None, controls), None):
            due[control.kind] -= 1
            pair = [original, control]
            pairs.append(pair if control.kind is Kind.REPEAT else rng.sample(pair, 2))
        else:
            alone.append(original)

    # One of each pair goes into each half, so a control is half a block from its original.
    odd = [alone.pop()] if len(alone) % 2 else []
    pairs += [alone[start : start + 2] for start in range(0, len(alone), 2)]
    rng.shuffle(pairs)
    return [first for first, _ in pairs] + odd + [second for _, second in pairs]


def _control(
    kind: Kind, candidate: Candidate, references: Sequence[Tokens], rng: Random
) -> Item | None:
    if kind is Kind.REPEAT:
        return Item(kind, candidate, candidate.tokens)
    is_degraded = kind is Kind.DEGRADED
    tokens = degrade(candidate, references, rng) if is_degraded else candidate.segment.reference
    return Item(kind, candidate, tokens) if tokens else None
