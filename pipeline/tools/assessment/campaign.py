"""A campaign that is under way: what each assessor sees next, and what they have judged."""

import secrets
import sqlite3
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, Self

from simmt.common.errors import InputError, name_some
from simmt.pipeline.metrics.direct_assessment import (
    AssessorCheck,
    ItemKind,
    Judgement,
    Ranking,
    rank,
)
from simmt.pipeline.tools.assessment.database import (
    ADD_ITEM,
    Subject,
    connect,
    new_token,
    plain_failures,
)

LONGEST_NAME = 80
MOST_ASSESSORS = 1000
ITEMS = (
    "items JOIN candidates ON candidates.id = items.candidate "
    "JOIN segments ON segments.line = candidates.segment"
)
JUDGED = "SELECT count(score) FROM items WHERE assessor = ?"
EARLY_ITEMS = 5  # a few equal scores in a row say nothing of an assessor


class OutOfTurnError(InputError):
    """A score for another item than the one that is due."""


class Screen(NamedTuple):
    """All that an assessor may know of an item."""

    position: int  # in the assessor's own list, from 1
    source: str
    text: str
    has_picture: bool
    score: int | None


class Assessor(NamedTuple):
    name: str
    token: str
    judged: int
    total: int
    last_time: str | None


class Record(NamedTuple):
    judgement: Judgement
    text: str
    seconds: float
    time: str


