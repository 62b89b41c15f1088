"""When to read another source word, and when to write."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from simmt.common.errors import InputError
from simmt.common.options import Options

if TYPE_CHECKING:  # a policy's name can be checked without torch
    from torch import Tensor

ROUNDING = 1e-4  # of a log-probability, which differs between a batch and a stream


class State(Protocol):
    """What a policy may know about a batch of sentences. It counts whole words."""

    read: Tensor  # [batch]; the source's EOS costs a read like any word
    written: Tensor  # [batch]

    def next_word(self, without: int = 0) -> Tensor:
        """[batch, vocabulary] log-probabilities of the next word, or of its first subword.

        They are given what has been read, `without` so many of its last words. A cached
        history keeps what its positions saw.
        """

    def likeliest(self, without: int = 0) -> Tensor:
        """[batch]: the id that `next_word` ranks first, at a fraction of the cost."""

    def doubt(self) -> Tensor:
        """[batch], from 0 to 1: how far the model expects the unread words to change that word.

        Only a model that was trained with `learn_policy` can tell.
        """


@dataclass(frozen=True)
class Policy(Options, ABC):
    """Derive a frozen dataclass, whose fields are its params. It keeps no state of its own."""

    @abstractmethod
    def reads(self, state: State) -> Tensor:
        """[batch]: True to read, False to write. Asked before each word, and after every read."""

    @property
    def plain_k(self) -> int | None:
        """The k of plain wait-k. Any other policy has none, even if it has a field `k`."""
        return None


@dataclass(frozen=True)
class WaitK(Policy):
    """Read k words, then write one for each that is read (Ma et al. 2019)."""

    k: int

    def __post_init__(self) -> None:
        if self.k < 1:
            raise InputError(f"Cannot wait for {self.k} words. k must be 1 or more.")

    def reads(self, state: State) -> Tensor:
        return state.read - state.written < self.k

    @property
    def plain_k(self) -> int | None:
        return self.k if type(self) is WaitK else None  # a derived policy may read otherwise


@dataclass(frozen=True)
class WholeSentence(Policy):
    """Read everything first."""

    def reads(self, state: State) -> Tensor:
        return state.read >= 0  # always


@dataclass(frozen=True)
class WaitIfWorse(Policy):
    """Read if one more word makes the best next word less likely (Cho and Esipova 2016).

    That one more word is the last one read, so its delay is counted.
    """

    start: int

    def reads(self, state: State) -> Tensor:
        best = state.likeliest(without=1)[:, None]
        before = state.next_word(without=1).gather(1, best)
        is_worse = state.next_word().gather(1, best) < before - ROUNDING
        return (state.read <= self.start) | is_worse[:, 0]


@dataclass(frozen=True)
class WaitIfDiff(Policy):
    """Read if one more word, the last one read, changes the best next word (the same paper)."""

    start: int

    def reads(self, state: State) -> Tensor:
        differs = state.likeliest(without=1) != state.likeliest()
        return (state.read <= self.start) | differs


@dataclass(frozen=True)
class WaitIfUnsure(Policy):
    """Read while the best next word's probability is under a threshold."""

    start: int
    percent: int

    def reads(self, state: State) -> Tensor:
        is_unsure = state.next_word().amax(dim=1) < math.log(self.percent / 100)
        return (state.read < self.start) | is_unsure


@dataclass(frozen=True)
class WaitBetween(Policy):
    """Wait-if-unsure, kept between two wait-k schedules (after Zheng et al. 2020).

    A model is as unsure among synonyms as for want of source, and only the bound stops it reading.
    """

    least: int
    most: int
    percent: int

    def __post_init__(self) -> None:
        if self.most <= self.least:
            raise InputError(
                f"Cannot wait from {self.least} to {self.most} words. Raise the second."
            )

    def reads(self, state: State) -> Tensor:
        must, may = (WaitK(k).reads(state) for k in (self.least, self.most))
        # Where all must read, or none may, no prediction is needed.
        return must if must.equal(may) else must | may & WaitIfUnsure(1, self.percent).reads(state)


@dataclass(frozen=True)
class WaitLearnt(Policy):
    """Read while the model's learnt doubt is above a threshold."""

    percent: int

    def reads(self, state: State) -> Tensor:
        return state.doubt() > self.percent / 100


_WORDS, _PERCENT = "([1-9][0-9]{0,8})", "([1-9][0-9]?)"
_NAMES = {
    "full": WholeSentence,
    f"wait-{_WORDS}": WaitK,
    f"wait-if-worse-{_WORDS}": WaitIfWorse,
    f"wait-if-diff-{_WORDS}": WaitIfDiff,
    f"wait-if-unsure-{_WORDS}-{_PERCENT}": WaitIfUnsure,
    f"wait-{_WORDS}-to-{_WORDS}-{_PERCENT}": WaitBetween,
    f"wait-learnt-{_PERCENT}": WaitLearnt,
}


def built_in_policy(name: str) -> Policy | None:
    """None for any other name, such as that of a user's own policy."""
    for pattern, kind in _NAMES.items():
        if match := re.fullmatch(pattern, name):
            policy: Policy = kind(*map(int, match.groups()))
            return policy
    return None


def policy_named(name: str) -> Policy:
    if (policy := built_in_policy(name)) is None:
        raise InputError(
            f"{name!r} is not a policy. Use full, wait-K, wait-if-worse-S, wait-if-diff-S, "
            "wait-if-unsure-S-P, wait-K-to-L-P or wait-learnt-P. K, L and S are words, and P is 1 "
            "to 99 percent."
        )
    return policy


def plain_k(name: str) -> int | None:
    """K for the name wait-K, and None for every other name."""
    policy = built_in_policy(name)
    return None if policy is None else policy.plain_k


def is_fixed(name: str) -> bool:
    """Whether the name is full or wait-K, whose reads depend on no model. The rest are adaptive."""
    return isinstance(built_in_policy(name), WholeSentence | WaitK)


def is_built_in(policy: Policy) -> bool:
    return type(policy) in _NAMES.values()


def chosen_policy(wait_k: int | None, policy: str | Policy | None) -> Policy:
    if wait_k is not None and policy is not None:
        raise InputError(f"Both wait-{wait_k} and the policy {policy} were asked for. Choose one.")
    if policy is None:
        return WholeSentence() if wait_k is None else WaitK(wait_k)
    return policy_named(policy) if isinstance(policy, str) else policy
