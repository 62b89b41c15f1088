"""Text beside the corpus's own splits: extra text, declared tokens, and test sets from outside."""

import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines, write_lines
from simmt.pipeline.corpus.dataset import open_corpus
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.origins import captions_of
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import paths
from simmt.pipeline.training.job import Training
from tests.plans import machine_of, run_of
from tests.whole_workspace import SPLITS, plan_in, run, scenes_in

RAW = "in/multi30k/data/task1/raw"
NEWS = {"splits": SPLITS, "extra": {"news": "news"}}


@pytest.fixture
def root(tmp_path):
    return scenes_in(tmp_path, train=4, val=2, test=2, descriptions=0)


def write(folder, stem, **files):
    for ending, lines in files.items():
        write_lines(folder / f"{stem}.{ending}", lines)


def test_extra_text_is_trained_on_as_if_it_lacked_all_that_is_held_out(root):
    def training_key(*rows):
        en, de, fr, images = zip(*rows, strict=True)
        write(root / RAW, "news", en=en, de=de, fr=fr)
        write(root / RAW / "../image_splits", "news", txt=images)
        run(plan, "text", "sentences", "vocabulary")
        data = Training(plan, run_of(plan, "models nmt de 1"), machine_of(root)).data
        return data.key(), len(data.sources)

    def first(name):
        return read_lines(root / RAW / name)[0]

    systems = {"nmt": {"extra_text": ["news"]}}
    plan = plan_in(root, corpus=NEWS, langs=["de", "fr"], text_systems=systems)
    captions = captions_of("test00000", Entities(root / "in/entities.zip"))
    caption = next(each for each in captions if each not in read_lines(root / RAW / "test.en"))
    own = [
        ("A star.", "Ein Stern.", "Un astre.", "1"),
        ("A heart.", "Ein Herz.", first("val.fr"), "2"),
    ]
    leaks = [
        (first("test.en").upper(), "Eins.", "Un.", "3"),
        ("Two.", first("val.de").rstrip("."), "Deux.", "4"),
        (caption, "Drei.", "Trois.", "5"),
        ("Four.", "Vier.", "Quatre.", "test00001.jpg"),
    ]
    assert (clean := training_key(*own))[1] == 4 + len(own)
    assert training_key(*leaks[:2], *own, *leaks[2:]) == clean
    assert read_lines(plan.extra_text["news"].text("fr"))[2:4] == ["un astre .", ""]


def test_extra_text_that_is_all_held_out_is_refused(root):
    with pytest.raises(InputError, match=r"corpus\.extra\.more has no pair"):
        run(plan_in(root, corpus={"splits": SPLITS, "extra": {"more": "val"}}), "text")


@pytest.mark.parametrize(
    ("stage", "blocks", "message"),
    [
        ("text", {"corpus": NEWS}, "corpus.extra.news"),
        ("add_text@a-de", {"added_text": {"a": {"files": "news"}}}, "added_text.a.files"),
    ],
)
def test_a_text_that_no_language_has_is_refused(root, stage, blocks, message):
    plan = plan_in(root, **{"corpus": {"splits": SPLITS}, "langs": ["de", "fr"]} | blocks)
    write(root / RAW, "news", en=["A star."])
    with pytest.raises(InputError, match=rf"no .*news\.de\. Add it, or mend {message}"):
        run(plan, stage)
    write(root / RAW, "news", fr=["Un astre."])
    run(plan, stage)


@pytest.mark.parametrize(
    ("stage", "blocks"),
    [("text", {"corpus": NEWS}), ("add_text@a-de", {"added_text": {"a": {"files": "news"}}})],
)
def test_a_text_that_lost_a_line_and_ends_in_an_empty_one_is_refused(root, stage, blocks):
    lines = ["word " * (1 + row * 7 % 11) for row in range(60)]
    write(root / RAW, "news", en=lines, de=[*lines[:5], *lines[6:], ""])
    with pytest.raises(InputError, match=r"news\.de seems to have lost a line"):
        run(plan_in(root, **{"corpus": {"splits": SPLITS}} | blocks), stage)


@pytest.mark.parametrize("tokenised", [["en"], ["news.en"]])
def test_only_some_files_may_be_tokens(root, tokenised):
    write(root / RAW, "news", en=["A man 's hat ."], de=['Ein "Hut", so.'])
    if tokenised == ["en"]:
        with pytest.raises(InputError, match=r"news\.en looks tokenised"):
            run(plan_in(root, corpus=NEWS), "text")
    run(plan := plan_in(root, corpus=NEWS | {"tokenised": tokenised}), "text")
    made = [read_lines(plan.extra_text["news"].text(lang)) for lang in ("en", "de")]
    assert made == [["a man &apos;s hat ."], ["ein &quot; hut &quot; , so ."]]


def test_a_test_set_may_lie_outside_the_corpus(root):
    folder, stems = (
        root / paths.RESOURCES,
        {"own": "data/resources/a b/own", "bare": "data/resources/bare"},
    )
    write(folder, "a b/own", en=["A star."], de=["Ein Stern."], txt=["val00001.jpg"])
    write(folder, "bare", en=["One.", "Two."], de=["Eins.", "Zwei."])
    write(folder, "unrelated", en=["Not watched."])
    plan = plan_in(root, corpus={"splits": SPLITS | stems}, align=["entities"])
    run(plan, "text", "sentences", "align@entities")
    own, bare = plan.scored_splits("de")[-2:]
    assert read_lines(own.text("de")) == ["ein stern ."]
    assert (Selection.load(own).images, Selection.load(bare).lines) == (["val00001"], [0, 1])
    watched = [file.name for file in plan.params.corpus.outside_files(root)]
    assert watched == ["own.de", "own.en", "own.txt", "bare.de", "bare.en"]


def test_a_table_may_lie_outside_too(root):
    write(root / paths.RESOURCES, "own", tsv=["a\tb", "A star.\tEin Stern."])
    table = {"format": "tsv", "columns": {"en": "a", "de": "b"}}
    dataset = open_corpus(plan_in(root, corpus={"splits": SPLITS, "table": table}))
    assert dataset.text("data/resources/own", "de") == ["Ein Stern."]


def test_a_stem_that_is_not_found_is_told_the_way_in(root):
    with pytest.raises(InputError, match="give the stem data/resources/own"):
        run(plan_in(root, corpus={"splits": SPLITS | {"own": "own"}}), "text")
