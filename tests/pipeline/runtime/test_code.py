"""What counts as a change to the code, and what a change does to finished work."""

import ast
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path

import pytest
from pydantic import create_model
from ruamel.yaml import YAML

from simmt.common.options import recorded_fields
from simmt.model.config import NetworkConfig, Shape
from simmt.pipeline.plan import System
from simmt.pipeline.plan.training import Train
from simmt.pipeline.runtime.code import code_units
from simmt.pipeline.runtime.sources import PACKAGE, outline_digest
from simmt.pipeline.systems import KINDS, Hub, PhraseBased
from tests.shared import ROOT
from tools.revisions import parts_that_run, undeclared

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
SOURCE = """
def total(items, scale=2):
    if not items:
        raise InputError("There is nothing.")
    return f"{sum(scale * each for each in items):>{scale}}{'é'!r}", None
"""


def digest(source):
    return outline_digest(ast.parse(source))


def test_every_change_is_declared():
    assert not undeclared(), "Say whether results change: ./run python tools/revisions.py --help"


@pytest.mark.parametrize(
    "name", [n for n in STAGES if "python" in STAGES[n]["cmd"] and n != "code"]
)
def test_a_stages_module_is_a_root_of_the_part_that_it_depends_on(name):
    module = re.search(r"simmt\.pipeline\.stages\.(\w+)", STAGES[name]["cmd"])[1]
    part = code_units("parts")[STAGES[name]["deps"][-1].removeprefix("data/code/")]
    assert f"pipeline/stages/{module}.py" in part.roots


@pytest.mark.parametrize("kind", KINDS)
def test_the_parts_reach_the_kinds_that_a_stage_finds_in_the_table(kind):
    file, parts = Path(inspect.getfile(kind)), code_units("parts")
    assert file in parts["evaluation"].files()
    # A teacher from the hub makes only a copy of its entry, for the stage that adds text.
    maker = {Hub: "augmentation", PhraseBased: "phrase-based"}.get(kind, "training")
    assert kind.make is System.make or file in parts[maker].files()


@pytest.mark.parametrize(
    ("computation", "part"),
    [
        *((name, "features") for name in ("butd", "detr", "encoder", "noise", "plugin")),
        *(("weights", "training"), ("pace", "training"), ("translations", "augmentation")),
        *((name, "evaluation") for name in ("translations", "hub", "mert", "retrieval")),
        *(("hub", "augmentation"), ("phrases", "phrase-based"), ("phrases", "evaluation")),
    ],
)
def test_a_corrected_computation_also_reruns_its_stages(computation, part):
    assert part in parts_that_run(computation)


@pytest.mark.parametrize(
    ("file", "reached", "spared"),
    [
        ("pipeline/training/model_card.md.jinja", {"training"}, {"weights", "pace", "features"}),
        ("pipeline/training/model_card.py", {"training"}, {"weights", "pace", "translations"}),
        ("model/text/recaser.py", {"text", "evaluation"}, {"weights", "pace", "translations"}),
        ("pipeline/corpus/tokens.py", {"text", "evaluation"}, {"training", "weights"}),
        ("common/moses.py", {"text", "hub"}, {"weights", "pace", "translations", "features"}),
        ("pipeline/report/web/scripts/main.js", {"report"}, {"training", "evaluation", "weights"}),
        ("pipeline/metrics/function_words.txt", {"evaluation"}, {"features", "text"}),
        ("model/layers.py", {"weights", "translations"}, {"features", "demo", "text", "butd"}),
        ("features/butd/head.py", {"butd", "features"}, {"detr", "encoder", "weights", "training"}),
        ("features/images.py", {"butd", "detr", "encoder"}, {"weights", "translations"}),
        ("pipeline/systems/retrieval/decoder.py", {"evaluation"}, {"text", "features", "training"}),
        ("pipeline/plan/training.py", {"weights", "training"}, {"demo", "text", "features"}),
        ("pipeline/plan/data.py", {"demo", "text", "features"}, {"weights", "butd"}),
        ("pipeline/runtime/cache.py", set(), {"features", "weights", "training", "report"}),
    ],
)
def test_what_an_edit_reaches(file, reached, spared):
    units = code_units("computations") | code_units("parts")
    found = {name for name, code in units.items() if file in code.sources}
    assert (PACKAGE / file).is_file() and spared <= units.keys()
    assert reached <= found and not spared & found


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("There is nothing.", "Give some items."),
        ('"There is nothing."', 'f"{items} is empty."'),
        ("    if not", '    """Adds up."""\n    # why\n    if not'),
        ("    if not", '    notice("Adding up.")\n    if not'),
        ("    if not", '    remedy = "Give some."\n    if not'),
        ("in items)", "in progress(items, 'adding', unit='item'))"),
        ("(items, scale=2)", "(\n    items: list[int], scale: int = 2\n) -> str"),
    ],
)
def test_words_and_progress_do_not_count(old, new):
    assert old in SOURCE
    assert digest(SOURCE.replace(old, new)) == digest(SOURCE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("scale=2", f"scale={value}") for value in ("3", "2.0", "'2'", "None")),
        *(("*", "+"), ("not items", "items"), (":>", ":<"), ("!r", "!s"), (", None", ",")),
        ("InputError", "StopIteration"),
        ("in items)", "in progress(items[1:], 'adding'))"),
    ],
)
def test_what_is_computed_counts(old, new):
    assert digest(SOURCE.replace(old, new)) != digest(SOURCE)


