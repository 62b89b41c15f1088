"""On the demo's scenes, only the picture has the colour that a vague caption leaves out."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from simmt.model import Translator
from simmt.model.config import NetworkConfig, Shape
from simmt.model.folder import Model, read_model, write_model
from simmt.model.network import Network
from simmt.model.vocabulary import BOS, EOS, Vocabulary
from simmt.pipeline.corpus.scenes import LANGUAGES, compose, draw, vaguely
from simmt.pipeline.training.state import State
from simmt.pipeline.training.trainer import Trainer
from tests.training import copying

TRAINING, TESTING = slice(0, 400), slice(400, 500)
PLACES = ("source-word", "source-embeddings", "encoder", "decoder", "target-embeddings")
SEEING = [
    *((name, {}) for name in ("cross-modal", "gated", "selective")),
    *((name, {}) for name in ("decoder-sum", "decoder-hierarchical")),
    *(pytest.param("global", {"into": [place]}, marks=pytest.mark.long) for place in PLACES),
]


class Scenes:
    """Each picture is two regions: the colours at its subject's centre, and in a corner."""

    class store:
        width = 3

    def __init__(self):
        rng = random.Random(0)
        self.scenes = [compose(rng) for _ in range(500)]
        self.features = [
            np.float32([picture.getpixel(things[0].centre), picture.getpixel((0, 0))]) / 255
            for things in self.scenes
            if (picture := draw(things, rng))
        ]

    def __getitem__(self, row):
        return self.features[row]

    def supervision(self, row):
        return None

    def text(self, lang, vague):
        scenes = (vaguely(each, each[0].colour) if vague else each for each in self.scenes)
        return [LANGUAGES[lang].caption(things).lower().split()[:4] for things in scenes]


@pytest.fixture(scope="module")
def scenes():
    return Scenes()


def trained(scenes, name, options, vague, beta=0):
    texts = [scenes.text(lang, vague) for lang in ("en", "de")]
    source, target = (Vocabulary(sorted({w for words in text for w in words})) for text in texts)
    torch.manual_seed(0)
    options = {"dropout": 0.0, "standardize": True} | options
    shape = Shape(1, 1, 32, 32, 2, 0, 0, 0)
    network = Network(NetworkConfig(shape, len(source), len(target), name, options, 3, "cache"))
    system, data = copying("multi-path", scenes, beta, batch_size=32, optimizer="muon")
    data = replace(
        data,
        sources=[[*source.encode(words), EOS] for words in texts[0][TRAINING]],
        targets=[[BOS, *target.encode(words), EOS] for words in texts[1][TRAINING]],
        vocabularies=(source, target),
    )
    network.fusion.calibrate(data.region_batch([*range(100)]).to(network.device))
    trainer, batches = Trainer(network, system, data, State(100)), data.batches(0)
    for _ in range(100):
        trainer.update(next(batches))
    return Model(network.eval(), source, target, "en", "de"), *(text[TESTING] for text in texts)


@pytest.mark.parametrize(("name", "options"), SEEING)
def test_a_fusion_learns_to_use_the_picture_and_keeps_that_when_saved(
    scenes, tmp_path, name, options
):
    model, sources, references = trained(scenes, name, options, vague=True)
    write_model(model, tmp_path)
    translator, pictures = Translator(read_model(tmp_path, "cpu")), scenes.features[TESTING]

    def colours_right(regions, k):
        made = translator.translate(sources, k, regions)
        return sum(r[1][:3] in m.text for m, r in zip(made, references, strict=True))

    assert min(colours_right(pictures, k) for k in (1, None)) > 85
    assert colours_right(pictures[::-1], 1) < 50
    gates = [each.get("gate") for each in translator.measures(sources[:1], pictures[:1])]
    if name in ("gated", "selective"):
        assert len(gates[0]) == 4 and 0 < min(gates[0]) < max(gates[0]) < 1


def test_imagination_learns_to_predict_the_picture_and_translates_without_one(scenes):
    def lead(beta):
        model, sources, _ = trained(scenes, "imagination", {"margin": 1.0}, False, beta)
        translator, pictures = Translator(model), scenes.features[TESTING]
        assert translator.translate(sources, 1) == translator.translate(sources, 1, pictures)
        own, other = (translator.measures(sources, each) for each in (pictures, pictures[::-1]))
        return np.mean(
            [a["imagined"][-1] - b["imagined"][-1] for a, b in zip(own, other, strict=True)]
        )

    assert lead(beta=1) > lead(beta=0) + 0.3
