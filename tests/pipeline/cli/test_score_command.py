"""`simmt score` on files that other tools wrote, or that were prepared in another way."""

import json
import random
from itertools import product
from pathlib import Path

import pytest
import sacrebleu
from sacrebleu.metrics import BLEU

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines, write_lines
from simmt.pipeline.corpus.translations import like_reference
from simmt.pipeline.systems.outputs import Output, write_output
from tests.own_corpus import simmt
from tests.shared import SHARED, needs_shared

CASED = [
    "Ein Hund läuft über die Wiese .",
    "Zwei Kinder spielen am Strand Ball .",
    "Die Köchin schneidet grüne Bohnen .",
    "Drei Männer tragen eine Leiter .",
]
LINES = [line.lower() for line in CASED]
PERFECT = pytest.approx({"bleu": 100, "meteor": 100, "ter": 0, "chrf": 100})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(Path("ref"), LINES)


def score(lines, *options):
    write_lines(Path("hyp"), lines)
    return simmt("score", "--lang", "de", "--ref", "ref", "hyp", "--json", *options)


def scores(lines, *options):
    return json.loads(score(lines, *options).out)["hyp"]


def log(lines=LINES, **fields):
    return [json.dumps({"index": n, "prediction": s, **fields}) for n, s in enumerate(lines)]


def fairseq(*forms):
    rows = [(n, LINES[n], LINES[n].replace("ei", "e@@ i"), CASED[n]) for n in (2, 0, 3, 1)]
    return [form.format(*row) for row in rows for form in forms]


