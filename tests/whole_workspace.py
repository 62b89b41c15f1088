"""A workspace's stages on the drawn scenes, run in this process and without DVC."""

import contextlib
import importlib

from simmt.pipeline.demo.dataset import write_dataset
from simmt.pipeline.plan import Plan
from simmt.pipeline.plan.data import Scenes
from simmt.pipeline.workspace.validation import validate
from tests.plans import machine_of

SPLITS = {"train": "train", "val": "val", "test": "test"}
SMALL = {
    "version": 1,
    "langs": ["de"],
    "seeds": [1],
    "inputs": {"multi30k": "in/multi30k", "entities": "in/entities.zip", "images": "in/images"},
    "corpus": {"splits": SPLITS, "descriptions": {"splits": SPLITS, "count": 3}},
    "model": {"encoder_layers": 1, "decoder_layers": 1, "width": 32, "feed_forward": 32}
    | {"heads": 2, "dropout": 0.0, "attention_dropout": 0.0, "activation_dropout": 0.0},
    "train": {"optimizer": "muon", "schedule": "linear", "lr": 0.02, "steps": 40}
    | {"batch_size": 16, "validate_every": 100, "stop_on": "bleu"},
    "text_systems": {"nmt": {}},
    "evaluate": {"policies": ["wait-1", "full"]},
}


def scenes_in(root, **sizes):
    (root / "in").mkdir()
    write_dataset(
        root / "in", Scenes(**{"train": 60, "val": 6, "test": 6, "descriptions": 3} | sizes)
    )
    return root


def plan_in(root, **blocks):
    return validate(Plan(SMALL | blocks, root))


def run(plan, *calls, **variables):
    """Each call is a stage's module and arguments."""
    with contextlib.chdir(plan.root):
        for module, *arguments in map(str.split, calls):
            stage = importlib.import_module(f"simmt.pipeline.stages.{module}")
            stage.main(plan, machine_of(plan.root, SIMMT_WORKERS="1", **variables), *arguments)
