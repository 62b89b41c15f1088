"""Every expected score here is the output of Meteor 1.5's jar."""

import gzip
import json

import numpy as np
import pytest

from simmt.common.errors import InputError
from simmt.pipeline.metrics import meteor_supports, open_metric
from simmt.pipeline.metrics.meteor_languages import read_function_words
from tests.shared import SHARED, needs_shared

REFERENCE = SHARED / "reference" / "metrics"

# java -jar meteor-1.5.jar HYPOTHESES REFERENCES -l de -m 'exact stem'
GERMAN = [
    ("die hunde laufen", "der hund läuft schnell", 9.113924),
    ("die ereignisse", "die ereignis", 22.5),
    ("die ereignisse", "die ereignissen", 90),
    ("a hund , the katze", "hund a katze .", 34.487021),
    ("The Hunde", "The Hund", 89),
    ("der Hund", "der hund", 22.5),
    ("ein\xa0hund bellt", "ein hund bellt", 15.254237),
    ("ein mann und ein hund und ein kind", "ein kind und ein mann mit ein hund", 60),
    ("ein hund", "ein hund", 100),
    ("", "ein hund", 0),
    ("ein hund", "", 0),
    ("", "", 0),
]
FRENCH = [
    ("les chiens courent dans la neige", "un chien court dans la neige blanche", 35.832696),
    ("elles chantaient", "elle chante", 20),
]

TABLE = [
    ("kleiner junge", "bub"),
    ("fahrrad", "rad"),
    ("ein paar", "einige"),
    ("läuft", "geht zu fuß"),
    ("vor dem haus", "draußen am gebäude"),
    ("auto", "wagen"),
    ("wagen", "auto"),
    ("kleiner junge", "kleiner mann"),
]
# java -jar meteor-1.5.jar HYPOTHESES REFERENCES -l LANG -a TABLE, for de, fr and cs
PARAPHRASED = [
    ("ein rad", "ein fahrrad", 60, 70, 70),
    ("ein fahrrad", "ein rad", 60, 70, 70),
    ("einige kinder spielen", "ein paar kinder spielen", 60.550459, 70.886076, 70.440252),
    ("ein kleiner junge geht zu fuß", "ein bub läuft heim", 30.645608, 42.133835, 25.139912),
    ("hunde draußen am gebäude", "vor dem haus ein hund", 20.505051, 22.075500, 12.566183),
    ("wagen neben auto und wagen", "auto und wagen", 79.032258, 81.667612, 50.163393),
    ("ein kleiner mann lacht", "ein kleiner junge lacht", 60, 70, 70),
    # Listed in both directions, a pair is its own rival, and the search then drops it.
    ("rot auto", "wagen blau", 0, 0, 0),
    ("rot rad", "fahrrad blau", 4.5, 8, 8),
]


def write_table(path, entries):
    text = "".join(f"0.1\n{phrase}\n{paraphrase}\n" for phrase, paraphrase in entries)
    path.write_bytes(gzip.compress(text.encode()))
    return path


def assert_scores(metric, hypotheses, references, sentences, corpus):
    scores = metric.from_totals(metric.statistics(hypotheses, references))
    np.testing.assert_allclose(scores, sentences, rtol=0, atol=1e-6)
    assert metric.score(hypotheses, references) == pytest.approx(corpus, abs=1e-6)


@needs_shared
def test_every_reference_sentence_and_corpus_score():
    systems = json.loads((REFERENCE / "expected.json").read_text())["systems"]
    assert len(systems) == 7
    for system, expected in systems.items():
        assert_scores(
            open_metric("meteor", expected["language"]),
            (REFERENCE / system).read_text("utf-8").splitlines(),
            (REFERENCE / expected["reference"]).read_text("utf-8").splitlines(),
            100 * np.array(expected["meteor_no_paraphrase_sentences"]),
            expected["meteor_no_paraphrase"],
        )


@needs_shared
def test_function_words_are_the_jars():
    words = (REFERENCE / "meteor-function-words.txt").read_text("utf-8").split()
    assert read_function_words() == set(words)


@pytest.mark.parametrize(
    ("lang", "cases", "corpus"), [("de", GERMAN, 43.683715), ("fr", FRENCH, 35.236363)]
)
def test_stems_case_function_words_and_empty_lines(lang, cases, corpus):
    assert_scores(open_metric("meteor", lang), *zip(*cases, strict=True), corpus)


def test_capitals_that_snowball_lowers():
    score = open_metric("meteor", "fr").score(
        ["une fille tient un Tournesol"], ["Une Fille Tient Un Tournesol"]
    )
    assert score == pytest.approx(18.476830)


@pytest.mark.parametrize(
    ("lang", "column", "corpus"), [("de", 2, 41.657931), ("fr", 3, 49.910106), ("cs", 4, 30.479766)]
)
def test_paraphrases(tmp_path, lang, column, corpus):
    metric = open_metric("meteor", lang, write_table(tmp_path / "table.gz", TABLE))
    columns = list(zip(*PARAPHRASED, strict=True))
    assert_scores(metric, columns[0], columns[1], columns[column], corpus)


def test_signature_tells_tables_apart(tmp_path):
    one = open_metric("meteor", "de", write_table(tmp_path / "table.gz", TABLE)).signature
    other = open_metric("meteor", "de", write_table(tmp_path / "table.gz", TABLE[1:])).signature
    assert "paraphrases:no" in open_metric("meteor", "de").signature
    assert "paraphrases:yes" in one
    assert one != other


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read .*table.gz"),
        (b"0.1\na\nb\n", "table.gz is not a whole gzip file"),
        (gzip.compress(b"0.1\na\nb\n" * 50)[:-12], "table.gz is not a whole gzip file"),
        (gzip.compress(b""), "table.gz holds no paraphrases"),
        (gzip.compress(b"0.1\na\nb\nc\nd\n0.1\n"), "table.gz, line 4: not a probability"),
        (gzip.compress(b"0.1\na\nb\n0.1\nc\n"), "table.gz, line 4: the entry lacks a phrase"),
    ],
    ids=["missing", "plain", "cut", "empty", "out of step", "half an entry"],
)
def test_bad_tables(tmp_path, content, message):
    if content is not None:
        (tmp_path / "table.gz").write_bytes(content)
    with pytest.raises(InputError, match=message):
        open_metric("meteor", "de", tmp_path / "table.gz")


def test_languages():
    assert list(filter(meteor_supports, ["de", "fr", "cs", "en", "ja"])) == ["de", "fr", "cs"]
    with pytest.raises(InputError, match="de, fr, cs, and not 'ja'"):
        open_metric("meteor", "ja")
