"""Progress, notices and errors, all on stderr."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from simmt.common.errors import InputError
from simmt.common.signals import Stopped, stoppable

LOG_SECONDS = 30

Item = TypeVar("Item")


def notice(message: str) -> None:
    from tqdm import tqdm  # not at the top, since --help loads this module

    tqdm.write(message, file=sys.stderr)  # above any bar


def progress(items: Sequence[Item], label: str, unit: str) -> Iterator[Item]:
    """A bar on a terminal; in a log, a line every half minute and one at the end."""
    from tqdm import tqdm

    if sys.stderr.isatty():
        yield from tqdm(items, desc=label, unit=unit, smoothing=0.02)
        return
    start = reported = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if done == len(items) or now - reported >= LOG_SECONDS:
            reported = now
            notice(tqdm.format_meter(done, len(items), now - start, 0, label, unit=unit))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with a message, and no traceback, on what is not a bug."""
    try:
        with stoppable():
            yield
    except InputError as error:
        sys.exit(f"simmt: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"simmt: {place}{error.strerror or error}. Mend that and run the command again.")
    except Stopped as stop:
        sys.exit(stop.exit_status)
