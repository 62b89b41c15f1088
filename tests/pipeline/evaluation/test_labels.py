import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from simmt.common.errors import InputError
from simmt.pipeline.evaluation.labels import exact_match, mean_cosine, read_vectors, words_needed

VECTORS = {
    word: np.array(vector, dtype=np.float32)
    for word, vector in {
        "dog": [2, 0],
        "puppy": [3, 4],
        "hot": [0, 2],
        "cat": [-1, 0],
        "nothing": [0, 0],
    }.items()
}

# In a process of its own, since NLTK keeps the first WordNet that it loads.
LEMMATISE = """
import nltk
from simmt.common.errors import InputError
from simmt.pipeline.evaluation.labels import open_lemmatiser

del nltk.data.path[1:]  # Leave only NLTK_DATA, whatever this machine has installed.
try:
    lemmatise = open_lemmatiser()
    print(lemmatise and " ".join(map(lemmatise, ["Dogs", "children", "running", "Zorks"])))
except InputError as error:
    print(error)
"""


def singular(word):
    return word.removesuffix("s")


def write_wordnet(data):
    folder = data / "corpora" / "wordnet"
    folder.mkdir(parents=True)
    for part in ("noun", "verb", "adj", "adv"):
        for name in (f"index.{part}", f"data.{part}", f"{part}.exc"):
            (folder / name).touch()
    (folder / "index.sense").touch()
    (folder / "lexnames").write_text("00\tnoun.all\t1\n")
    (folder / "index.noun").write_text("child n 1 0 1 0 00000001\ndog n 1 0 1 0 00000002\n")
    (folder / "noun.exc").write_text("children child\n")
    (folder / "index.verb").write_text("run v 1 0 1 0 00000001\n")
    (folder / "verb.exc").write_text("running run\n")
    return folder


def lemmatise_with(data):
    environment = {**os.environ, "NLTK_DATA": str(data)}
    command = [sys.executable, "-c", LEMMATISE]
    return subprocess.check_output(command, env=environment, text=True).strip()


def test_wordnet_gives_lower_case_noun_lemmas(tmp_path):
    write_wordnet(tmp_path)
    assert lemmatise_with(tmp_path) == "dog child running zorks"


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("name", ["wordnet", "wordnet.zip"])
def test_wordnet_may_be_made_of_links(tmp_path, name, link):
    real = write_wordnet(tmp_path / "elsewhere").parent
    shutil.make_archive(real / "wordnet", "zip", real, "wordnet")
    (corpora := tmp_path / "data" / "corpora").mkdir(parents=True)
    if name == "wordnet":
        shutil.copytree(real / name, corpora / name, copy_function=link)
    else:
        link(real / name, corpora / name)
    assert lemmatise_with(corpora.parent) == "dog child running zorks"


def test_wordnets_folder_may_be_a_link(tmp_path):
    (corpora := tmp_path / "data" / "corpora").mkdir(parents=True)
    (corpora / "wordnet").symlink_to(write_wordnet(tmp_path / "elsewhere"))
    assert lemmatise_with(corpora.parent) == "dog child running zorks"


def test_a_damaged_wordnet_is_named(tmp_path):
    (tmp_path / "corpora").mkdir()
    (tmp_path / "corpora" / "wordnet.zip").write_text("<html>")
    assert "wordnet.zip is incomplete or damaged" in lemmatise_with(tmp_path)


def test_without_wordnet_there_is_no_lemmatiser_and_no_download(tmp_path):
    assert lemmatise_with(tmp_path) == "None"
    assert not list(tmp_path.iterdir())


def test_an_incomplete_wordnet_is_named(tmp_path):
    (write_wordnet(tmp_path) / "lexnames").unlink()
    message = lemmatise_with(tmp_path)
    assert "incomplete" in message
    assert "lexnames" in message


@pytest.mark.parametrize(
    ("label", "gold", "expected"),
    [
        ("Dogs", "dog", 100),
        ("dog", "DOGS", 100),
        ("television,tv", "tvs", 100),
        ("tshirt,t-shirt,t shirt", "t @-@ shirts", 100),
        ("teddy bears", "teddy bear", 100),
        ("hot dog,hotdog", "dog", 0),
        ("", "", 0),
    ],
)
def test_exact_match(label, gold, expected):
    assert exact_match([(label, gold)], singular) == expected


def test_exact_match_is_a_percentage_of_pairs():
    assert exact_match([("dog", "dog")] * 3 + [("cat", "dog")], singular) == 75
    with pytest.raises(InputError, match="no labels"):
        exact_match([], singular)


@pytest.mark.parametrize(
    ("label", "gold", "expected"),
    [
        ("Dogs", "puppy", 0.6),
        ("cat", "dog", -1),
        ("cat,puppy,zork", "dog", 0.6),
        ("hot dog", "dog", 0.5**0.5),
        ("zork puppy", "dog", 0.6),
        ("zork", "dog", 0),
        ("dog", "zork", 0),
        ("nothing", "dog", 0),
        ("zork", "zorks", 1),
    ],
)
def test_cosine(label, gold, expected):
    mean = mean_cosine([(label, gold), ("dog", "dog")], singular, VECTORS)
    assert mean == pytest.approx((expected + 1) / 2)


def test_no_cosine_without_vectors_on_both_sides():
    assert mean_cosine([("zork", "dog"), ("zork", "zork")], singular, VECTORS) is None
    assert mean_cosine([], singular, VECTORS) is None


def test_words_needed():
    pairs = [("Hot Dogs,hotdogs", "snacks"), ("", "t @-@ shirt")]
    assert words_needed(pairs, singular) == {"hot", "dog", "hotdog", "snack", "t-shirt"}


@pytest.mark.parametrize(
    "text",
    [
        "dog 1 -2.5\ncat 0 1\ncafé 3e-1 4",
        "\ufeffdog 1 -2.5 \r\n\r\ncafé 0.3 4 \r\n",
        "2 2\ndog 1 -2.5\ncafé 0.3 4\n",
        "cat 0 1\ndog name@example.org 9 9\n. . . 9 9\ndog 1 -2.5\ncafé 0.3 4\ndog 9 9\n",
    ],
    ids=["plain", "windows", "header", "spaces and repeats"],
)
def test_read_vectors_keeps_the_wanted_words(tmp_path, text):
    (tmp_path / "glove.txt").write_bytes(text.encode())
    vectors = read_vectors(tmp_path / "glove.txt", {"dog", "café", "zork"})
    assert list(vectors) == ["dog", "café"]
    np.testing.assert_array_equal(
        np.stack(list(vectors.values())), np.float32([[1, -2.5], [0.3, 4]]), strict=True
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read .*glove.txt"),
        (b"", "glove.txt holds no vectors"),
        (b"dog 1 2\ncat 1\n", "glove.txt, line 2: 1 numbers, but earlier rows have 2"),
        (b"dog 1 2\ncat 1 2 3\n", "glove.txt, line 2: 3 numbers"),
        (b"cat 1 2\ndog 1 x\n", "glove.txt, line 2: not a word and finite numbers"),
        (b"cat 1 2\ndog 1 nan\n", "glove.txt, line 2: not a word and finite numbers"),
        (b"cat\ndog\n", "glove.txt, line 1: not a word"),
        (b"PK\x03\x04\xff \xfe\n", "glove.txt, line 1: .* unpacked"),
    ],
)
def test_bad_vector_files(tmp_path, content, message):
    if content is not None:
        (tmp_path / "glove.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "glove.txt", {"dog"})