def test_the_digest_is_the_same_under_every_python():
    # Checked under 3.11.0, 3.12.0, 3.12.15, 3.13.1 and 3.14.8.
    assert digest(SOURCE)[:16] == "e606505c0e37f060"


class Copy:
    """A copy of the package, to edit."""

    def __init__(self, folder):
        shutil.copytree(ROOT / "src/simmt", folder / "simmt")
        self.folder = folder

    def edit(self, name, old, new):
        file = self.folder / "simmt" / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def python(self, *arguments):
        variables = os.environ | {"PYTHONPATH": str(self.folder)}
        return subprocess.check_output([sys.executable, *arguments], env=variables, text=True)

    def keys(self, computation):
        script = f"from simmt.pipeline.runtime.code import *; print(*code_keys({computation!r}))"
        return self.python("-c", script).split()


def test_an_edit_changes_the_keys_unless_it_is_declared_the_same(tmp_path):
    copy, tool = Copy(tmp_path), ROOT / "tools/revisions.py"
    released, of_features = copy.keys("weights"), copy.keys("butd")
    copy.edit("pipeline/training/trainer.py", "no longer a number", "not a number any more")
    for stray in (".network.py.swp", "network.py.orig", ".ipynb_checkpoints/network.py"):
        (tmp_path / "simmt/model" / stray).parent.mkdir(exist_ok=True)
        (tmp_path / "simmt/model" / stray).touch()
    assert copy.keys("weights") == released

    copy.edit("pipeline/training/optimizer.py", "beta2=0.98", "beta2=0.99")
    assert not set(copy.keys("weights")) & set(released)
    assert copy.keys("butd") == of_features
    assert "weights" in copy.python(tool)

    copy.python(tool, "--same")
    assert copy.keys("weights") == released
    copy.python(tool, "--new", "weights")
    assert copy.keys("weights") == [f"weights-{code_units('computations')['weights'].revision + 1}"]


@pytest.mark.parametrize(
    "statement",
    [
        "import simmt.model.extra",
        "from . import extra",
        "def later():\n    from simmt.model.extra import SCALE",
        "from simmt.model import SCALE",  # which the package hands on
    ],
)
def test_a_new_module_counts_once_it_is_imported(tmp_path, statement):
    copy = Copy(tmp_path)
    keys = [copy.keys("weights")]
    (tmp_path / "simmt/model/extra.py").write_text("SCALE = 1")
    copy.edit("model/__init__.py", "\n__all__", "\nfrom simmt.model.extra import SCALE\n__all__")
    assert copy.keys("weights") == keys[0]
    copy.edit("model/layers.py", "\nimport torch\n", f"\nimport torch\n{statement}\n")
    keys.append(copy.keys("weights"))
    copy.edit("model/extra.py", "1", "2")
    assert copy.keys("weights") not in keys


def test_what_was_parsed_is_kept_and_may_be_damaged(tmp_path):
    copy = Copy(tmp_path)
    released = copy.keys("weights")
    (file,) = tmp_path.glob("**/sources.json")
    parsed = json.loads(file.read_text())
    parsed["model/layers.py"][1] = "another digest"
    file.write_text(json.dumps(parsed))
    assert copy.keys("weights") != released  # so the file was not parsed again
    file.write_text('{"model/layers.py": ')
    assert copy.keys("weights") == released


def test_a_new_field_is_recorded_only_off_its_default():
    later_train = create_model("Train", __base__=Train, __module__=Train.__module__, mix=(int, 0))
    assert recorded_fields(later_train(risk={})) == recorded_fields(Train(risk={}))
    assert recorded_fields(later_train(mix=1)) == recorded_fields(Train()) | {"mix": 1}

    added = [("experts", int, field(default=1))]
    later_shape = make_dataclass("Shape", added, bases=(Shape,), frozen=True)
    later_shape.__module__ = Shape.__module__
    usual = recorded_fields(NetworkConfig(Shape(), 5, 5))
    assert recorded_fields(NetworkConfig(later_shape(), 5, 5)) == usual
    assert recorded_fields(NetworkConfig(later_shape(experts=2), 5, 5))["shape"]["experts"] == 2


def test_a_plugins_fields_are_all_recorded():
    @dataclass(frozen=True)
    class GlobalOptions:
        scale: float = 1.0

    assert recorded_fields(GlobalOptions()) == {"scale": 1.0}
