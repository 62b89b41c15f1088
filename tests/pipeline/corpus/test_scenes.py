import random

import numpy as np
import pytest

from simmt.common.moses import tokenize
from simmt.pipeline.corpus.aligner import align
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.scenes import LANGUAGES, SHAPES, Thing, draw, write_dataset
from simmt.pipeline.plan.data import Scenes

SCENE = [
    Thing("star", "green", 0, 0, 60),
    Thing("heart", "blue", 9, 90, 30),
    Thing("flower", "red", 90, 9, 30),
]


@pytest.mark.parametrize(
    ("lang", "caption"),
    [
        ("en", "A green star lies above a blue heart and next to a red flower."),
        ("de", "Ein grüner Stern liegt über einem blauen Herzen und neben einer roten Blume."),
        ("fr", "Une étoile verte se trouve au-dessus d'un cœur bleu et à côté d'une fleur rouge."),
        ("cs", "Zelená hvězda leží nad modrým srdcem a vedle červené květiny."),
    ],
)
def test_captions(lang, caption):
    assert LANGUAGES[lang].caption(SCENE) == caption


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_fills_its_box(shape):
    pixels = np.array(draw([Thing(shape, "blue", 10, 30, 50)], random.Random(0)))
    rows, columns = np.nonzero(pixels[..., 0] < 215)
    corners = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert corners == pytest.approx([10, 30, 60, 80], abs=1)


def test_the_real_readers_take_the_dataset_and_the_subject_is_largest(tmp_path):
    write_dataset(tmp_path, Scenes(train=30, val=1, test=1))
    dataset = Multi30k(tmp_path / "multi30k")
    sentences = [tokenize(line, "en") for line in dataset.text("train", "en")]
    entities, images = Entities(tmp_path / "entities.zip"), dataset.image_ids("train")
    made = [align(*pair, entities) for pair in zip(images, sentences, strict=True)]
    assert {len(each.boxes) for each in made} == {2, 3}
    for each in made:
        subject, *others = (box[2] - box[0] for box in each.boxes)
        assert each.links[:4] == [[0], [0], [0], []]
        assert subject > 1.5 * max(others)
