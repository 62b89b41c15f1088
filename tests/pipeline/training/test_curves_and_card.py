import csv
import json
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from simmt.pipeline.evaluation.language import start_curves
from simmt.pipeline.plan import paths
from simmt.pipeline.training.live_curves import Curves
from simmt.pipeline.training.state import State, Validation
from tests.plans import TINY, lay_out, plan_of, train

NMT = "models nmt de 1"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    subprocess.run([sys.executable, "-m", "dvc", "init", "--no-scm", "-q"], check=True)
    lay_out(tmp_path)
    return tmp_path


def rows(path, **dialect):
    return list(csv.DictReader(path.read_text().splitlines(), **dialect))


def test_the_live_curve_is_the_models_and_replaces_an_earlier_one(workspace):
    for steps in (3, 2):
        folder = train(
            plan_of(workspace, **TINY | {"train": TINY["train"] | {"steps": steps}}), NMT
        )
    live = rows(workspace / paths.LIVE_PLOTS / "de/nmt-1/metrics/loss.tsv", delimiter="\t")
    kept = rows(folder / paths.CURVE_FILE)
    assert len(kept) == 2
    assert live == [{"step": row["step"], "loss": row["translation_loss"]} for row in kept]


def test_a_repository_without_a_commit_stops_no_training(workspace, capsys):
    subprocess.run(["git", "init", "-q"], check=True)
    (workspace / ".dvc/config").write_text("")
    assert (train(plan_of(workspace, **TINY), NMT) / paths.CURVE_FILE).exists()
    assert "needs a git commit" in capsys.readouterr().err


def test_tensorboard_gets_the_same_steps(workspace):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    train(plan_of(workspace, **TINY), NMT)
    run = events.EventAccumulator(str(workspace / paths.TENSORBOARD / "workspace/de/nmt-1"))
    assert [event.step for event in run.Reload().Tensors("val_score")] == [1, 2]


def test_curves_change_no_byte_of_the_model_and_need_a_dvc_project(workspace, tmp_path_factory):
    lay_out(bare := tmp_path_factory.mktemp("bare"))
    ours, theirs = (train(plan_of(root, **TINY), NMT) for root in (workspace, bare))
    assert (ours / "README.md").exists() and not (bare / paths.LIVE).exists()
    assert all(file.read_bytes() == (theirs / file.name).read_bytes() for file in ours.iterdir())


def test_a_resumed_run_draws_its_past_and_then_the_loss_between_validations():
    logged = []
    curves = Curves([lambda step, values: logged.append((step, values))])
    state = State(200, 49, [Validation(48, 1, 0.1, 5.0, 0, 20.0)], [(4.0, 0)])
    curves.update(state)
    state.step, state.recent_losses = 50, [(4.0, 0), (2.0, 0)]
    curves.update(state)
    assert logged == [(48, {"loss": 5.0, "val_score": 20.0}), (50, {"loss": 3.0})]


def test_the_card_gives_data_settings_and_the_score_of_each_training(tmp_path):
    lay_out(tmp_path)
    changes = {"pretrained": {"base": {}}, "image_systems": {"mmt": {"start": "base"}}}
    plan = plan_of(tmp_path, **TINY | changes, demo={"draw": ["scenes"]})
    assert "to serve other" in (train(plan, "pretrained base de") / "README.md").read_text()
    folder = train(plan, "models mmt de 1 f")
    card = (folder / "README.md").read_text()
    training = json.loads((folder / "config.json").read_text())["training"]
    assert YAML().load(card.split("---")[1])["language"] == ["en", "de"]
    for each in (training["parent"], training):
        assert f"| {each['best']['step']} | bleu | full | {each['best']['score']:.2f} |" in card
    for part in ("synthetic", "--image", "lr: 0.1", "width: 4", "system `mmt`, features `f`"):
        assert part in card
    assert str(tmp_path) not in card
    (curve,) = start_curves(plan, "de")  # which the report shows, though base is not scored
    assert curve[["system", "lang", "step"]].iloc[-1].tolist() == ["base (start)", "de", 2]


@pytest.mark.parametrize("stage", [NMT, "models mmt de 1 f"])
def test_the_cards_three_lines_of_python_translate(tmp_path, capsys, stage):
    lay_out(tmp_path)
    folder = train(plan_of(tmp_path, **TINY | {"image_systems": {"mmt": {}}}), stage)
    card = (folder / "README.md").read_text()
    code = card.split("```python\n")[1].split("```")[0]
    assert "pip install ./model\n" in card and len(code.splitlines()) == 3
    capsys.readouterr()
    exec(code.replace("THIS_FOLDER", str(folder)), names := {})
    (made,) = names["translator"].translate(["A dog runs on the grass."], 2, [None])
    assert capsys.readouterr().out == f"{made.text}\n"


def test_the_card_of_a_copied_model_claims_no_data(tmp_path):
    lay_out(tmp_path)
    place = tmp_path / paths.OUTSIDE_MODELS / "theirs/de"
    place.parent.mkdir(parents=True)
    train(plan_of(tmp_path, **TINY), NMT).rename(place)
    config = json.loads((place / "config.json").read_text())
    (place / "config.json").write_text(json.dumps(config | {"training": {}}))
    plan = plan_of(tmp_path, **TINY, pretrained={"base": {"folder": "data/pretrained/theirs"}})
    card = (train(plan, "pretrained base de") / "README.md").read_text()
    assert "trained elsewhere" in card and "sentence pairs" not in card
