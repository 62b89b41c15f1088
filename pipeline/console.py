"""Progress, notices and errors, all on stderr."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

from simmt.errors import InputError

Item = TypeVar("Item")


def notice(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def progress(items: Iterable[Item], label: str, unit: str) -> Iterable[Item]:
    """A bar on a terminal; in a log, an update every half minute."""
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(items, desc=label, unit=unit, mininterval=interval, maxinterval=60, smoothing=0.02)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with a message, and no traceback, on what is not a bug."""
    try:
        yield
    except InputError as error:
        sys.exit(f"simmt: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"simmt: {place}{error.strerror or error}. Mend that and run the command again.")
    except KeyboardInterrupt:
        sys.exit(130)
