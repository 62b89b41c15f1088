"""What a device can compute, and how work is shared among a CPU's cores."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """`auto` takes it only where the hardware has it: torch also emulates it, slowly."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int, cores_each: int = 1
) -> Generator[Result]:
    """As `map`, in threads. A core for each item is faster than all cores on one.

    It takes items only a little ahead, since they may be large. Closing it waits for those that
    are under way.
    """
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, initializer=use_cores, initargs=(cores_each,))
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) >= 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # the workers' setting is also the default of later threads


def use_cores(count: int) -> None:
    """For torch's work in the calling thread."""
    torch.get_num_threads()  # a thread's first use of torch would undo the next line
    torch.set_num_threads(count)


def product_type(precision: str, device: torch.device) -> torch.dtype:
    """The type that matrix products are computed in."""
    return torch.bfloat16 if uses_bfloat16(precision, device) else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[Any]:
    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)


@contextmanager
def tensor_float(is_allowed: bool) -> Iterator[None]:
    """TF32 rounds the factors of a GPU's float32 products to ten bits. A CPU ignores it."""
    before = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = is_allowed
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before
