"""Talking to the terminal: progress, notices and errors on stderr, and being told to stop."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import TypeVar

from simmt.common.errors import InputError

LOG_SECONDS = 30
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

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


class Stopped(KeyboardInterrupt):
    """SIGTERM or Ctrl-C as an exception, raised where work can be saved."""

    def __init__(self, number: int) -> None:
        self.exit_status = 128 + number


@contextmanager
def stoppable() -> Iterator[None]:
    """Either signal raises `Stopped`, so `finally` blocks run."""

    def stop(number: int, frame: FrameType | None) -> None:
        # A stage gets a second SIGTERM when dvc dies, which must not cut the saving short.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise Stopped(number)

    with _handled_by(stop):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Either signal takes effect only when the block has ended."""
    received: list[int] = []
    try:
        with _handled_by(lambda number, frame: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    # A signal that was ignored, as Ctrl-C is for a script's background job, stays so.
    numbers = [n for n in STOP_SIGNALS if is_main and signal.getsignal(n) != signal.SIG_IGN]
    before = [signal.signal(number, handler) for number in numbers]
    try:
        yield
    finally:
        for number, previous in zip(numbers, before, strict=True):
            signal.signal(number, previous)