FORMS = {
    "capitals": CASED,
    "no-break spaces": [line.replace(" ", "\xa0", 2) for line in LINES],
    "Moses' -tt": [
        line.replace(" .", " |0-4,wa=0-0 1-1 ,total=-1, LM0= -2| . |5-5|") for line in LINES
    ],
    "log out of order": [*reversed(log()), ""],
    "log with end marks": log([f"{line} </s>" for line in LINES]),
    "log of speech": log(delays=[320.0] * 7, source_length=2000.0),
    "fairseq": [
        "2021-01-01 | INFO | fairseq_cli.generate | loading model(s)",
        *fairseq("S-{0}\ta dog", "T-{0}\tx", "H-{0}\t-0.41\t{1}", "D-{0}\t-0.41\tx", "P-{0}\t-0.1"),
        "Generate test with beam=5: BLEU4 = 1.00",
    ],
    "fairseq's n-best": fairseq("H-{0}\t-1e-05\t{1}", "H-{0}\t-inf\tx"),
    "fairseq's subwords": fairseq("H-{0}\t-0.4\t{2}", "D-{0}\t-0.4\t{1}"),
    "fairseq's D lines, cased": fairseq("D-{0}\t-0.4\t{3}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_right_score(form):
    assert scores(FORMS[form]) == PERFECT


def test_our_own_log_gives_latency_too():
    delays = [[*range(2, len(line.split()) + 1), len(line.split())] for line in LINES]
    write_output(Path("ours"), Output(None, 1, LINES, delays), [s.split() for s in LINES], LINES)
    found = scores(read_lines(Path("ours/instances.log")))
    assert [found[name] for name in ("bleu", "al", "laal", "dal")] == pytest.approx([100, 2, 2, 2])
    table = simmt("score", "--lang", "de", "--ref", "ref", "ref", "hyp").out.splitlines()
    assert [row.split()[4] for row in table] == ["al", "-", "2.00"]


def test_simuleval_1_0_reads_the_sources_end_as_a_word():
    def logged(last):
        lines = [f"{' '.join(line.split()[:5])} </s>" for line in LINES]
        return scores(log(lines, delays=[3, 4, 5, last, last, last], source_length=5))

    assert logged(6) == logged(5) and "dal" in logged(6) and "dal" not in logged(7)


def test_an_empty_last_translation_of_a_log_is_a_sentence():
    assert scores(log([*LINES[:3], ""])) == scores([*LINES[:3], ""])
    assert "has 5 sentences but ref has 4" in score(log([*LINES, ""])).failure


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([f"-0.4\t{line}" for line in LINES], "line 1 has several columns"),
        ([f"0 ||| {line} ||| -3" for line in LINES], "line 1 has several columns"),
        (log()[1:], "no sentence 0"),
        (log() * 2, "sentence 0 twice"),
        ([*log()[:3], log()[3][:20]], "line 4 is not a whole JSON object"),
        ([json.dumps({"text": line}) for line in LINES], "line 1 is not a whole JSON object"),
        (log(["\ud800"] * 4), "line 1 is not a whole JSON object"),
        (log(["a " * 1001] * 4), "too long"),
        (fairseq("H-{0}\t-1\t{1}")[1:], "no sentence 2"),
        (fairseq("H-{0}\t-1\t{1}") * 2, "sentence 0 twice"),
        (fairseq("H-{0}\t-1\t{2}"), "subwords"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(lines, message):
    assert message in score(lines).failure


@pytest.mark.parametrize(
    ("lines", "reference", "message"),
    [
        (LINES, [line.replace(" .", ".") for line in CASED], "ref looks like raw text. Add --raw"),
        (LINES, [line[0].lower() + line[1:] for line in CASED], "reference of hyp has capitals"),
        ([line.replace(" ", ", ", 1) for line in LINES], LINES, "punctuation joined"),
        ([f"-0.4 {line}" for line in LINES], LINES, "column of ids or scores"),
        ([f"{line},0.9" for line in LINES], LINES, "column of ids or scores"),
        ([f"<s> {line} </s>" for line in LINES], LINES, "tags or markup"),
        ([line[:-2] for line in LINES], LINES, "with a stop"),
        (["一只 小狗 。"], ["一 只 小 狗 。"], "not split into characters"),
        (sorted(LINES), LINES, "line 1 is much more like the reference's line 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused_unless_unchecked(lines, reference, message):
    write_lines(Path("ref"), reference)
    failure = score(lines).failure
    assert message in failure and "add --unchecked" in failure
    assert scores(lines, "--unchecked")["bleu"] < 100


def test_capitals_count_only_if_the_reference_has_some():
    assert "scored in lower case" in score(CASED).err
    write_lines(Path("ref"), CASED)
    assert scores(CASED) == PERFECT


@pytest.mark.parametrize(
    "lines",
    [
        ["2 hunde"] * 4,
        ["ein hund mit", "zwei kinder am am", "die frau", "drei <unk>"],
        ["", "", "", LINES[0]],
        ["ein hund usw.", *LINES[1:]],
    ],
)
def test_a_weak_system_is_scored(lines):
    assert scores(lines)["bleu"] < 100


def test_guesses_among_sentences_that_are_much_alike_are_not_another_order():
    words = [[kind + letter for letter in "abcde"] for kind in "wxyz"]
    sentences, rng = [*map(" ".join, product(*words))], random.Random(0)
    for size in (20, 100, 500):
        reference, guesses = (rng.choices(sentences, k=size) for _ in range(2))
        assert like_reference(guesses, reference, Path("hyp"), "de") == guesses
    with pytest.raises(InputError, match="another order"):
        like_reference(rng.sample(sentences, len(sentences)), sentences, Path("hyp"), "de")


def test_a_blank_line_is_no_reference():
    lines = [" ".join(line.split()[:4]) for line in LINES]
    expected = scores(lines)
    write_lines(Path("ref"), ["", *LINES[1:3], ""])
    write_lines(Path("second"), [LINES[0], "", "", LINES[3]])
    found = scores(lines, "--ref", "second")
    assert {name: found[name] for name in expected} == expected


def test_several_references_all_count():
    others = [line.replace(" .", " im park .") for line in LINES]
    lines = [LINES[0], *others[1:3], "drei männer tragen etwas ."]
    write_lines(Path("second"), others)
    expected = BLEU(tokenize="none").corpus_score(lines, [LINES, others]).score
    assert scores(lines, "--ref", "second")["bleu"] == pytest.approx(expected)
    assert scores(lines)["bleu"] < expected
    write_lines(Path("second"), others[1:])
    assert "second has 3 lines but ref has 4" in score(lines, "--ref", "second").failure


@needs_shared
@pytest.mark.parametrize("lang", ["de", "fr"])
def test_real_systems_are_refused_only_out_of_order(lang, capsys):
    lines, reference = (
        read_lines(SHARED / f"reference/metrics/{name}.test_2018_flickr.{lang}")
        for name in ("liumcvc_nmt_ensemble", "ref")
    )
    for fair in (lines, lines[:1] * len(lines)):
        assert like_reference(fair, reference, Path("hyp"), lang) == fair
        assert not capsys.readouterr().err
    slipped = [*lines[:900], *lines[901:], lines[900]]
    for wrong in (slipped, random.Random(0).sample(lines, len(lines))):
        with pytest.raises(InputError, match="another order"):
            like_reference(wrong, reference, Path("hyp"), lang)


def test_raw_scores_are_sacrebleus_defaults(tmp_path):
    references = [
        ["Ein Hund läuft über die Wiese.", "Zwei Männer, die ein T-Shirt tragen, lachen!"],
        ["Ein Hund rennt über das Gras.", "Zwei Männer in T-Shirts lachen."],
    ]
    lines = ["Ein hund läuft über die Wiese.", "Zwei Männer, die T-Shirts tragen, lachen."]
    for name, each in zip(("a", "b", "hyp"), (*references, lines), strict=True):
        (tmp_path / name).write_text("\n".join(each), encoding="utf-8")
    refs, hyp = ("--ref", tmp_path / "a", "--ref", tmp_path / "b"), tmp_path / "hyp"
    done = simmt("score", "--raw", "--lang", "de", *refs, hyp, "--json")
    scores = json.loads(done.out)[str(hyp)]
    assert 50 < scores.pop("meteor") < 100 and "tok:13a" in done.err
    assert 0 < scores.pop("cider") < 1000
    assert scores == pytest.approx(
        {
            name: getattr(sacrebleu, f"corpus_{name}")(lines, references).score
            for name in ("bleu", "ter", "chrf")
        }
    )
    hyp.write_text("ein hund läuft .\nzwei männer lachen .\n", encoding="utf-8")
    command = ("score", "--raw", "--lang", "de", *refs, hyp)
    assert "hyp looks tokenised" in simmt(*command).failure
    assert not simmt(*command, "--unchecked").failure
    hyp.write_text("ein hund läuft.\nzwei männer lachen.\n", encoding="utf-8")
    assert "hyp has no capitals" in simmt(*command).err
