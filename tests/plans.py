"""Plans and machines for tests, and the smallest workspace that can train."""

from pathlib import Path

from simmt.common.textfiles import write_lines
from simmt.features import Regions
from simmt.features.store import write_store
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages import train as train_stage
from simmt.pipeline.systems import read_plan
from tests.models import random_regions

TAUGHT = Path(__file__).with_name("with-teachers.yaml")
TINY = {
    "langs": ["de"],
    "seeds": [1],
    "model": {"encoder_layers": 1, "decoder_layers": 1, "width": 4, "feed_forward": 4, "heads": 1},
    "train": {"steps": 2, "schedule": "constant", "lr": 0.1, "stop_on": "bleu"},
    "features": {"f": {"detector": "noise"}},
    "text_systems": {"nmt": {}},
    "image_systems": {"mmt": {}},
}


def plan_of(root=Path(), splits=("train", "val"), **blocks):
    return read_plan(root, {"version": 1, "corpus": {"splits": {s: s for s in splits}}} | blocks)


def machine_of(root=Path(), **variables):
    return Machine.from_environment({"SIMMT_DEVICE": "cpu"} | variables, root)


def run_main(stage, *arguments):
    """A stage's work in the current folder, without its guards."""
    stage.main(read_plan(Path()), machine_of(), *arguments)


def lay_out(root, texts={}, images={}, words="ab"):  # noqa: B006
    """One sentence and one image a split. `texts` is by SPLIT.LANG, and `images` holds seeds."""
    for lang in ("en", "de"):
        write_lines(root / paths.vocabulary(lang), words)
    for split in ("train", "val"):
        Selection([0], [split]).save(root / paths.sentences(split))
        for lang in ("en", "de"):
            write_lines(root / paths.text(lang, split), [texts.get(f"{split}.{lang}", "a b")])
    names = ("train", "val", "unused")
    stored = [(name, Regions(random_regions(images.get(name, 0)), (1, 1))) for name in names]
    write_store(root / paths.store("f", "detected"), stored, {"weights_digest": "0"})


def run_of(plan, call):
    """`call` has the arguments of the stage `train`, such as `models mmt de 1 f`."""
    return plan.run_of_stage(*call.split())


def train(plan, call, **variables):
    """Returns the model's folder."""
    train_stage.main(plan, machine_of(plan.root, **variables), *call.split())
    return run_of(plan, call).folder


def decoder_of(plan, number, machine):
    run = plan.scored_runs("de")[number]
    return run.system.decoder(plan, run, machine)


def system_of(plan, name):
    return next(system for system in plan.systems if system.name == name)
