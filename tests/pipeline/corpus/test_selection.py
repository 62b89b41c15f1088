import json
from pathlib import Path

import pytest
from PIL import Image

from simmt.common.errors import InputError
from simmt.pipeline.corpus.image_files import find_images, read_image_list
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.corpus.sentence_regions import shuffle_images
from simmt.pipeline.stages import sentences
from tests.plans import plan_of, run_main

LISTS = {"train": "a.jpg\nb.jpg\nc.jpg\nd.jpg\n", "val": "a.jpg\n", "coco": "x.jpg#1\ny.jpg#2\n"}


@pytest.fixture
def select(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("text/raw", "text/image_splits", "images/deep"):
        Path(folder).mkdir(parents=True)
    for split, names in LISTS.items():
        Path(f"text/image_splits/{split}.txt").write_text(names)
    for name in ("a.JPG", "deep/c.png"):
        Image.new("RGB", (8, 8)).save(f"images/{name}")

    def run(**images):
        inputs = {"multi30k": "text", "entities": "none", "images": "images"}
        corpus = {"splits": {split: split for split in LISTS}}
        params = {"version": 1, "inputs": inputs, "corpus": corpus, "images": images}
        Path("params.yaml").write_text(json.dumps(params))
        run_main(sentences)
        return tuple(
            Selection.load(plan_of(splits=LISTS).splits[name]) for name in ("train", "coco")
        )

    return run


def test_missing_images_are_an_error_that_lists_them(select):
    with pytest.raises(InputError, match=r"2 images are not under images: b, d .*drop or mask"):
        select()


def test_drop_leaves_sentences_out_but_keeps_a_split_with_no_images(select, capsys):
    assert select(missing="drop") == (Selection([0, 2], ["a", "c"]), Selection([0, 1], [None] * 2))
    assert "train: 2 of 4 sentences have no image and are left out" in capsys.readouterr().err


def test_mask_keeps_them(select):
    assert select(missing="mask")[0] == Selection([0, 1, 2, 3], ["a", None, "c", None])


def test_a_limit_applies_to_every_split(select):
    assert select(missing="drop", limit=1) == (Selection([0], ["a"]), Selection([0], [None]))


def test_image_lists(tmp_path):
    (path := tmp_path / "list.txt").write_text("1.jpg\nCOCO_2.jpg#77\n 3 \nv1.2\nsub/4.PNG\n\n")
    assert read_image_list(path) == ["1", "COCO_2", "3", "v1.2", "4"]
    path.write_text("1.jpg\n\n2.jpg\n")
    with pytest.raises(InputError, match="line 2 is empty"):
        read_image_list(path)


def test_finding_images(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    for name in ("b.jpg", "sub/b.jpg", "sub/a a.WEBP", "._b.jpg", "Thumbs.db"):
        (tmp_path / name).write_text("same")
    assert list(find_images([tmp_path])) == ["a a", "b"]
    (tmp_path / "b.png").write_text("other")
    with pytest.raises(InputError, match="share the id b"):
        find_images([tmp_path])
    assert list(find_images([tmp_path], {"a a"})) == ["a a"]


def test_shuffling_gives_nobody_their_own_image():
    images = ["a", "b", None, "c", "a"]
    shuffled = shuffle_images(images)
    assert [new == old for new, old in zip(shuffled, images, strict=True)] == [0, 0, 1, 0, 0]
    assert set(shuffled) == set(images)


def test_a_lone_image_has_no_other_to_be_shuffled_with():
    assert shuffle_images(["a", None, "a"]) == [None] * 3
