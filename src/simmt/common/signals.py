"""SIGTERM and Ctrl-C as exceptions, raised where work can be saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.exit_status = 128 + number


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
