"""The two halves into which `simmt repro` splits a costly stage. Plain `dvc repro` does both.

A job fills the work cache and writes no output. Assembling writes the output and computes nothing.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from simmt.common.errors import InputError

VARIABLE = "SIMMT_ROLE"  # ASSEMBLE, or a job's shard
ASSEMBLE = "assemble"

Item = TypeVar("Item")


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    count: int

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def take(self, items: Sequence[Item]) -> list[Item]:
        return list(items[self.number - 1 :: self.count])


def job_shard() -> Shard | None:
    """This job's part of the stage's work, or None outside a job."""
    if (role := os.environ.get(VARIABLE) or ASSEMBLE) == ASSEMBLE:
        return None
    if not (match := re.fullmatch(r"([1-9]\d*)/([1-9]\d*)", role)):
        raise InputError(f"{VARIABLE} is {role!r}, but only `simmt repro` should set it. Unset it.")
    return Shard(int(match[1]), int(match[2]))


def check_may_compute(what: str) -> None:
    """Assembling may be on a login node, where hours of work must not start unnoticed."""
    if os.environ.get(VARIABLE) == ASSEMBLE:
        raise InputError(
            f"The work cache lacks {what}. Either an input changed after the jobs began, or they "
            "did not finish, or they see another work cache. Run `simmt repro` again."
        )
