"""When to read another source word, and when to write."""

import re
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from simmt.common.errors import InputError


class State(Protocol):
    """What a policy may know about a batch of sentences."""

    read: Tensor  # [batch]; the source's EOS costs a read like any word
    written: int

    def next_word(self) -> Tensor:
        """[batch, vocabulary] log-probabilities, given what has been read."""


class Policy(Protocol):
    def reads(self, state: State) -> Tensor:
        """[batch]: True to read, False to write. Asked again after every read."""


@dataclass(frozen=True)
class WaitK:
    """Read k words, then write one for each that is read (Ma et al. 2019)."""

    k: int

    def __post_init__(self) -> None:
        if self.k < 1:
            raise InputError(f"Cannot wait for {self.k} words. k must be 1 or more.")

    def reads(self, state: State) -> Tensor:
        return state.read < self.k + state.written


@dataclass(frozen=True)
class WholeSentence:
    """Read everything first."""

    def reads(self, state: State) -> Tensor:
        return torch.ones_like(state.read, dtype=torch.bool)


def wait_k_of(name: str) -> int | None:
    """k for "wait-k", and None for "full"."""
    if name == "full":
        return None
    if match := re.fullmatch(r"wait-([1-9]\d*)", name):
        return int(match[1])
    raise InputError(f"{name!r} is not a policy. Use full, wait-1, wait-2 and so on.")


def waiting(k: int | None) -> Policy:
    return WholeSentence() if k is None else WaitK(k)
