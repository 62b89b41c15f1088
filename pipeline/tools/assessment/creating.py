"""A new campaign: who judges what, in which order and with which controls, and then its file."""

import io
import secrets
import sqlite3
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path
from random import Random

from PIL import Image

from simmt.common.atomic import atomic_file
from simmt.common.console import notice, progress
from simmt.common.errors import InputError
from simmt.features.images import load_image
from simmt.pipeline.metrics.direct_assessment import LEAST_PAIRS, ItemKind
from simmt.pipeline.tools.assessment.candidates import SharedCandidate, Tokens
from simmt.pipeline.tools.assessment.database import (
    ADD_ITEM,
    SCHEMA,
    Subject,
    new_token,
    plain_failures,
    upgrade,
)

TRIES = 20  # to degrade a candidate
# Up to so many words, a span of so many is replaced. In longer sentences it is a quarter.
SPAN_LENGTHS = ((1, 1), (5, 2), (8, 3), (15, 4), (20, 5))
# A block has about so many candidates, and so many controls of each of the three kinds. Controls
# lie in the block of their originals, so that someone who stops early can still be checked.
BLOCK_CANDIDATES, BLOCK_CONTROLS = 70, 10
PICTURE_SIZE = (900, 900)

# From a translation's tokens and its source, the text that assessors see.
Spelling = Callable[[Sequence[str], str], str]


@dataclass(frozen=True)
class Design:
    assessors: Sequence[str]
    segments: int | None = None  # a random sample of so many; None takes all
    times: int = 1  # how many assessors judge each candidate
    has_controls: bool = True
    seed: int = 1


@dataclass(frozen=True)
class WorkItem:
    """One screen of an assessor's work: a candidate, or a control that goes with it."""

    kind: ItemKind
    candidate: SharedCandidate
    tokens: Tokens  # what is shown


def assign(candidates: Sequence[SharedCandidate], design: Design) -> dict[str, list[WorkItem]]:
    """Each assessor's items, in their order."""
    rng, count = Random(design.seed), len(design.assessors)
    segments = list(dict.fromkeys(each.segment for each in candidates))
    sample = set(rng.sample(segments, min(design.segments or len(segments), len(segments))))
    candidates = [each for each in candidates if each.segment in sample]
    if design.times > count:
        raise InputError(
            f"--times is {design.times}, which needs as many assessors, and there are {count}. "
            "Lower it, or name more."
        )
    if len(candidates) * design.times < 2 * count:
        raise InputError(
            f"{len(candidates):,} candidates are too few for {count:,} assessors, each of whom "
            "needs two. Raise --segments or --times, or name fewer assessors."
        )
    references = [segment.reference for segment in segments]
    shares = deal(candidates, count, design.times, rng)
    work = {
        name: arrange(share, references, design.has_controls, rng)
        for name, share in zip(design.assessors, shares, strict=True)
    }
    pairs = min(sum(item.kind is ItemKind.DEGRADED for item in own) for own in work.values())
    if design.has_controls and pairs < LEAST_PAIRS:
        notice("Some assessors get too few candidates to be checked. Raise --segments or --times.")
    return work


def deal(
    candidates: Sequence[SharedCandidate], assessors: int, times: int, rng: Random
) -> list[list[SharedCandidate]]:
    """Each candidate goes to `times` assessors, whose loads differ by at most one.

    Each assessor also gets an even share of each system, since standardising assumes that they all
    see equally good translations, and as few candidates of one segment as that allows.
    """
    shares: list[list[SharedCandidate]] = [[] for _ in range(assessors)]
    systems_seen = [Counter[str]() for _ in shares]
    segments_seen = [Counter[int]() for _ in shares]

    def burden(assessor: int, candidate: SharedCandidate) -> tuple[float, ...]:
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
    share: Sequence[SharedCandidate], references: Sequence[Tokens], has_controls: bool, rng: Random
) -> list[WorkItem]:
    """One assessor's items, in a random order."""
    originals = [
        WorkItem(ItemKind.CANDIDATE, each, each.tokens) for each in rng.sample(share, len(share))
    ]
    if not has_controls:
        return originals
    count = max(round(len(share) / BLOCK_CANDIDATES), 1)
    blocks = [originals[number::count] for number in range(count)]
    return [item for block in blocks for item in _with_controls(block, references, rng)]


