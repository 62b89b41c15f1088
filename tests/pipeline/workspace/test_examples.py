"""`load_split` and `simmt show --line`, in a workspace that has only what a pull brings."""

import pickle
import random
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageColor
from torch.utils.data import DataLoader

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines, write_lines
from simmt.features import FeatureStore
from simmt.features.drawing import COLOURS
from simmt.pipeline import load_split
from simmt.pipeline.corpus.alignment import read_alignments
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.origins import captions_of
from simmt.pipeline.training.job import Training
from tests.own_corpus import simmt
from tests.plans import machine_of, run_of
from tests.whole_workspace import SPLITS, plan_in, run, scenes_in, stages_of

BLOCKS = {
    "langs": ["de", "fr"],
    "corpus": {"splits": SPLITS},
    "images": {"missing": "mask-train"},
    "align": ["entities"],
    "features": {"f": {"detector": "noise", "width": 4, "regions": 3}},
    "image_systems": {"sup": {"regions": "gold", "beta": 1, "regime": "consecutive"}},
}
SECOND_CAPTION, NO_PICTURE, NO_BOX = 1, 2, 3  # rows of train


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    root = scenes_in(tmp_path_factory.mktemp("examples"), train=8, val=3, test=2, descriptions=0)
    task = root / "in/multi30k/data/task1"
    lines, images = read_lines(task / "raw/train.en"), read_lines(task / "image_splits/train.txt")
    captions = captions_of("train00000", Entities(root / "in/entities.zip"))
    lines[SECOND_CAPTION] = next(each for each in captions if each != lines[0])
    images[SECOND_CAPTION], images[NO_PICTURE], lines[NO_BOX] = images[0], "gone.jpg", "No box."
    write_lines(task / "raw/train.en", lines)
    write_lines(task / "image_splits/train.txt", images)
    (task / "raw/test.fr").unlink()
    next((root / "in/images").rglob("val00000.*")).unlink()
    plan = plan_in(root, **BLOCKS)
    run(plan, "text", "sentences", "vocabulary", "align@entities")
    run(plan, "detected_features@f", "gold_features@f-entities")
    for place in ("in", ".work"):
        shutil.rmtree(root / place)
    return plan


@pytest.mark.parametrize(("split", "skipped"), [("train", 0), ("val", 1)])
def test_gold_has_the_sentences_own_boxes_in_the_order_of_the_matrix(plan, split, skipped):
    examples = load_split(plan.root, split)
    alignments = read_alignments(plan.splits[split].alignments)[skipped:]
    targets = read_lines(plan.splits[split].text("de"))[skipped:]
    for example, alignment, target in zip(examples, alignments, targets, strict=True):
        assert (example.source, example.target) == (alignment.tokens, target.split())
        if example.gold:
            assert example.image_id == alignment.image and len(example.regions) == 3
            assert example.gold.boxes.tolist() == alignment.boxes
            assert [np.flatnonzero(each).tolist() for each in example.alignment.T] == [
                sorted(rows) for rows in alignment.links
            ]
            assert {*example.alignment.sum(axis=0).round(5)} == {0, 1}
    assert sum(bool(each.gold) for each in examples) == {"train": 6, "val": 2}[split]


def test_the_store_alone_would_give_a_second_caption_other_boxes(plan):
    example = load_split(plan.root, "train")[SECOND_CAPTION]
    with FeatureStore(plan.features["f"].store("gold")) as store:
        stored = store[example.image_id]
    assert stored.boxes.tolist() != example.gold.boxes.tolist()
    rows = [stored.boxes.tolist().index(box) for box in example.gold.boxes.tolist()]
    assert (example.gold.features == stored.features[rows]).all()


def test_a_batch_holds_what_training_is_given(plan):
    examples, rows = load_split(plan.root, "train"), [*range(8)]
    data = Training(plan, run_of(plan, "models sup de 1 f"), machine_of(plan.root)).data
    ours, trained = examples.collate(examples[:]), data.batch(rows, random.Random(0))
    assert torch.equal(ours.gold.mask, trained.regions.mask)
    assert torch.equal(ours.gold.features, trained.regions.features.float())
    assert torch.equal(ours.alignment, trained.alignment[:, :-1].mT)  # less the end of the sentence
    lengths = [len(ids) - 1 for ids in data.sources]
    assert ours.source.mask.sum(dim=1).tolist() == lengths
    assert ours.source.tokens[NO_BOX] == ["no", "box", ".", *["<pad>"] * (max(lengths) - 3)]


