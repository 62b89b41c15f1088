"""The work cache: costly results, kept in entries that are named by the content of their inputs.

`simmt repro` splits a costly stage in two. Jobs fill the cache and write no output, and then the
stage assembles its output and computes nothing. Plain `dvc repro` does both at once.
"""

import hashlib
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from safetensors import SafetensorError

from simmt.common.atomic import write_text
from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.pipeline.runtime.dvc_files import recorded_file

# What may be pruned. Not `pace`: those few bytes make `train.minutes` the same steps every time.
KINDS = ("features", "training", "translations", "taught")
# Only files that we named, since SIMMT_WORK may point at a folder that holds others.
ENTRY = re.compile(
    r"\.?[0-9a-f]{32}\.(safetensors|policy\.safetensors|json|zip)(\.[0-9a-f]{12}\.partial)?"
)
FEWEST_TIMED = 20  # images or steps; with fewer, starting up would decide the pace
SECONDS_A_DAY = 86_400

Value = TypeVar("Value")


def content_key(*parts: object) -> str:
    """A digest of bytes and JSON values."""
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        digest.update(len(data).to_bytes(8) + data)
    return digest.hexdigest()[:32]


def files_key(paths: Iterable[Path]) -> str:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return content_key(digests)


@dataclass(frozen=True)
class Shard:
    """One job's share of a stage's work."""

    number: int  # from 1
    count: int

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def take(self, items: Sequence[Value]) -> list[Value]:
        return list(items[self.number - 1 :: self.count])


class Found(NamedTuple, Generic[Value]):
    value: Value
    key: str
    is_new: bool


@dataclass(frozen=True)
class WorkCache:
    folder: Path
    workspace: Path = Path()
    shard: Shard | None = None  # set in a job
    is_assembling: bool = False

    @property
    def digests(self) -> Path:
        """The folder that remembers the digests of the inputs' files."""
        return self.folder / "digests"

    def obtain(
        self,
        what: str,
        entries: dict[str, str],
        read: Callable[[Path], Value],
        make: Callable[[Path, Value | None], Value],
        in_output: Callable[[str], Value | None] = lambda key: None,
        is_finished: Callable[[Value], bool] = lambda value: True,
    ) -> Found[Value]:
        """A result from the stage's last output, or else from the cache, or else made now.

        `entries` maps each key that the result may have to its file in the cache. New work goes
        under the first. `make` is given that file to write, and any unfinished result to go on
        from. The output comes first so that a colleague's result, once pulled, stays as it is.
        """
        lookups = (in_output, lambda key: _if_readable(read, self.folder / entries[key]))
        found = (
            (key, value) for at in lookups for key in entries if (value := at(key)) is not None
        )
        key, value = next(found, (next(iter(entries)), None))
        if value is not None and is_finished(value):
            return Found(value, key, is_new=False)
        if self.is_assembling:  # perhaps on a login node, where hours of work must not start
            raise InputError(
                f"The work cache lacks {what}. Either an input changed after the jobs began, or "
                "they did not finish, or they see another work cache. Run `simmt repro` again."
            )
        return Found(make(self.folder / entries[key], value), key, is_new=True)

    @contextmanager
    def timing(self, work: str, done: Callable[[], int]) -> Iterator[None]:
        """Note the seconds for each image or step that gets `done`, even if the work is stopped."""
        start, before = time.monotonic(), done()
        try:
            yield
        finally:
            if (count := done() - before) >= FEWEST_TIMED:
                seconds = (time.monotonic() - start) / count
                with suppress(OSError):
                    write_text(self.folder / "timings" / content_key(work), str(seconds))

    def pace(self, work: str) -> float | None:
        """The last timing of such work. It only serves to tell the user what a run will take."""
        with suppress(OSError, ValueError):
            return float((self.folder / "timings" / content_key(work)).read_text())
        return None

    def last_output(self, out: Path, member: str = "") -> Path:
        """Where the last version of an output, or of a file in it, would be. It may not exist."""
        # A job runs before DVC deletes the output, and could find dvc.lock half written.
        if out.exists() or self.shard:
            return out / member
        return recorded_file(self.workspace, out, member) or out / member


def _if_readable(read: Callable[[Path], Value], entry: Path) -> Value | None:
    try:
        return read(entry)
    except FileNotFoundError:
        return None
    except InputError:  # the reader thinks it too costly to make again unasked
        raise
    except (ValueError, KeyError, TypeError, RecursionError, SafetensorError):
        notice(f"{entry} in the work cache is damaged, so that work is done again.")
        entry.unlink(missing_ok=True)
        return None


def prune(folder: Path, days: float, dry_run: bool) -> tuple[int, int]:
    """Delete the entries that are older than `days`. Returns the bytes freed and kept."""
    limit, freed, kept = time.time() - days * SECONDS_A_DAY, 0, 0
    for path in [f for f in folder.rglob("*") if ENTRY.fullmatch(f.name) and f.is_file()]:
        status = path.stat()
        if status.st_mtime > limit:
            kept += status.st_size
            continue
        freed += status.st_size
        if not dry_run:
            path.unlink()
    return freed, kept
