import gzip
import json
import unicodedata
from pathlib import Path

import pytest

from tests.own_corpus import simmt

RAW = "Ein grünes T-Shirt,\t„neu“.\n\nEs\u2028geht.\n"
TOKENS = "ein grünes t @-@ shirt , &quot; neu &quot; .\n\nes geht .\n"
ALIGN = ("align", "--entities", "entities", "--text", "a.en", "--images", "a.txt", "--jsonl")


@pytest.mark.parametrize(
    "data",
    [
        RAW.encode(),
        gzip.compress(RAW.encode()),
        RAW.replace("\n", "\r\n").encode("utf-16"),
        unicodedata.normalize("NFD", RAW[:-1]).encode("utf-8-sig"),
    ],
    ids=["plain", "gzip", "windows", "decomposed"],
)
def test_tokenize(data):
    done = simmt("tokenize", "--lang", "de", stdin=data)
    assert (done.failure, done.out, done.err) == (0, TOKENS, "")


def test_tokenize_keeps_its_own_output_and_refuses_tokens_that_it_would_split():
    done = simmt("tokenize", "--lang", "de", stdin=TOKENS.encode())
    assert (done.out, done.err) == (TOKENS, "")
    done = simmt("tokenize", "--lang", "en", stdin=b"A man 's hat .\n")
    assert "standard input looks tokenised" in done.failure and not done.out


def test_tokenize_and_align_can_be_told_that_text_is_tokenised(captions):
    done = simmt("tokenize", "--lang", "en", "--tokenised", stdin=b"B &amp; B-movie .\n")
    assert (done.out, done.err) == ("b &amp; b @-@ movie .\n", "")
    Path("a.en").write_text("\nA man 's hat .\n")
    assert "tokenised" not in simmt(*ALIGN, "a.jsonl", "--tokenised").err
    assert aligned()[1]["tokens"] == ["a", "man", "&apos;s", "hat", "."]


@pytest.mark.parametrize(
    ("lang", "data", "message"),
    [
        ("German", b"a", "not a language code"),
        ("de", RAW[:20].encode("cp1252"), "standard input, line 1: not UTF-8"),
        ("de", b"a\n" + b"a. " * 4000, "standard input, line 2 is too long"),
    ],
    ids=["language", "encoding", "length"],
)
def test_tokenize_refuses(lang, data, message):
    done = simmt("tokenize", "--lang", lang, stdin=data)
    assert message in done.failure
    assert not done.out


@pytest.fixture
def captions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corners = "<xmin>1</xmin><ymin>3</ymin><xmax>5</xmax><ymax>8</ymax>"
    files = {
        "entities/Sentences/7.txt": "[/EN#1/people A man] 's hat .\n[/EN#1/other Irmak] akar .\n",
        "entities/Annotations/7.xml": "<annotation><size><width>9</width><height>9</height></size>"
        f"<object><name>1</name><bndbox>{corners}</bndbox></object></annotation>",
        "a.en": "\nA man's hat.\n",
        "a.txt": "7.jpg\n7.jpg#2\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def aligned():
    return [json.loads(line) for line in Path("a.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("line", ["A man's hat.", "a man &apos;s hat ."])
def test_align(captions, line):
    Path("a.en").write_text(f"\n{line}\n")
    done = simmt(*ALIGN, "a.jsonl")
    empty, sentence = aligned()
    assert (empty["image"], empty["tokens"], empty["boxes"]) == ("7", [], [])
    assert sentence["tokens"] == ["a", "man", "&apos;s", "hat", "."]
    assert (sentence["boxes"], sentence["links"]) == ([[0, 2, 5, 8]], [[0], [0], [], [], []])
    assert json.loads(done.out)["aligned_words"] == 2
    assert "line 1 (7)" in done.err


def test_align_in_another_language(captions):
    Path("a.en").write_text("\nIrmak akar.\n")
    assert not simmt(*ALIGN, "a.jsonl", "--lang", "tr").failure
    assert aligned()[1]["links"] == [[0], [], []]


def test_align_refuses_and_writes_nothing(captions):
    assert "a.en is one of the inputs" in simmt(*ALIGN, "a.en").failure
    Path("entities/Annotations/7.xml").write_text("<annotation>")
    assert "7.xml is not valid XML" in simmt(*ALIGN, "a.jsonl").failure
    Path("a.txt").write_text("7\n7\n7\n")
    assert "a.en has 2 lines but a.txt has 3" in simmt(*ALIGN, "a.jsonl").failure
    assert not list(Path().glob("*jsonl*"))


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("L'eau coule.", "looks like raw text"),
        ("水が流れる。", "looks like raw text"),
        ("l&apos; eau cou@@ le .", "subwords"),
        ("l &amp; apos ; eau coule .", "tokenised twice"),
        ("l' eau coule .", "not escaped"),
    ],
)
def test_score_refuses_another_tokenisation(tmp_path, hypothesis, message):
    (tmp_path / "ref").write_text("l&apos; eau coule .\n")
    (tmp_path / "hyp").write_text(hypothesis)
    done = simmt("score", "--lang", "fr", "--ref", tmp_path / "ref", tmp_path / "hyp")
    assert message in done.failure
