"""Making a campaign from a workspace's translations."""

import io
import secrets
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path
from random import Random

from PIL import Image

from simmt.common.atomic import atomic_file
from simmt.common.console import progress
from simmt.common.errors import InputError
from simmt.features.images import load_image
from simmt.pipeline.assessment.assignment import arrange, deal
from simmt.pipeline.assessment.contents import Candidate, Item, Subject
from simmt.pipeline.assessment.database import ADD_ITEM, SCHEMA, new_token, plain_failures
from simmt.pipeline.metrics.direct_assessment.judgement import Kind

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


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and may hold judgements. Name a new file.")


def assign(candidates: Sequence[Candidate], design: Design) -> dict[str, list[Item]]:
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
    return {
        name: arrange(share, references, design.has_controls, rng)
        for name, share in zip(design.assessors, shares, strict=True)
    }


def summary(subject: Subject, work: Mapping[str, Sequence[Item]]) -> list[str]:
    items = [item for own in work.values() for item in own]
    candidates = {item.candidate for item in items}
    systems = sorted({system for each in candidates for system in each.systems})
    controls = sum(item.kind is not Kind.CANDIDATE for item in items)
    least, most = min(map(len, work.values())), max(map(len, work.values()))
    return [
        f"Translations: {subject.split} into {subject.lang}, under the policy {subject.policy}",
        f"Systems: {', '.join(systems)}",
        f"Segments: {len({each.segment for each in candidates}):,}",
        f"Different candidates: {len(candidates):,}",
        f"Items to judge: {len(items):,}, of which {controls:,} are controls",
        f"Items for each assessor: {least:,}" + (f" to {most:,}" if most > least else ""),
    ]


def write_campaign(
    path: Path, subject: Subject, work: Mapping[str, Sequence[Item]], spell: Spelling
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
            database.commit()
        refuse_existing(path)


def _add_candidates(
    database: sqlite3.Connection, candidates: Sequence[Candidate]
) -> dict[Candidate, int]:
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