def test_what_is_lacking_is_none_in_an_example_and_masked_in_a_batch(plan):
    examples = load_split(plan.root, "train")
    unseen, boxless = examples[NO_PICTURE], examples[NO_BOX]
    assert unseen.image_id is unseen.regions is unseen.gold is unseen.alignment is None
    assert boxless.regions and boxless.gold is boxless.alignment is None
    batch = examples.collate([unseen, boxless])
    assert batch.regions.mask.tolist() == [[False] * 3, [True] * 3]
    assert batch.regions.boxes[1].tolist() == boxless.regions.boxes.tolist()
    assert batch.gold.features.shape == (2, 0, 4) and batch.alignment.shape[:2] == (2, 0)
    text = load_split(plan.root, "test", "none", "fr")
    batch = text.collate(text[:])
    assert batch.target is batch.regions is batch.gold is batch.alignment is text[0].target is None


def test_a_workspace_without_boxes_has_no_gold(plan, tmp_path):
    shutil.copytree(plan.root, tmp_path, dirs_exist_ok=True)
    (tmp_path / "data/derived/features/f/gold.h5").unlink()
    with pytest.raises(InputError, match=r"no .*gold\.h5\. Run `dvc pull`"):
        load_split(tmp_path, "train")
    stages_of(plan_in(tmp_path, **BLOCKS | {"align": [], "image_systems": {}}))
    example = load_split(tmp_path, "train")[0]
    assert example.regions and example.gold is example.alignment is None


@pytest.mark.parametrize(
    ("names", "known"),
    [(["dev"], "train, val, test"), (["val", "g"], "f, none"), (["val", "f", "cs"], "de, fr")],
)
def test_an_unknown_name_is_refused(plan, names, known):
    with pytest.raises(InputError, match=f"has no .* '{names[-1]}'. Choose from {known}"):
        load_split(plan.root, *names)


def test_it_can_be_sent_to_a_worker_after_it_was_read(plan):
    first = (examples := load_split(plan.root, "train"))[0]
    assert (pickle.loads(pickle.dumps(examples))[0].gold.features == first.gold.features).all()


@pytest.mark.long
def test_a_spawned_worker_gives_the_same_batch(plan):
    examples = load_split(plan.root, "train")
    expected = examples.collate(examples[:])
    (batch,) = DataLoader(
        examples, 8, collate_fn=examples.collate, num_workers=1, multiprocessing_context="spawn"
    )
    assert batch.target.tokens == expected.target.tokens
    assert torch.equal(batch.regions.features, expected.regions.features)
    assert torch.equal(batch.alignment, expected.alignment)


def test_show_draws_a_sentences_boxes_and_colours_its_words(plan, tmp_path, monkeypatch):
    monkeypatch.chdir(plan.root)
    assert not simmt("show", "--split", "val", "--line", 2, "-o", tmp_path / "a.png").failure
    picture, gold = Image.open(tmp_path / "a.png"), load_split(".", "val")[0].gold
    scale = picture.width / gold.image_size[0]
    caption = picture.crop((0, round(gold.image_size[1] * scale), *picture.size))
    written = {colour for _, colour in caption.getcolors(2**16)}
    for (left, top, _, bottom), colour in zip(gold.boxes * scale, COLOURS, strict=False):
        assert picture.getpixel((int(left) + 1, int(top + bottom) // 2)) == ImageColor.getrgb(
            colour
        )
        assert ImageColor.getrgb(colour) in written
    assert "has no image train00000" in simmt("show", "--line", 1).failure
    assert "matches no annotated caption" in simmt("show", "--line", NO_BOX + 1).failure
    assert "only 8 lines" in simmt("show", "--line", 9).failure
    assert "either a store and an image" in simmt("show").failure
