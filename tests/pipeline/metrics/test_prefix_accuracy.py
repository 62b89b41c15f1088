import pytest

from simmt.common.errors import InputError
from simmt.pipeline.metrics.means import prefix_matches


def prefix_accuracy(*arguments):
    matches = prefix_matches(*arguments)
    return 100 * sum(matches) / len(matches)


@pytest.mark.parametrize(("words", "expected"), [(1, 75), (2, 50), (3, 25)])
def test_a_prefix_counts_whole_or_not_at_all(words, expected):
    hypotheses = ["ein hund läuft weg", "ein hund bellt", "ein mann läuft", "der hund läuft"]
    assert prefix_accuracy(hypotheses, ["ein hund läuft heim"] * 4, words) == expected


@pytest.mark.parametrize(
    ("hypothesis", "reference", "words", "expected"),
    [
        ("t @-@ shirt", "t @-@ rex", 1, 0),
        ("t @-@ shirt rot", "t-shirt blau", 1, 100),
        ("t-shirt rot", "t @-@ shirt blau", 1, 100),
        ("", "ein hund", 1, 0),
        ("ein", "ein hund", 2, 0),
        ("ein hund", "ein", 2, 0),
        ("ein hund", "ein hund", 3, 100),
    ],
)
def test_hyphens_and_short_lines(hypothesis, reference, words, expected):
    assert prefix_accuracy([hypothesis], [reference], words) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], [], 1), "line by line"),
        (([], [], 1), "no sentences"),
        ((["a"], ["a"], 0), "0 words"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        prefix_accuracy(*arguments)
