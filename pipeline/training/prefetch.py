"""Making the next items while the last one is in use."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

AHEAD = 3

Item = TypeVar("Item")


def prefetched(endless: Iterator[Item]) -> Generator[Item]:
    """The same items in the same order, from one thread. An error comes in its item's turn."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, endless) for _ in range(AHEAD))
        while True:
            item = coming.popleft().result()
            coming.append(thread.submit(next, endless))
            yield item
