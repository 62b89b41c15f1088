"""A campaign that is under way: what each assessor sees next, and what they have judged."""

import secrets
import sqlite3
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from simmt.common.errors import InputError, name_some
from simmt.pipeline.metrics.direct_assessment import LEAST_PAIRS, ItemKind, Judgement, rank
from simmt.pipeline.tools.assessment.database import (
    ADD_ITEM,
    VERSION,
    Subject,
    connect,
    new_token,
    plain_failures,
    upgrade,
)

LONGEST_NAME = 80
MOST_ASSESSORS = 1000
ITEMS = (
    "items JOIN candidates ON candidates.id = items.candidate "
    "JOIN segments ON segments.line = candidates.segment"
)
JUDGED = "SELECT count(score) FROM items WHERE assessor = ?"
NEWCOMERS_PAIRS = 10  # with fewer, one slip fails a careful assessor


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
    is_left_out: bool | None = None  # None until the organiser has decided either way


class _Item(NamedTuple):
    assessor: str
    is_judged: bool
    kind: str
    candidate: int
    text: str


class Record(NamedTuple):
    judgement: Judgement
    text: str
    seconds: float
    time: str


class Campaign:
    """Threads may share it, and several processes may have its file open."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        self._database = connect(path)
        query = "SELECT id, token, source_lang, lang, split, policy FROM campaign"
        [(self._id, token, *subject)] = self._rows(query)
        self.organiser_token: str = token
        self.subject = Subject(*subject)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._database.close()

    def serve_at(self, address: str) -> None:
        """As this writes, the organiser learns of a read-only file, and not the first assessor."""
        with self._writing() as database:
            database.execute("UPDATE campaign SET address = ?", (address,))

    @property
    def address(self) -> str | None:
        """Where it was last served."""
        return self._rows("SELECT address FROM campaign")[0][0] if self._is_upgraded else None

    def assessor_with(self, token: str) -> str | None:
        people = self._rows("SELECT name, token FROM assessors")
        return next((name for name, own in people if _is_same(own, token)), None)

    def is_organiser(self, token: str) -> bool:
        return _is_same(self.organiser_token, token)

    def assessors(self) -> list[Assessor]:
        decisions = ", is_left_out" if self._is_upgraded else ""
        query = (
            f"SELECT name, token, count(score), count(id), max(time){decisions} FROM assessors "
            "LEFT JOIN items ON assessor = name GROUP BY name ORDER BY assessors.rowid"
        )
        return [Assessor(*row) for row in self._rows(query)]

    def successors(self, assessor: str) -> list[str]:
        """Those who have replaced this assessor."""
        query = "SELECT name FROM assessors WHERE replaces = ? ORDER BY rowid"
        return [name for (name,) in self._rows(query, assessor)] if self._is_upgraded else []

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
            if self.successors(assessor):
                raise OutOfTurnError("That last score came too late to be saved.")
            # A page that got no answer cannot know whether it has a score to correct.
            if not stored or position not in (judged + 1 - is_correction, judged + 1):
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
        left_out = {each.name for each in self.assessors() if each.is_left_out}
        records = []
        for who, system, line, score, kind, number, *rest in rows:
            origin = f"{self._id}-{number}", self._id, who in left_out
            judgement = Judgement(who, system, str(line), score, ItemKind(kind), *origin)
            records.append(Record(judgement, *rest))
        return records

    def segments(self) -> dict[str, int]:
        """How many each system has."""
        return dict(self._rows("SELECT system, count(*) FROM outputs GROUP BY 1 ORDER BY 1"))

    def leave_out(self, assessor: str, is_left_out: bool = True) -> str:
        """The judgements stay, and count again if this is undone. Returns the assessor's name."""
        with self._writing() as database:
            name = self._known(assessor)
            database.execute(
                "UPDATE assessors SET is_left_out = ? WHERE name = ?", (is_left_out, name)
            )
        return name

    def hand_over(self, leaver: str, newcomer: str, is_whole: bool = False) -> Assessor:
        """A new assessor gets the leaver's remaining candidates, and enough controls to be checked.

        The judged ones go too if `is_whole`, or if the leaver's scores will not count.
        """
        with self._writing() as database:
            leaver = self._known(leaver)
            items = self._items_to_hand_over(leaver, is_whole)
            [newcomer] = new_names([newcomer], (each.name for each in self.assessors()))
            database.execute(
                "INSERT INTO assessors VALUES (?, ?, ?, NULL)",
                (newcomer, token := new_token(), leaver),
            )
            database.executemany(
                ADD_ITEM,
                ((newcomer, n, e.kind, e.candidate, e.text) for n, e in enumerate(items, start=1)),
            )
            database.execute("DELETE FROM items WHERE assessor = ? AND score IS NULL", (leaver,))
        return Assessor(newcomer, token, 0, len(items), None)

    def _items_to_hand_over(self, leaver: str, is_whole: bool) -> list[_Item]:
        """Each candidate comes with its controls, at their distance in the list that it is from."""
        query = (
            "SELECT assessor, score NOT NULL, kind, candidate, text FROM items ORDER BY position"
        )
        items = [_Item(*row) for row in self._rows(query)]
        originals = {(e.assessor, e.candidate): e for e in items if e.kind == ItemKind.CANDIDATE}
        degraded = ((e.assessor, e.candidate) for e in items if e.kind == ItemKind.DEGRADED)
        pairs = [pair for pair in degraded if pair in originals]
        wanted = min(max(Counter(who for who, _ in pairs).values(), default=0), NEWCOMERS_PAIRS)
        if check := rank(each.judgement for each in self.records()).assessors.get(leaver):
            is_whole |= bool(check.left_out) or (check.p is None and wanted >= LEAST_PAIRS)

        heirs = self.successors(leaver)
        for heir in heirs:  # which grows, until it has the successors' successors too
            heirs += self.successors(heir)
        given = {candidate for who, candidate in originals if who in heirs}
        lists = {  # for each candidate, whose list its items are copied from
            candidate: who
            for (who, candidate), item in originals.items()
            if who == leaver and candidate not in given and (is_whole or not item.is_judged)
        }
        if not lists:
            raise InputError(
                f"{leaver} has already been replaced by {heirs[0]}. To hand that work on again, "
                f"replace {heirs[-1]}."
                if heirs
                else f"{leaver} has no candidates left. Add --all to have those that were judged "
                "judged again."
            )
        for who, candidate in sorted(pairs, key=lambda pair: pair[0] != leaver):
            if sum(lists.get(each) == owner for owner, each in pairs) >= wanted:
                break
            lists.setdefault(candidate, who)
        return [each for each in items if lists.get(each.candidate) == each.assessor]

    def _known(self, assessor: str) -> str:
        names = [each.name for each in self.assessors()]
        if (name := normal_name(assessor)) not in names:
            raise InputError(
                f"{self.path} has no assessor called {name}. Choose {name_some(names)}."
            )
        return name

    @property
    def _is_upgraded(self) -> bool:
        return self._rows("PRAGMA user_version") == [(VERSION,)]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock, plain_failures(self.path):
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, plain_failures(self.path), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            upgrade(self._database)
            yield self._database


def _is_same(token: str, given: str) -> bool:
    return secrets.compare_digest(token.encode(), given.encode(errors="replace"))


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