class Campaign:
    """Threads may share it, and several processes may have its file open."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self._database = connect(path)
        [(self._id, token, *subject)] = self._rows("SELECT * FROM campaign")
        self.organiser_token: str = token
        self.subject = Subject(*subject)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._database.close()

    def check_writable(self) -> None:
        """So that the organiser learns of a read-only file, and not the first assessor."""
        with self._writing() as database:
            database.execute("UPDATE campaign SET id = id")

    def assessor_with(self, token: str) -> str | None:
        people = self._rows("SELECT name, token FROM assessors")
        return next((name for name, own in people if _is_same(own, token)), None)

    def is_organiser(self, token: str) -> bool:
        return _is_same(self.organiser_token, token)

    def assessors(self) -> list[Assessor]:
        query = (
            "SELECT name, token, count(score), count(id), max(time) FROM assessors "
            "LEFT JOIN items ON assessor = name GROUP BY name ORDER BY assessors.rowid"
        )
        return [Assessor(*row) for row in self._rows(query)]

    def counts(self, assessor: str) -> tuple[int, int]:
        """How many items the assessor has judged, and has in all."""
        query = "SELECT count(score), count(*) FROM items WHERE assessor = ?"
        [(judged, total)] = self._rows(query, assessor)
        return judged, total

    def screen(self, assessor: str, position: int) -> Screen | None:
        rows = self._rows(
            f"SELECT position, source, text, picture IS NOT NULL, score FROM {ITEMS} "
            "WHERE assessor = ? AND position = ?",
            assessor,
            position,
        )
        return Screen(*rows[0]) if rows else None

    def picture(self, assessor: str, position: int) -> bytes | None:
        rows = self._rows(
            f"SELECT jpeg FROM {ITEMS} JOIN pictures ON pictures.id = picture "
            "WHERE assessor = ? AND position = ?",
            assessor,
            position,
        )
        return rows[0][0] if rows else None

    def judge(
        self, assessor: str, position: int, score: int, seconds: float, is_correction: bool = False
    ) -> None:
        """The score is on the disk when this returns. Sending it again changes nothing.

        Items are judged in their order, and only the latest can be corrected. Otherwise an assessor
        could look up the original of a control.
        """
        item = assessor, position
        with self._writing() as database:
            (judged,) = database.execute(JUDGED, (assessor,)).fetchone()
            query = "SELECT score FROM items WHERE assessor = ? AND position = ?"
            if (stored := database.execute(query, item).fetchone()) == (score,):
                return
            if not stored or position != (judged if is_correction else judged + 1):
                raise OutOfTurnError(
                    "That score was not saved, because your list had moved on, perhaps in another "
                    "window. This is where you are now."
                )
            database.execute(
                "UPDATE items SET score = ?, seconds = coalesce(seconds, 0) + ?, time = ? "
                "WHERE assessor = ? AND position = ?",
                (score, seconds, datetime.now(UTC).isoformat(timespec="seconds"), *item),
            )

    def records(self) -> list[Record]:
        """A judgement has one for each system that gave its candidate."""
        rows = self._rows(
            "SELECT DISTINCT assessor, CASE kind WHEN ?1 THEN ?1 ELSE system END AS owner, "
            f"segment, score, kind, items.id, text, seconds, time FROM {ITEMS} "
            "JOIN outputs ON outputs.candidate = items.candidate "
            "WHERE score IS NOT NULL ORDER BY items.id, owner",
            ItemKind.REFERENCE,
        )
        return [
            Record(
                Judgement(who, system, str(line), score, ItemKind(kind), f"{self._id}-{n}"), *rest
            )
            for who, system, line, score, kind, n, *rest in rows
        ]

    def coverage(self) -> dict[str, tuple[int, int]]:
        """For each system, how many of its segments have been judged, and how many it has."""
        rows = self._rows(
            "SELECT system, sum(candidate IN "
            "(SELECT candidate FROM items WHERE kind = ? AND score IS NOT NULL)), count(*) "
            "FROM outputs GROUP BY system ORDER BY system",
            ItemKind.CANDIDATE,
        )
        return {system: (judged, total) for system, judged, total in rows}

    def hand_over(self, leaver: str, newcomer: str, is_whole: bool = False) -> Assessor:
        """A new assessor gets the leaver's remaining candidates, or all of them, with controls.

        The leaver's judgements stay, and the leaver's link has nothing more to do.
        """
        leaver = normal_name(leaver)
        with self._writing() as database:
            names = [name for (name,) in database.execute("SELECT name FROM assessors")]
            if leaver not in names:
                raise InputError(
                    f"{self.path} has no assessor called {leaver}. Choose {name_some(names)}."
                )
            [newcomer] = new_names([newcomer], names)
            items = database.execute(
                "SELECT kind, candidate, text FROM items WHERE assessor = ?1 AND candidate IN "
                "(SELECT candidate FROM items WHERE assessor = ?1 AND kind = ?2 "
                "AND (score IS NULL OR ?3)) ORDER BY position",
                (leaver, ItemKind.CANDIDATE, is_whole),
            ).fetchall()
            if not items:
                raise InputError(
                    f"{leaver} has no candidates left. Add --all to have those that were judged "
                    "judged again."
                )
            database.execute(
                "INSERT INTO assessors VALUES (?, ?)", (newcomer, token := new_token())
            )
            database.executemany(
                ADD_ITEM, ((newcomer, n, *item) for n, item in enumerate(items, start=1))
            )
            database.execute("DELETE FROM items WHERE assessor = ? AND score IS NULL", (leaver,))
        return Assessor(newcomer, token, 0, len(items), None)

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock, plain_failures(self.path):
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, plain_failures(self.path), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield self._database


def _is_same(token: str, given: str) -> bool:
    return secrets.compare_digest(token.encode(), given.encode(errors="replace"))


@dataclass(frozen=True)
class AssessorProgress:
    assessor: Assessor
    median_seconds: float | None
    check: AssessorCheck | None

    @property
    def has_just_begun(self) -> bool:
        return self.assessor.judged < min(EARLY_ITEMS, self.assessor.total)

    @property
    def verdict(self) -> str:
        """What quality control makes of the judgements so far."""
        if not self.check:
            return "Not started" if self.assessor.total else "Replaced"
        if self.has_just_begun:
            return "Too early to check"
        if self.check.left_out:
            is_done = self.assessor.judged == self.assessor.total
            return f"Left out{'' if is_done else ' so far'}: {self.check.left_out}"
        if self.check.p is None:
            return "Too few controls to check"
        return f"Passes (p = {self.check.p:.2g}, {self.check.pairs:,} pairs)"


@dataclass(frozen=True)
class Progress:
    """How far a campaign has come, for its organiser."""

    assessors: list[AssessorProgress]
    coverage: dict[str, tuple[int, int]]  # for each system, its judged segments and all of them
    ranking: Ranking

    @property
    def judged(self) -> int:
        return sum(each.assessor.judged for each in self.assessors)

    @property
    def total(self) -> int:
        return sum(each.assessor.total for each in self.assessors)


def progress_of(campaign: Campaign) -> Progress:
    records = campaign.records()
    ranking = rank(record.judgement for record in records)
    seconds: dict[str, dict[str | None, float]] = defaultdict(dict)
    for record in records:
        seconds[record.judgement.assessor][record.judgement.item] = record.seconds
    medians = {name: median(own.values()) for name, own in seconds.items()}
    assessors = [
        AssessorProgress(each, medians.get(each.name), ranking.assessors.get(each.name))
        for each in campaign.assessors()
    ]
    return Progress(assessors, campaign.coverage(), ranking)


def assessor_names(given: str) -> list[str]:
    """From names between commas, or from a number of assessors."""
    if not given.strip().isdecimal():
        return new_names(given.strip(", ").split(","))
    if not 1 <= (count := int(given)) <= MOST_ASSESSORS:
        raise InputError(f"Give --assessors a number from 1 to {MOST_ASSESSORS:,}, or their names.")
    return [f"assessor-{number:0{len(str(count))}}" for number in range(1, count + 1)]


def new_names(given: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    names, seen = [], {name.casefold() for name in taken}
    for name in map(normal_name, given):
        if not (name.isprintable() and 0 < len(name) <= LONGEST_NAME):
            raise InputError(
                f"{name[: LONGEST_NAME + 1]!r} cannot be an assessor's name. "
                f"Give one of 1 to {LONGEST_NAME} visible characters."
            )
        if name.casefold() in seen:
            raise InputError(f"Two assessors would be called {name}. Give each their own name.")
        seen.add(name.casefold())
        names.append(name)
    return names


def normal_name(name: str) -> str:
    """As it will be read back from an export."""
    return " ".join(unicodedata.normalize("NFC", name).split())
