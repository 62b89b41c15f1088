"""The examples of docs/plugins.md, in one workspace with an ensemble, a beam and more text."""

import json
import re

import pandas as pd
import pytest
from ruamel.yaml import YAML

from simmt.model import InputError, Translator
from simmt.pipeline.workspace.preset import Preset
from tests.shared import ROOT
from tests.workspaces import SCORING, Workspace, stages_in

MANUAL = (ROOT / "docs/plugins.md").read_text()
SETTINGS = (
    *("demo.scenes={train: 60, val: 6, test: 12}", "demo.train=[]", "align=[]", "seeds=[1, 2]"),
    *("model.width=16", "train.steps=4", "train.validate_on=[full]", "fine_tune.parents=[]"),
    *("evaluate.policies=[wait-2, full]", "evaluate.beam=2", "evaluate.ensembles=[film]"),
    *("langs=[de]", "evaluate.baseline=humble", "corpus.extra={more: train}"),
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("plugins")
    workspace = Workspace(root)
    workspace.run("simmt init study --preset demo", cwd=root)
    for code, name in re.findall(r"```python\n(# (\S+)\n.*?)```", MANUAL, re.DOTALL):
        (workspace.folder / name).write_text(code)
    # One of them also loads a file as it is imported.
    (workspace.folder / "data/weights/scale").write_text("1")
    workspace.edit("plugins/colours.py", "\n\n\n", "\nopen('data/weights/scale').close()\n")
    preset = Preset("demo")
    for block in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL):
        for key, values in YAML(typ="safe").load(block).items():
            preset.values[key] = dict(preset.values[key]) | values if key == "evaluate" else values
    for setting in (*SETTINGS, "text_systems.humble.extra_text=[more]"):
        preset.set(setting)
    (workspace.folder / "params.yaml").write_text(preset.text())
    workspace.run("simmt check")
    workspace.repro()
    return workspace


@pytest.mark.long
def test_every_example_reaches_the_report(study):
    scores = pd.read_csv(study.folder / "results/scores.csv")
    assert set(scores["system"]) == {"humble", "film", "film-ensemble"}
    assert set(scores["policy"]) == {"wait-2", "full", "catch-up"}
    ranking = (study.folder / "results/tables/ranking-de-test.md").read_text()
    assert all(each in ranking for each in ("film-ensemble", "humble†", "beam of 2"))
    log = study.folder / "results/evaluation/de/humble-1/test/catch-up.none/instances.log"
    longest = max((json.loads(line)["delays"] for line in log.read_text().splitlines()), key=len)
    assert longest[:5] == [2, 3, 4, 4, 5]
    config = json.loads((study.folder / "results/models/de/humble-1/config.json").read_text())
    assert config["training"]["sentences"] == 118  # two of the further 60 are held out


@pytest.mark.long
@pytest.mark.parametrize(
    ("file", "old", "new", "stages"),
    [
        ("catch_up.py", "<", "<=", set()),
        ("humble.py", "self.weight *", "-self.weight *", {"train_text@humble-de"}),
        ("film.py", "+ shift", "- shift", {"train_image@film-colours-de"}),
    ],
)
def test_an_edit_redoes_only_what_uses_it(study, tmp_path, file, old, new, stages):
    other = study.copy_to(tmp_path)
    other.edit(f"plugins/{file}", old, new)
    log = other.run("dvc repro")
    assert stages_in(log) == SCORING | {f"{stage}-{seed}" for stage in stages for seed in (1, 2)}
    assert "done already" not in log
    assert other.outputs()["results/evaluation/de"] != study.outputs()["results/evaluation/de"]


@pytest.mark.parametrize(
    "edit",
    [
        ("plugins/colours.py", "log1p", "sqrt"),
        pytest.param(("data/weights/scale", "1", "2"), marks=pytest.mark.slow),
    ],
)
def test_an_edited_extractor_extracts_again(study, tmp_path, edit):
    other = study.copy_to(tmp_path)
    other.edit(*edit)
    assert "78 images extracted, 0 reused" in other.run("dvc repro detected_features")
    assert not [stage for stage in other.stale() if "humble" in stage]


def test_an_edit_after_the_plugins_were_noted_is_not_taken_for_the_noted(study, tmp_path):
    other = study.copy_to(tmp_path)
    other.edit("plugins/catch_up.py", "<", "<=")
    assert "catch_up.py changed" in other.run("! dvc repro --force --single-item evaluate@de")


def test_a_model_runs_only_the_code_of_the_workspace_that_it_is_given(study, tmp_path):
    folder = study.folder / "results/models/de/film-colours-1"
    with pytest.raises(InputError, match=r"Cannot read .*film\.py"):
        Translator.load(folder, workspace=tmp_path)
    assert Translator.load(folder, workspace=study.folder).translate(["a"], 1, [None])
    said = study.run(
        f"echo A star. | simmt translate {folder} --image data/demo/images/val00000.jpg"
    )
    assert said.count("\n") == 1


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("plugins/film.py", "from torch import nn", "import nothing", "line 4: ModuleNotFound"),
        ("plugins/film.py", "Film(Fusion)", "Film(Fusion", "SyntaxError"),
        ("plugins/humble.py", "Humble(Loss)", "Humble", "has no Loss called Humble"),
        ("plugins/catch_up.py", "def reads", "def read", "has no method reads"),
        ("plugins/colours.py", "def detect", "def find", "has no method detect"),
        ("plugins/film.py", "float = 1.0", "complex = 1.0", "cannot be saved"),
        ("params.yaml", " every:", " evry:", "Did you mean every?"),
        ("params.yaml", "levels:", "level:", "features.colours.options.level"),
    ],
)
def test_mistakes_are_found_before_the_run(study, tmp_path, file, old, new, message):
    other = study.copy_to(tmp_path)
    other.edit(file, old, new)
    log = other.run("! simmt check")
    assert message in log and "Traceback" not in log
