"""Where a corpus's files may lie, and what an image list and an archive may hold."""

import gzip
import json
import os
import zipfile
from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus import entities as annotation_files
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.image_files import find_images, read_image_list
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.plan import paths
from simmt.pipeline.stages import text
from tests.plans import run_main

EN, DE, LIST = "A dog.\n\nA cat.\n", "Ein Hund.\nJa.\n\n", "1.jpg\n2.jpg\n3.jpg\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = content.encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder


@pytest.mark.parametrize(
    ("texts", "image_list"),
    [
        ("data/task1/raw/", "data/task1/image_splits/val.txt"),
        ("raw/", "image_splits/val.txt.gz"),
        ("", "image_splits/val.txt"),
        ("", "val.txt"),
        ("raw/", None),
        ("", None),
    ],
)
def test_layouts(tmp_path, texts, image_list):
    files = {f"{texts}val.en": EN + "\n", f"{texts}val.de.gz": DE, f"{texts}val.csv": "x"}
    dataset = Multi30k(write(tmp_path, files | ({image_list: LIST} if image_list else {})))
    assert dataset.text("val", "en") == ["A dog.", "", "A cat."]
    assert dataset.text("val", "de") == ["Ein Hund.", "Ja.", ""]
    assert dataset.image_ids("val") == (["1", "2", "3"] if image_list else [""] * 3)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"val.en": "A.\n", "val.de": DE}, r"val\.en has 1 lines but .*val\.de has 2"),
        ({"val.en": EN, "val.txt": "1\n2\n"}, r"val\.en has 3 lines but .*val\.txt has 2"),
        ({"val.en": EN, "val.en.gz": DE}, r"val\.en and .*val\.en\.gz differ"),
        ({"dev.en": EN, "train.en": EN}, r"no files val\.LANG.*\(dev, train\) in corpus\.splits"),
        ({"val.de": DE}, r"There is no .*val\.en"),
        ({"val.en": "\n"}, r"val\.en is empty"),
        ({"README.md": "x"}, "does not hold Multi30k"),
    ],
)
def test_bad_corpora(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        Multi30k(write(tmp_path, files)).text("val", "en")


def test_the_text_stage_keeps_empty_lines_and_tokens(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    tokens = "a man &apos;s dog .\n\na t @-@ shirt .\n"
    write(Path("own"), {"train.en": tokens, "train.de": DE, "dev.en": EN, "dev.de": DE})
    params = {
        "version": 1,
        "inputs": {"multi30k": "own", "entities": "none", "images": "none"},
        "corpus": {"source": "de", "splits": {"train": "train", "val": "dev"}},
        "langs": ["en"],
    }
    Path("params.yaml").write_text(json.dumps(params))
    run_main(text)
    assert paths.text("en", "train").read_text() == tokens
    assert read_lines(paths.text("en", "val")) == ["a dog .", "", "a cat ."]
    assert read_lines(paths.text("de", "val")) == ["ein hund .", "ja .", ""]
    assert "no image list own/dev.txt" in capfd.readouterr().err


def test_lists_from_windows_and_spreadsheets(tmp_path):
    content = '"C:\\my photos\\a b.JPG"\r\ne\u0301.jpg\t\r\n'
    (tmp_path / "list").write_bytes(content.encode("utf-16"))
    assert read_image_list(tmp_path / "list") == ["a b", "é"]


@pytest.mark.parametrize(
    ("content", "message"),
    [("1.jpg#0\tA dog.\n", "line 1 has several columns"), ("#1\n", "line 1"), ("\n", "is empty")],
)
def test_bad_lists(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_image_list(write(tmp_path, {"list": content}) / "list")


def test_file_names(tmp_path):
    write(tmp_path, dict.fromkeys(["e\u0301.jpg", "Thumbs.db", "._e.jpg"], "x"))
    assert list(find_images(tmp_path.iterdir())) == ["é"]  # as from `photos/*`
    (tmp_path / os.fsdecode(b"gr\xfcn.jpg")).touch()
    with pytest.raises(InputError, match="is not UTF-8"):
        find_images([tmp_path])


def pack(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zip_made_on_windows_or_a_mac(tmp_path):
    files = {"x\\Sentences\\7.txt": "A dog".encode("utf-16"), "__MACOSX/Sentences/._7.txt": "\0"}
    ((piece,),) = Entities(pack(tmp_path / "a.zip", files)).captions("7")
    assert piece.text == "A dog"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"Sentences/7.txt": "a\n" * 500_001}, r"7\.txt holds over 1 MB"),
        ({"Sentences/7.txt": gzip.compress(b"a\n" * 500_001)}, r"7\.txt holds over 1 MB"),
        ({"old/Sentences/7.txt": "a", "new/Sentences/7.txt": "b"}, "holds both old/.* and new/"),
    ],
)
def test_bad_members(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        Entities(pack(tmp_path / "a.zip", files)).captions("7")


def test_bad_archives(tmp_path, monkeypatch):
    path, files = tmp_path / "a.zip", {"Sentences/7.txt": "a" * 2000}
    with pytest.raises(InputError, match="unusual compression"):
        Entities(pack(path, files, zipfile.ZIP_BZIP2)).captions("7")
    path.write_bytes(pack(path, files).read_bytes()[:-30])
    with pytest.raises(InputError, match="is damaged"):
        Entities(path)
    os.truncate(path, annotation_files.MAX_ARCHIVE_BYTES + 1)  # sparse
    with pytest.raises(InputError, match="takes over 1 GB"):
        Entities(path)
    monkeypatch.setattr(annotation_files, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        Entities(pack(path, files))
