"""CIDEr-D against pycocoevalcap 1.2, and the other metrics with several references."""

import json

import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF, TER

from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.common.textfiles import read_lines, write_lines
from simmt.pipeline.metrics import Family, names_of, open_metric
from simmt.pipeline.metrics.significance import bootstrap_interval, randomisation_test
from tests.own_corpus import simmt
from tests.shared import SHARED, needs_shared

LINES = [
    "ein hund läuft über die wiese .",
    "kinder kinder kinder spielen am strand",
    "",
    "frau",
    "zwei männer tragen eine leiter durch die stadt , und ein hund läuft ihnen nach .",
]
FIRST = [
    "ein brauner hund läuft über eine wiese .",
    "zwei kinder spielen am strand .",
    "ein mann kocht .",
    "eine frau liest .",
    "zwei männer tragen eine leiter .",
]
SECOND = [
    "ein hund rennt über die wiese .",
    "kinder spielen mit kinder am meer .",
    "ein koch in der küche .",
    "frau",
    "",
]
# What pycocoevalcap's Cider gives each sentence. The last has one reference either way.
AGAINST_FIRST = [3.575207347411004, 4.739290309595797, 0, 1.5221840508068327, 1.0605769842967288]
AGAINST_BOTH = [4.448656828462955, 3.314771549861699, 0, 2.0110920254034164, 1.0605769842967288]


@pytest.fixture(scope="module")
def descriptions():
    """The five German descriptions of val."""
    files = (SHARED / f"data/multi30k/data/task2/raw/val.{n}.de.gz" for n in range(1, 6))
    return [[" ".join(tokenize(line, "de")) for line in read_lines(path)] for path in files]


def test_cider_is_a_hundred_times_pycocoevalcaps():
    cider = open_metric("cider", "de")
    for references, expected in (([FIRST], AGAINST_FIRST), ([FIRST, SECOND], AGAINST_BOTH)):
        assert cider.statistics(LINES, *references)[:, 0] / 100 == pytest.approx(expected)
        assert cider.score(LINES, *references) == pytest.approx(100 * np.mean(expected))
    assert cider.signature_with(FIRST).startswith("nrefs:1|")
    assert cider.signature_with(FIRST, FIRST).startswith("nrefs:2|")
    assert cider.signature_with(FIRST, SECOND).startswith("nrefs:var|")
    assert cider.score(FIRST, FIRST) == pytest.approx(1000)


def test_cider_weighs_ngrams_afresh_for_another_split():
    used, fresh = open_metric("cider", "en"), open_metric("cider", "en")
    whole = used.statistics(LINES, FIRST)
    part = used.statistics(LINES[:2], FIRST[:2])
    np.testing.assert_array_equal(part, fresh.statistics(LINES[:2], FIRST[:2]))
    assert part[0, 0] != pytest.approx(whole[0, 0])


def test_cider_at_the_edges():
    cider = open_metric("cider", "de")
    assert "cider" not in names_of(Family.QUALITY)
    assert cider.score(FIRST[:1], FIRST[:1]) == 0  # no n-gram is rare among one picture
    assert cider.statistics([], []).shape == (0, 2)
    assert cider.score(["t @-@ shirt", "a"], ["t-shirt", "b"]) == pytest.approx(125)
    with pytest.raises(InputError, match="5 translations but 4 references"):
        cider.score(LINES, FIRST, SECOND[1:])


@pytest.mark.parametrize("name", ["bleu", "meteor", "ter", "chrf", "cider"])
def test_a_blank_is_no_reference_wherever_it_stands(name):
    metric, blanks = open_metric(name, "de"), [" "] * len(FIRST)
    alone = metric.statistics(LINES, FIRST)
    halves = [*FIRST[:2], "", "", ""], ["", "", *FIRST[2:]]
    for references in ((FIRST, blanks), (blanks, FIRST), halves):
        np.testing.assert_array_equal(metric.statistics(LINES, *references), alone)


@pytest.mark.parametrize("name", ["bleu", "ter", "chrf"])
def test_unequal_numbers_of_references_score_as_in_sacrebleu(name):
    scorer = {"bleu": BLEU(tokenize="none"), "ter": TER(), "chrf": CHRF()}[name]
    expected = scorer.corpus_score(LINES, [FIRST, [line or None for line in SECOND]])
    metric = open_metric(name, "de")
    assert metric.score(LINES, FIRST, SECOND) == pytest.approx(expected.score)
    assert metric.signature_with(FIRST, SECOND) == scorer.get_signature().format()


def test_bleu_takes_the_closest_length_and_the_shorter_of_two():
    bleu = open_metric("bleu", "de")
    assert bleu.statistics(["a b c d"], ["a"], ["a b c d e"])[0, 1] == 5
    assert bleu.statistics(["a b c d"], ["a b c d e"], ["a b c"])[0, 1] == 3


def test_ter_takes_the_fewest_edits_and_the_mean_length():
    assert open_metric("ter", "de").statistics(["a b"], ["x y z w"], ["a"]).tolist() == [[1, 2.5]]


def test_meteor_takes_each_sentences_best_reference():
    meteor = open_metric("meteor", "de")
    singly = [meteor.from_totals(meteor.statistics(LINES, each)) for each in (FIRST, SECOND)]
    both = meteor.from_totals(meteor.statistics(LINES, FIRST, SECOND))
    assert both == pytest.approx(np.max(singly, axis=0))
    assert all((both > each).any() for each in singly)


@needs_shared
def test_real_descriptions_score_as_in_pycocoevalcap_and_meteors_jar(descriptions):
    lines, references = descriptions[2], descriptions[:2] + descriptions[3:]
    cider, meteor = (open_metric(name, "de") for name in ("cider", "meteor"))
    assert cider.score(lines, *references) == pytest.approx(57.54929353550066)
    assert cider.statistics(lines, *references)[:3, 0] == pytest.approx(
        [43.477208403813944, 336.50531291061583, 189.84564622614688]
    )
    # The jar was run with -l de -m 'exact stem' -r 4.
    assert meteor.score(lines, *references) == pytest.approx(31.83357736158818)


@needs_shared
@pytest.mark.parametrize("name", ["bleu", "meteor", "ter", "cider"])
def test_a_description_of_the_wrong_picture_is_significantly_worse(descriptions, name):
    lines, *references = (each[:80] for each in descriptions[:3])
    metric = open_metric(name, "de")
    right, wrong = (metric.statistics(each, *references)[None] for each in (lines, lines[::-1]))
    low, high = bootstrap_interval(metric, right)
    assert low < metric.score(lines, *references) < high
    assert randomisation_test(metric, right, wrong, rounds=999) < 0.01
    assert randomisation_test(metric, right, right, rounds=999) == 1


@pytest.mark.parametrize("options", [[], ["--raw"]])
def test_the_command_gives_cider_for_several_references_only(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    for name, lines in (("hyp", LINES), ("first", FIRST), ("second", SECOND)):
        raw = [line.capitalize().replace(" .", ".").replace(" ,", ",") for line in lines]
        write_lines(tmp_path / name, raw if options else lines)
    command = ("score", "--lang", "de", "--json", *options, "--ref", "first", "hyp")
    assert [*json.loads(simmt(*command).out)["hyp"]] == [*names_of(Family.QUALITY)]
    scores = json.loads(simmt(*command, "--ref", "second").out)["hyp"]
    assert [*scores] == [*names_of(Family.QUALITY), "cider"]
    assert scores["cider"] == pytest.approx(100 * np.mean(AGAINST_BOTH))
