"""Files from each image to a text about it."""

import gzip
import json
from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.corpus.dataset import open_corpus
from simmt.pipeline.corpus.description_files import read_descriptions, refuse_copies
from tests.plans import plan_of
from tests.shared import SHARED

CLEAN = {"1": "A dog, wet.", "2": "Café"}


def read(tmp_path, text):
    (path := tmp_path / "file").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_descriptions(path)


@pytest.mark.parametrize(
    "text",
    [
        gzip.compress(json.dumps(CLEAN, indent=1).encode()),
        '{"photos/1.jpg": ["A dog", "wet."], "2": " Cafe\\u0301\\n", "3": "", "4": null}',
        '[{"image_id": 1, "id": 7, "caption": "A dog, wet."}, {"image_id": 2, "caption": "Café"}]',
        '{"text": "A dog, wet.", "file_name": "1.jpg"}\r\n\r\n{"2": "Café"}\r\n',
        "1.jpg\tA dog, wet.\n2.jpg\tCafé\n2\tCafé\n",
        '1,"A dog, wet."\n\n2,Café',
        "My pictures, all\nScore;Description;Image\n1;A dog, wet.;1\n;;\n1;Café;2\n",
        'image,caption\r\n1,"A dog,\r\nwet."\r\nimage,caption\r\n2,Café\r\n'.encode("utf-16"),
    ],
)
def test_every_form_gives_the_same(tmp_path, text):
    assert read(tmp_path, text) == CLEAN


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "has no descriptions"),
        ('{"1": "a",\n"1.jpg": "b"}', "gives 1 a second description"),
        ('{"1": "a"}\n{"1": "b"}', "line 2 gives 1 a second"),
        ('{"1": "a"}\n{"2": ', "line 2: Expecting value"),
        ('{"image": "1", "answer": "a"}', "line 1 has the keys image, answer"),
        ('{"1": {"a": "b"}}', "the description of 1 is not text"),
        ('["a dog"]', "entry 1 is not a JSON object"),
        ('{"1": "\\ud800"}', "not UTF-8"),
        ("image,text\n1,A dog, wet.", "line 2 should have 2 cells. Put a text that holds ','"),
        ('1,"A dog\n2,A cat', "Mend its quotes"),
        ("image,text\n,A dog", "line 2 names no image"),
        ("A dog runs.\nA cat sleeps.", "line 1 should have 2 cells. Give JSON"),
        ('```json\n{"1": "a"}\n```', "line 1: Expecting value"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        read(tmp_path, text)


def test_the_sentences_are_refused_however_they_are_written_but_a_coincidence_is_not():
    images = [*map(str, range(100))]
    sentences = [f"a man &apos;s t @-@ shirt , number {n} !" for n in images]

    def check(copies):
        texts = {n: f"Look. A man's T-shirt, number {n}." for n in images[:copies]}
        refuse_copies(dict.fromkeys(images, "A man.") | texts, Path("f"), images, sentences, "s")

    check(1)
    with pytest.raises(InputError, match="f holds the very sentences of s, for 8 of 100 images"):
        check(8)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the real descriptions in ../shared")
def test_a_real_machines_descriptions_pass():
    found = read_descriptions(file := SHARED / "data/machine-descriptions.json.gz")
    corpus = open_corpus(plan_of(inputs={"multi30k": SHARED / "data/multi30k"}))
    refuse_copies(found, file, corpus.image_ids("val"), corpus.text("val", "en"), "val")
    assert len(found) == 31_783 and found.keys() >= {*corpus.image_ids("val")}
