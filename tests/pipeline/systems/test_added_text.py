"""Distillation, back-translation and selection, from the corpus to a trained model."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines, write_lines
from simmt.model import Translator
from simmt.pipeline.corpus.added import Added
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.origins import captions_of, letters_of, most_alike
from simmt.pipeline.plan import paths
from simmt.pipeline.systems import teaching
from simmt.pipeline.training.job import Training
from tests.plans import machine_of
from tests.shared import SHARED, needs_shared
from tests.whole_workspace import plan_in, run, scenes_in

BLOCKS = {
    "align": ["entities"],
    "features": {"noise": {"detector": "noise", "width": 4, "regions": 3}},
    "teachers": {
        "forward": {"regime": "multi-path"},
        "backward": {"reverse": True},
        "french": {"langs": ["fr"]},
    },
    "added_text": {
        "distilled": {"text": "captions", "teacher": "forward", "beam": 2},
        "monotonic": {"text": "train", "teacher": "forward", "policy": "wait-2"},
        "back": {"text": "descriptions", "teacher": "backward"},
        "news": {"files": "news", "select": 3},
        "absent": {"text": "train", "teacher": "french"},
    },
    "pretrained": {"base": {"extra_text": ["news", "absent"], "train": {"steps": 2}}},
    "text_systems": {
        "nmt": {"start": "base", "train": {"steps": 2}},
        "mono": {"extra_text": ["monotonic"], "train": {"steps": 2}},
    },
    "image_systems": {"mmt": {"extra_text": ["distilled", "back"], "beta": 1}},
}
RAW = "in/multi30k/data/task1/raw"
ALIKE = [
    "A red star lies above a wall.",
    "A blue heart lies below a zebra.",
    "A star lies next to it.",
]
UNLIKE = [f"Parliament adopted resolution {number} today." for number in range(20)]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    root = scenes_in(tmp_path_factory.mktemp("added"))
    leaks = [read_lines(root / RAW / f"{split}.en")[0].upper() for split in ("val", "test")]
    leaks += captions_of("test00001", Entities(root / "in/entities.zip"))
    english = [*UNLIKE, *leaks, *ALIKE, ""]
    write_lines(root / RAW / "news.en", english)
    write_lines(root / RAW / "news.de", (f"Ein Kängurú {n}." for n in range(len(english))))
    plan = plan_in(root, **BLOCKS)
    run(plan, "text", "sentences", "vocabulary", "align@entities", "detected_features@noise")
    run(plan, *(f"train_teacher@{name}-de" for name in BLOCKS["teachers"]))
    run(plan, *(f"add_text@{name}-de" for name in BLOCKS["added_text"]))
    return plan


def added(plan, name):
    return Added.load(plan.root / paths.added_text("de", name), with_boxes=True)


def test_the_other_captions_are_translated_and_keep_their_pictures_and_boxes(plan):
    text, teacher = added(plan, "distilled"), Translator.load(plan.teacher("forward", "de").folder)
    train = read_lines(plan.splits["train"].text("en"))
    assert len(text.images) > 50 and text.is_unconstrained
    assert text.sides["de"] == [each.words for each in teacher.translate(text.sides["en"], beam=2)]
    for row, (image, words) in enumerate(zip(text.images, text.sides["en"], strict=True)):
        assert " ".join(words) != train[int(image.removeprefix("train"))]
        assert (text.alignments[row].image, text.alignments[row].tokens) == (image, words)


def test_descriptions_are_translated_back(plan):
    text, teacher = added(plan, "back"), Translator.load(plan.teacher("backward", "de").folder)
    written = {
        line
        for f in plan.descriptions["descriptions-train"].references("de")
        for line in read_lines(f)
    }
    assert (teacher.source_lang, teacher.target_lang) == ("de", "en")
    assert len(text.images) > 120 and {*map(" ".join, text.sides["de"])} <= written
    assert text.sides["en"] == [each.words for each in teacher.translate(text.sides["de"])]


def test_a_teacher_can_be_held_to_wait_k(plan):
    text, teacher = added(plan, "monotonic"), Translator.load(plan.teacher("forward", "de").folder)
    assert text.sides["de"] == [each.words for each in teacher.translate(text.sides["en"], 2)]
    assert text.images and not text.is_unconstrained


def test_selection_keeps_the_sentences_like_the_training_set_and_none_that_is_held_out(plan):
    kept = [letters_of(" ".join(words)) for words in added(plan, "news").sides["en"]]
    assert kept == [*map(letters_of, ALIKE)]


def test_a_sentence_that_stands_twice_is_selected_once():
    assert most_alike({"en": ["a b", "a b", "x y z"]}, {"en": ["a b"] * 3}, 2) == [1, 2]


def test_nothing_of_a_held_out_image_gets_in_even_if_train_lists_it(plan, tmp_path):
    shutil.copytree(plan.root, root := tmp_path / "copy")
    listing = root / "in/multi30k/data/task1/image_splits/test.txt"
    write_lines(listing, ["train00000.jpg", *read_lines(listing)[1:]])
    reference = root / RAW / "test.de"
    taught = " ".join(added(plan, "distilled").sides["de"][-1])
    write_lines(reference, [taught, *read_lines(reference)[1:]])
    run(changed := plan_in(root, **BLOCKS), "add_text@distilled-de", "add_text@back-de")
    for name in ("distilled", "back"):
        assert "train00000" in added(plan, name).images
        assert all(i.startswith("train") and i != "train00000" for i in added(changed, name).images)
    assert taught.split() not in added(changed, "distilled").sides["de"]


def test_a_teacher_that_leaves_a_language_out_adds_nothing_to_it(plan):
    assert added(plan, "absent").sides == {}


def test_a_models_vocabulary_covers_its_added_text_and_it_is_marked(plan):
    run(plan, "pretrain@base-de", "train_text@nmt-de-1", "train_text@mono-de-1")
    nmt, mono = (
        Translator.load(plan.root / Path(paths.MODELS, "de", f"{n}-1")).model
        for n in ("nmt", "mono")
    )
    assert "kängurú" in nmt.target_vocabulary and "zebra" in nmt.source_vocabulary
    assert "kängurú" not in mono.target_vocabulary
    assert nmt.training["unconstrained"] and "unconstrained" not in mono.training
    assert (
        "unconstrained" in (plan.root / Path(paths.MODELS, "de", "nmt-1") / "README.md").read_text()
    )


def test_an_image_system_is_supervised_on_the_added_captions(plan):
    planned = plan.run_of_stage("models", "mmt", "de", "1", "noise")
    data, distilled, back = (
        Training(plan, planned, machine_of(plan.root)).data,
        *(added(plan, n) for n in ("distilled", "back")),
    )
    assert data.regions.images[60:] == distilled.images + back.images
    assert data.regions.supervision(60).shape == (3, len(distilled.sides["en"][0]))
    assert data.regions.supervision(len(data.sources) - 1) is None


def test_jobs_share_the_chunks_and_the_stage_only_assembles_them(plan, tmp_path, monkeypatch):
    monkeypatch.setattr(teaching, "CHUNK", 25)
    before, work = added(plan, "distilled"), {"SIMMT_WORK": str(tmp_path)}
    run(plan, "add_text@distilled-de", SIMMT_ROLE="1/2", **work)
    with pytest.raises(InputError, match="The work cache lacks a chunk"):
        run(plan, "add_text@distilled-de", SIMMT_ROLE="assemble", **work)
    run(plan, "add_text@distilled-de", SIMMT_ROLE="2/2", **work)
    run(plan, "add_text@distilled-de", SIMMT_ROLE="assemble", **work)
    assert added(plan, "distilled") == before


def test_added_text_from_a_newer_simmt_or_an_older_pipeline_is_named(plan, tmp_path):
    with pytest.raises(InputError, match="simmt link --pipeline"):
        Added.load(tmp_path)
    (tmp_path / "about.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(InputError, match="newer simmt"):
        Added.load(tmp_path)


def test_captions_get_their_punctuation_back(tmp_path):
    with zipfile.ZipFile(tmp_path / "e.zip", "w") as file:
        file.writestr("Sentences/1.txt", "[/EN#1/people A man] 's dog , ( wet ) , is n't here .\n")
    assert captions_of("1", Entities(tmp_path / "e.zip")) == ["A man's dog, (wet), isn't here."]


@needs_shared
def test_selection_finds_captions_among_other_text():
    def lines(name):
        return read_lines(SHARED / "data/multi30k/data/task1/raw" / name)

    paper = (SHARED / "papers/wmt17-findings.txt").read_text().replace("\n", " ").split(". ")
    prose = [each for each in paper if 5 < len(each.split()) < 30]
    captions = lines("test_2017_mscoco.en.gz")[:100]
    chosen = most_alike({"en": captions + prose}, {"en": lines("train.en.gz")[:3000]}, 100)
    assert len(prose) > 200 and sum(row < 100 for row in chosen) >= 85


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"added_text": {"a": {}}}, "either text or files"),
        ({"added_text": {"a": {"text": "train", "beam": 2}}}, "beam is for a teacher"),
        ({"added_text": {"a": {"text": "train", "teacher": "t"}}}, "names t. Add it to teachers"),
        ({"added_text": {"a": {"text": "train", "techer": "t"}}}, "Did you mean teacher"),
        (
            {
                "added_text": {"a": {"text": "captions"}},
                "text_systems": {"n": {"extra_text": ["a"]}},
            },
            "needs added_text.a translated",
        ),
        (
            {"teachers": {"t": {"extra_text": ["a"]}}, "added_text": {"a": {"files": "x"}}},
            "teachers.t.extra_text names a. Add it to corpus.extra",
        ),
        (
            {
                "teachers": {"t": {"reverse": True}},
                "added_text": {"a": {"text": "captions", "teacher": "t"}},
            },
            "without `reverse`",
        ),
        (
            {
                "teachers": {"t": {"hub": "a/b"}},
                "added_text": {"a": {"text": "train", "teacher": "t", "policy": "wait-if-diff-1"}},
            },
            "is from the hub",
        ),
        ({"teachers": {"t": {"hub": "a/b", "regime": "prefix"}}}, "Remove regime, or hub"),
        ({"teachers": {"t": {"hub": "/some/where"}}}, "DVC would not see"),
        ({"teachers": {"t": {"hub": {"nam": "a/b"}}}}, "Did you mean name"),
        ({"teachers": {"t": {"learn_policy": True}}}, "regime: multi-path"),
        ({"train": {"validate_on": ["wait-learnt-5"]}}, "only after its training"),
        (
            BLOCKS
            | {"image_systems": {"n": {"fusion": {"name": "neighbours"}, "regions": "gold"}}},
            "would find its own picture",
        ),
        ({"evaluate": {"policies": ["wait-learnt-5"]}}, "learn_policy: true"),
    ],
)
def test_a_mistake_in_the_params_is_named(tmp_path, blocks, message):
    with pytest.raises(InputError, match=message):
        plan_in(tmp_path, **blocks)