def _with_controls(
    block: Sequence[WorkItem], references: Sequence[Tokens], rng: Random
) -> list[WorkItem]:
    each_kind = round(len(block) * BLOCK_CONTROLS / BLOCK_CANDIDATES)
    # A short block still gets all its degraded items, or their test would have no power.
    due = Counter(dict.fromkeys((ItemKind.REPEAT, ItemKind.REFERENCE), each_kind))
    due[ItemKind.DEGRADED] = min(max(each_kind, BLOCK_CONTROLS), len(block) - 2 * each_kind)

    pairs: list[list[WorkItem]] = []
    alone: list[WorkItem] = []
    for original in block:
        kinds = (
            kind for kind in (ItemKind.DEGRADED, ItemKind.REFERENCE, ItemKind.REPEAT) if due[kind]
        )
        controls = (_control(kind, original.candidate, references, rng) for kind in kinds)
        if control := next(filter(None, controls), None):
            due[control.kind] -= 1
            pair = [original, control]
            pairs.append(pair if control.kind is ItemKind.REPEAT else rng.sample(pair, 2))
        else:
            alone.append(original)

    # One of each pair goes into each half, so a control is half a block from its original.
    odd = [alone.pop()] if len(alone) % 2 else []
    pairs += [alone[start : start + 2] for start in range(0, len(alone), 2)]
    rng.shuffle(pairs)
    return [first for first, _ in pairs] + odd + [second for _, second in pairs]


def _control(
    kind: ItemKind, candidate: SharedCandidate, references: Sequence[Tokens], rng: Random
) -> WorkItem | None:
    if kind is ItemKind.REPEAT:
        return WorkItem(kind, candidate, candidate.tokens)
    is_degraded = kind is ItemKind.DEGRADED
    tokens = degrade(candidate, references, rng) if is_degraded else candidate.segment.reference
    return WorkItem(kind, candidate, tokens) if tokens else None


def degrade(candidate: SharedCandidate, references: Sequence[Tokens], rng: Random) -> Tokens | None:
    """A candidate made worse, to see whether an assessor notices.

    A span is replaced with one from a reference, which reads well but means something else.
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


def summary(subject: Subject, work: Mapping[str, Sequence[WorkItem]]) -> list[str]:
    items = [item for own in work.values() for item in own]
    candidates = {item.candidate for item in items}
    systems = sorted({system for each in candidates for system in each.systems})
    controls = sum(item.kind is not ItemKind.CANDIDATE for item in items)
    least, most = min(map(len, work.values())), max(map(len, work.values()))
    return [
        f"Translations: {subject.split} into {subject.lang}, under the policy {subject.policy}",
        f"Systems: {', '.join(systems)}",
        f"Segments: {len({each.segment for each in candidates}):,}",
        f"Different candidates: {len(candidates):,}",
        f"Items to judge: {len(items):,}, of which {controls:,} are controls",
        f"Items for each assessor: {least:,}" + (f" to {most:,}" if most > least else ""),
    ]


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and may hold judgements. Name a new file.")


def write_campaign(
    path: Path, subject: Subject, work: Mapping[str, Sequence[WorkItem]], spell: Spelling
) -> None:
    """The file holds the texts and the pictures, so it can be served without the workspace."""
    with atomic_file(path) as partial, plain_failures(path):
        partial.touch(0o600)  # it holds everybody's links
        with closing(sqlite3.connect(partial)) as database:
            database.executescript(f"PRAGMA journal_mode = MEMORY; BEGIN; {SCHEMA}")
            identity = f"c{secrets.token_hex(4)}"  # a spreadsheet would read 12e34 as a number
            database.execute(
                "INSERT INTO campaign VALUES (?, ?, ?, ?, ?, ?)",
                (identity, new_token(), *astuple(subject)),
            )
            shown = (item.candidate for items in work.values() for item in items)
            ids = _add_candidates(database, list(dict.fromkeys(shown)))
            for name, items in work.items():
                database.execute("INSERT INTO assessors VALUES (?, ?)", (name, new_token()))
                for position, item in enumerate(items, start=1):
                    text = spell(item.tokens, item.candidate.segment.source)
                    database.execute(
                        ADD_ITEM, (name, position, item.kind, ids[item.candidate], text)
                    )
            upgrade(database)
            database.commit()
        refuse_existing(path)


def _add_candidates(
    database: sqlite3.Connection, candidates: Sequence[SharedCandidate]
) -> dict[SharedCandidate, int]:
    segments = list(dict.fromkeys(each.segment for each in candidates))
    files = list(dict.fromkeys(each.picture for each in segments if each.picture))
    pictures: dict[Path | None, int] = {}
    for number, file in enumerate(progress(files, "copying pictures", "picture"), start=1):
        database.execute("INSERT INTO pictures VALUES (?, ?)", (number, _small_jpeg(file)))
        pictures[file] = number
    database.executemany(
        "INSERT INTO segments VALUES (?, ?, ?)",
        ((each.line, each.source, pictures.get(each.picture)) for each in segments),
    )
    ids = {candidate: number for number, candidate in enumerate(candidates, start=1)}
    database.executemany(
        "INSERT INTO candidates VALUES (?, ?)", ((n, each.segment.line) for each, n in ids.items())
    )
    database.executemany(
        "INSERT INTO outputs VALUES (?, ?)",
        ((number, system) for each, number in ids.items() for system in each.systems),
    )
    return ids


def _small_jpeg(file: Path) -> bytes:
    picture = Image.fromarray(load_image(file))
    picture.thumbnail(PICTURE_SIZE)
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return jpeg.getvalue()
