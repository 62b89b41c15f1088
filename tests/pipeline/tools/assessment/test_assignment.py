from collections import Counter
from random import Random
from statistics import fmean

import pytest

from simmt.pipeline.metrics.direct_assessment import ItemKind
from simmt.pipeline.tools.assessment.candidates import Segment, SharedCandidate
from simmt.pipeline.tools.assessment.creating import Design, assign, degrade


def sentence(name, length=9):
    return (*(f"{name}x{place}" for place in range(length)), ".")


def candidates_of(count):
    """Of five systems, some of which agree on a segment."""
    rng, candidates = Random(0), []
    for line in range(1, count + 1):
        segment = Segment(line, f"Source {line}.", sentence(f"ref{line}"), None)
        choices = {system: rng.randrange(6) for system in "abcde"}
        for choice in set(choices.values()):
            systems = tuple(system for system in choices if choices[system] == choice)
            candidates.append(SharedCandidate(segment, sentence(f"{line}c{choice}"), systems))
    return candidates


CANDIDATES = candidates_of(200)


def work_of(assessors, candidates=CANDIDATES, **design):
    return list(assign(candidates, Design([*map(str, range(assessors))], **design)).values())


def originals(items):
    return [item.candidate for item in items if item.kind is ItemKind.CANDIDATE]


@pytest.mark.parametrize(("assessors", "times"), [(1, 1), (3, 3), (7, 1), (20, 2)])
def test_the_load_and_the_systems_are_balanced(assessors, times):
    shares = [originals(items) for items in work_of(assessors, times=times)]
    assert Counter(each for own in shares for each in set(own)) == dict.fromkeys(CANDIDATES, times)
    assert sum(map(len, shares)) == times * len(CANDIDATES)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    for system in "abcde":
        counts = [sum(system in each.systems for each in own) for own in shares]
        assert max(counts) - min(counts) <= 3


def test_the_order_is_random_and_follows_the_seed():
    [items] = work_of(1)
    assert [items] == work_of(1) != work_of(1, seed=2)
    first, second = items[: len(items) // 2], items[len(items) // 2 :]
    lines = [fmean(item.candidate.segment.line for item in half) for half in (first, second)]
    assert abs(lines[0] - lines[1]) < 15
    groups = [[item.kind is kind for item in items] for kind in ItemKind]
    groups += [[system in item.candidate.systems for item in items] for system in "abcde"]
    for group in groups:
        middle = fmean(place for place, is_in in enumerate(group) if is_in) / len(items)
        assert 0.43 < middle < 0.57


def test_three_items_in_ten_are_controls_far_from_their_originals():
    for items in work_of(2):
        places = {
            item.candidate: n for n, item in enumerate(items) if item.kind is ItemKind.CANDIDATE
        }
        kinds = Counter(item.kind for item in items)
        for kind in (ItemKind.REPEAT, ItemKind.REFERENCE, ItemKind.DEGRADED):
            assert kinds[kind] / len(items) == pytest.approx(0.1, abs=0.01)
        for place, item in enumerate(items):
            distance, candidate = place - places[item.candidate], item.candidate
            if item.kind is ItemKind.REPEAT:
                assert item.tokens == candidate.tokens and 45 < distance < 60
            elif item.kind is ItemKind.REFERENCE:
                assert item.tokens == candidate.segment.reference
            elif item.kind is ItemKind.DEGRADED:
                assert item.tokens != candidate.tokens and 45 < abs(distance) < 60


def test_a_short_list_still_has_ten_degraded_items_unless_controls_are_off():
    for items in work_of(2, segments=12):
        assert len(originals(items)) < 30
        assert sum(item.kind is ItemKind.DEGRADED for item in items) == 10
    [items] = work_of(1, segments=12, has_controls=False)
    assert {item.kind for item in items} == {ItemKind.CANDIDATE}


def test_a_sample_of_segments_has_every_system():
    [items] = work_of(1, segments=30)
    assert len({each.segment for each in originals(items)}) == 30
    assert Counter(s for each in originals(items) for s in each.systems) == dict.fromkeys(
        "abcde", 30
    )


@pytest.mark.parametrize(("length", "span"), [(1, 1), (2, 2), (8, 3), (15, 4), (16, 5), (28, 7)])
def test_degrading_replaces_one_span_and_keeps_the_stop(length, span):
    candidate = SharedCandidate(CANDIDATES[0].segment, sentence("own", length), ("a",))
    tokens = degrade(candidate, [sentence("other")], Random(length))
    changed = [n for n, token in enumerate(tokens) if token != candidate.tokens[n]]
    assert changed == list(range(changed[0], changed[0] + span)) and tokens[length:] == (".",)


def test_what_cannot_be_made_worse_is_no_control():
    segment = CANDIDATES[0].segment
    assert degrade(SharedCandidate(segment, (), ("a",)), [sentence("other")], Random(0)) is None
    assert degrade(CANDIDATES[0], [segment.reference, ()], Random(0)) is None
