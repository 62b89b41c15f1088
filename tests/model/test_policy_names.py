"""Which policies are plain wait-k."""

from dataclasses import dataclass

import pytest

from simmt.model.policies import Policy, WaitK, built_in_policy, is_fixed, plain_k


@pytest.mark.parametrize(
    ("name", "k", "fixed"),
    [
        ("wait-3", 3, True),
        ("full", None, True),
        ("wait-if-diff-2", None, False),
        ("wait-1-to-2-65", None, False),
        ("wait-0", None, False),
        ("catch-up", None, False),
    ],
)
def test_a_name_tells_its_k(name, k, fixed):
    assert (plain_k(name), is_fixed(name)) == (k, fixed)


def test_a_users_policy_is_not_wait_k_for_having_a_k():
    @dataclass(frozen=True)
    class Own(Policy):
        k: int

        def reads(self, state):
            return state.read < self.k

    class Derived(WaitK):
        pass

    assert [each(2).plain_k for each in (WaitK, Own, Derived)] == [2, None, None]
    assert built_in_policy("own") is None
