"""A campaign's one file, which is an SQLite database."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from simmt.common.errors import InputError

VERSION = 2
APPLICATION_ID = int.from_bytes(b"simm")
SQLITE_START = b"SQLite format 3\0"
WAIT_SECONDS = 20  # for another process that is writing
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE campaign (
    id TEXT NOT NULL, token TEXT NOT NULL,
    source_lang TEXT NOT NULL, lang TEXT NOT NULL, split TEXT NOT NULL, policy TEXT NOT NULL
);
CREATE TABLE pictures (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
CREATE TABLE segments (
    line INTEGER PRIMARY KEY, source TEXT NOT NULL, picture INTEGER REFERENCES pictures
);
CREATE TABLE candidates (id INTEGER PRIMARY KEY, segment INTEGER NOT NULL REFERENCES segments);
CREATE TABLE outputs (
    candidate INTEGER NOT NULL REFERENCES candidates, system TEXT NOT NULL,
    PRIMARY KEY (candidate, system)
);
CREATE TABLE assessors (name TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE);
CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    assessor TEXT NOT NULL REFERENCES assessors, position INTEGER NOT NULL,
    kind TEXT NOT NULL, candidate INTEGER NOT NULL REFERENCES candidates, text TEXT NOT NULL,
    score INTEGER CHECK (score BETWEEN 0 AND 100), seconds REAL, time TEXT,
    UNIQUE (assessor, position)
);
"""
# From the format above to today's. A file that is only read is left as it is.
UPGRADE = (
    "ALTER TABLE campaign ADD address TEXT",
    "ALTER TABLE assessors ADD replaces TEXT REFERENCES assessors",
    "ALTER TABLE assessors ADD is_left_out INTEGER",
    f"PRAGMA user_version = {VERSION}",
)
ADD_ITEM = "INSERT INTO items (assessor, position, kind, candidate, text) VALUES (?, ?, ?, ?, ?)"


@dataclass(frozen=True)
class Subject:
    """Which translations a campaign is about."""

    source_lang: str
    lang: str
    split: str
    policy: str


class StorageError(InputError):
    """The file cannot be used just now, through no fault of the request."""


def new_token() -> str:
    """The secret part of a link. It has no marks, at which a mail program might end the link."""
    return secrets.token_hex(16)


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_START)) == SQLITE_START


@contextmanager
def plain_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StorageError(
            f"Cannot use {path} ({error}). Check that its disk has room, that it and its folder "
            "can be written, and that no other program has locked it."
        ) from None
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise  # which are bugs
    except sqlite3.DatabaseError as error:
        raise StorageError(f"{path} is damaged ({error}). Restore it from a copy.") from None


def connect(path: Path) -> sqlite3.Connection:
    """To an existing campaign. When a commit returns, it is on the disk."""
    if not is_database(path):
        problem = "is not a campaign" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Name a file that `simmt assess create` made.")
    with plain_failures(path):
        connection = sqlite3.connect(
            path, WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            _check_format(connection, path)
            connection.execute("PRAGMA synchronous = EXTRA")
        except BaseException:
            connection.close()
            raise
    return connection


def upgrade(connection: sqlite3.Connection) -> None:
    """Within a transaction."""
    if connection.execute("PRAGMA user_version").fetchone() < (VERSION,):
        for statement in UPGRADE:
            connection.execute(statement)


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise InputError(f"{path} is not a campaign. Name a file that `simmt assess create` made.")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise InputError(
            f"{path} has the format {version}, and this simmt reads format {VERSION}. "
            "Upgrade simmt."
        )
