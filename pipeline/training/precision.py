"""What `train.precision` means on each device."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch

from simmt.common.hardware import uses_bfloat16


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
