"""`simmt check` lists what a stage would refuse."""

import contextlib
from pathlib import Path

import pytest

from simmt.common.textfiles import read_lines, write_lines
from simmt.pipeline.workspace import create
from tests.own_corpus import paint, simmt, write_corpus

SETTINGS = (
    *("corpus.splits={train: train, val: val, test: test}", "align=[]", "fine_tune.parents=[]"),
    *("image_systems={mmt: {}}", "features={n: {detector: noise}}"),
)
XML = "<annotation><size><width>9</width><height>9</height></size></annotation>"
TRANSLATIONS = "study/data/translations/de/theirs"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(create, "_call", lambda *command: None)
    write_corpus(Path("corpus"), ["en", "de"], images=3)
    for image in range(3):
        paint(Path(f"photos/{image}.jpg"))
    write_lines(Path("entities/Sentences/0.txt"), ["A dog runs here ."])
    write_lines(Path("entities/Annotations/0.xml"), [XML])


def check(*settings, files={}, options=()):  # noqa: B006
    given = ("--multi30k", "corpus", "--images", "photos", "--entities", "entities")
    changes = (f"--set={each}" for each in (*SETTINGS, *settings))
    assert not simmt("init", "study", "--preset=fast", "--langs=de", *given, *changes).failure
    for name, lines in files.items():
        write_lines(Path(name), lines)
    with contextlib.chdir("study"):
        return simmt("check", *options)


def test_good_inputs_pass():
    pairs = {"corpus/test.en": ["A dog. ", "A  dog.", "A cat.", "a cat ."]}
    done = check("align=[entities]", "probes.contrastive=[test]", files=pairs)
    assert done.out == "All inputs are in place.\n" and "plugins" not in done.err


LONG = ["a", "a", "thatched " * 300, "a"]
REFUSED = {
    "pieces": (["vocabulary={subwords: 30}"], {"corpus/test.en": LONG}, "test.en, line 3 has over"),
    "tokens": ([], {"corpus/val.de": ["a", "a," * 600, "a", "a"]}, "val.de, line 2 is too long"),
    "picture": ([], {"photos/1.jpg": ["text"]}, "data/images/1.jpg"),
    "project": ([], {"study/data/weights/.dvc/config": []}, "data/weights is a DVC project"),
    "ignores": ([], {"study/plugins/.dvcignore": []}, "allows no plugins/.dvcignore"),
    "outside": (
        ["corpus.splits.test=../own/t"],
        {"own/t.en": ["a"], "own/t.txt": ["0.jpg"]},
        "would not see a change to data/multi30k/../own/t.en",
    ),
    "no match": (["align=[entities]"], {"entities/Sentences/0.txt": ["Hund"]}, "No sentence of"),
    "xml": (["align=[entities]"], {"entities/Annotations/0.xml": ["<"]}, "0.xml is not valid"),
    "mask": (["align=[entities]", "probes.masks=[colours]"], {}, "colours hides no word of train"),
    "theirs": ([], {f"{TRANSLATIONS}/test.full.txt": ["a"]}, "theirs/test.full.txt"),
    "their name": ([], {f"{TRANSLATIONS}/dev.full.txt": ["a"]}, "what data/translations/de/"),
    "model": (
        ["pretrained.base={folder: data/pretrained/a}"],
        {"study/data/pretrained/a/de/config.json": ["{"]},
        "data/pretrained/a/de",
    ),
}


@pytest.mark.parametrize(("settings", "files", "message"), REFUSED.values(), ids=REFUSED)
def test_what_a_stage_refuses_is_listed(settings, files, message):
    done = check(*settings, files=files)
    assert done.failure == 1 and message in done.out


def test_a_link_to_nothing_is_harmless_if_no_sentence_needs_it():
    Path("photos/unused.jpg").symlink_to("gone.jpg")
    assert not check().failure


def test_a_test_set_without_its_pictures_is_named_but_allowed():
    done = check(files={"corpus/test.txt": ["7.jpg"] * len(read_lines(Path("corpus/test.txt")))})
    assert not done.failure and "No image of test, such as 7," in done.err


def test_a_quick_check_decodes_no_picture():
    assert not check(files={"photos/1.jpg": ["text"]}, options=["--quick"]).failure


def test_plugins_are_announced_before_they_run():
    check()
    params = Path("study/params.yaml")
    params.write_text(params.read_text().replace("detector: noise", "detector: plugins/a.py:A"))
    write_lines(Path("study/plugins/a.py"), ["raise ValueError('ran')"])
    with contextlib.chdir("study"):
        done = simmt("check")
    assert "runs their code: plugins/a.py" in done.err and "ran" in done.failure
