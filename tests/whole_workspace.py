"""A workspace's stages on the drawn scenes, run in this process and without DVC."""

import contextlib
import graphlib
import importlib
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

from dvc.fs import localfs
from dvc.parsing import DataResolver
from ruamel.yaml import YAML

from simmt.pipeline.corpus.scenes import write_dataset
from simmt.pipeline.plan.data import Scenes
from simmt.pipeline.systems import checked_plan
from tests.plans import machine_of
from tests.shared import ROOT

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
# The keys that dvc.yaml names and a plan may lack.
SWITCHED_OFF = {
    "demo": {"draw": [], "train": []},
    "corpus": {"source": "en"},
    "align": [],
    "features": {},
    "pretrained": {},
    "image_systems": {},
    "fine_tune": {"parents": [], "recipes": {}},
    "probes": {"masks": []},
}


def scenes_in(root, **sizes):
    (root / "in").mkdir()
    write_dataset(
        root / "in", Scenes(**{"train": 60, "val": 6, "test": 6, "descriptions": 3} | sizes)
    )
    return root


def plan_in(root, **blocks):
    return checked_plan(root, SMALL | blocks)


def run(plan, *names, **variables):
    """Run stages by their names in DVC, such as `train_text@nmt-de-1`. With none, run them all."""
    stages = stages_of(plan)
    with contextlib.chdir(plan.root):
        for name in names or in_order(stages):
            command = stages[name]["cmd"]
            if call := re.fullmatch(r"exec python -m (\S+)(.*)", command):
                machine = machine_of(plan.root, SIMMT_WORKERS="1", **variables)
                importlib.import_module(call[1]).main(plan, machine, *call[2].split())
            else:
                subprocess.run(command, shell=True, check=True)


def stages_of(plan):
    """Write the plan's params.yaml, and have DVC fill in the shipped dvc.yaml from it."""
    yaml, values = YAML(typ="safe"), SWITCHED_OFF | dict(plan.values)
    yaml.sort_base_mapping_type_on_output = False
    values |= {key: off | values[key] for key, off in SWITCHED_OFF.items() if isinstance(off, dict)}
    yaml.dump(values, plan.root / "params.yaml")
    project, pipeline = SimpleNamespace(fs=localfs, config={}), yaml.load(ROOT / "dvc.yaml")
    return DataResolver(project, str(plan.root), pipeline).resolve()["stages"]


def in_order(stages):
    """Each stage comes after those whose outputs hold its deps, or lie in them."""
    listed = [(name, out) for name, stage in stages.items() for out in stage["outs"]]
    outs = [(name, Path(*out) if isinstance(out, dict) else Path(out)) for name, out in listed]
    needs = {
        name: [
            maker
            for dep in map(Path, stage.get("deps", ()))
            for maker, out in outs
            if dep.is_relative_to(out) or out.is_relative_to(dep)
        ]
        for name, stage in stages.items()
    }
    return graphlib.TopologicalSorter(needs).static_order()
