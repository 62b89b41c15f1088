"""A change reruns what it affects, and nothing else."""

import json
import shutil

import pandas as pd
import pytest
import safetensors.torch

from tests.workspaces import FEATURES, IMAGE_SYSTEMS, NMT, SCORING, stages_in

EVALUATE = {"evaluate@de"}
TEXT = {"text", "sentences", "vocabulary", "align@entities"}


def test_the_machine_reruns_nothing(workspace, finished):
    machine = {"SIMMT_DEVICE": "cpu", "SIMMT_WORKERS": "7", "SIMMT_CHUNK": "3"}
    assert workspace.repro(**machine) == set()
    log = workspace.run("dvc repro --force --single-item detected_features@butd", **machine)
    assert "0 images extracted" in log and workspace.outputs() == finished.outputs()


def test_dvc_shows_metrics_and_plots(workspace):
    metrics = json.loads(workspace.run("dvc metrics show --json"))[""]["data"]
    assert "results/metrics/de/test/mmt-sup-ft-butd.json" in metrics
    coverage = metrics["results/coverage/train.json"]["data"]
    assert coverage["matched"] == 100 and 0 < coverage["aligned"] < 100
    assert max(map(len, workspace.run("dvc metrics show").splitlines())) < 200
    workspace.run("dvc plots show")
    assert "BLEU against latency" in (workspace.folder / "dvc_plots/index.html").read_text()
    plots = json.loads(workspace.run("dvc plots show --json"))
    assert "errors" not in plots
    assert "results/live/plots/de/nmt-1/metrics/loss.tsv" in plots["data"]


@pytest.mark.long
def test_detector_settings_rerun_the_features_and_their_systems(workspace):
    workspace.edit("params.yaml", "regions: 4", "regions: 3")
    log = workspace.run("dvc repro")
    assert stages_in(log) == FEATURES | IMAGE_SYSTEMS | SCORING
    assert "done already" not in log


@pytest.mark.long
def test_new_weights_are_extracted_with(workspace, finished):
    path = workspace.folder / "data/weights/butd.safetensors"
    with safetensors.safe_open(path, "pt") as file:
        tensors, metadata = safetensors.torch.load(path.read_bytes()), file.metadata()
    tensors["backbone.stem.conv1.weight"] *= 2
    path.unlink()
    safetensors.torch.save_file(tensors, path, metadata)
    assert workspace.stale() == FEATURES
    assert "72 images extracted, 0 reused" in workspace.run("dvc repro detected_features")
    assert workspace.stale() & (IMAGE_SYSTEMS | {NMT}) == IMAGE_SYSTEMS
    for stage in ("evaluate@de", "fine_tune@mmt-sup-ft-butd-de-1"):
        log = workspace.run(f"! dvc repro --single-item {stage}")
        assert "was trained on features of butd" in log


@pytest.mark.long
def test_an_experiment_on_one_learning_rate_trains_one_system(workspace):
    workspace.run("git add . && git commit -m Run")
    log = workspace.run("dvc exp run --name gentle -S +text_systems.nmt.train.lr=0.001")
    assert stages_in(log) == {NMT} | SCORING
    config = json.loads((workspace.folder / "results/models/de/nmt-1/config.json").read_text())
    assert config["training"]["params"]["lr"] == 0.001
    assert "gentle" in workspace.run("dvc exp list")


def test_a_new_k_retrains_nothing(workspace):
    workspace.edit("params.yaml", "policies: [wait-1]", "policies: [wait-1, wait-5]")
    assert workspace.repro() == SCORING
    assert set(pd.read_csv(workspace.folder / "results/scores.csv").policy) == {"wait-1", "wait-5"}


@pytest.mark.long
def test_a_new_language_and_seed_train_only_the_new_models(workspace):
    workspace.edit("params.yaml", "seeds: [1]", "seeds: [1, 2]")
    workspace.edit("params.yaml", "langs: [de]", "langs: [de, cs]")
    new = {f"train_text@nmt-{model}" for model in ("de-2", "cs-1", "cs-2")}
    assert workspace.repro("train_text") == {"text", "vocabulary", "mark@cs", *new}
    assert not workspace.stale() & (FEATURES | IMAGE_SYSTEMS)


@pytest.mark.long
def test_a_new_test_set_trains_no_step_even_without_the_work_cache(workspace, finished):
    workspace.run("simmt prune --days 0 --training")
    assert not any(workspace.folder.glob(".work/training/*"))
    workspace.edit("params.yaml", "test: test", "test: test, again: val")
    log = workspace.run("dvc repro fine_tune")
    assert log.count("steps on these inputs are done already") == 2 and "epoch" not in log
    model = "results/models/de/mmt-sup-ft-butd-1"
    assert workspace.outputs()[model] == finished.outputs()[model]


@pytest.mark.parametrize(
    ("file", "old", "new", "stages"),
    [
        ("pipeline/cli/text.py", "STDIN =", "STDIN = OTHER =", set()),
        ("pipeline/report/web/page.css", "\n", "\n\n", {"report"}),
        ("pipeline/corpus/tokens.py", "INNER_HYPHEN =", "INNER_HYPHEN = OTHER =", TEXT | EVALUATE),
        ("features/butd/extractor.py", "\nimport", "\nEDIT = 1\nimport", FEATURES),
        (
            "pipeline/training/losses.py",
            "clamp(min=1)",
            "clamp(min=2)",
            {NMT, *IMAGE_SYSTEMS, *EVALUATE},
        ),
    ],
)
def test_installed_code_is_watched(workspace, file, old, new, stages):
    workspace.edit_code(file, old, new)
    assert workspace.stale() == stages


def test_rewording_messages_reruns_nothing(workspace):
    workspace.edit_code("pipeline/training/trainer.py", "Lower train.lr", "Try a lower train.lr")
    workspace.edit_code("model/translator.py", "Give one each.", "Give one for each sentence.")
    workspace.edit_code("pipeline/extraction/runner.py", "images extracted", "images are new")
    workspace.edit_code("pipeline/corpus/tokens.py", "looks tokenised", "seems to be tokenised")
    assert workspace.repro() == set()


@pytest.mark.long
def test_an_edit_of_the_loss_trains_anew_and_undoing_it_costs_nothing(workspace, finished):
    workspace.edit_code("pipeline/training/losses.py", " / words", " / words * 0")
    log, model = workspace.run(f"dvc repro {NMT}"), "results/models/de/nmt-1"
    assert "epoch" in log and workspace.outputs()[model] != finished.outputs()[model]
    workspace.edit_code("pipeline/training/losses.py", " * 0", "")
    assert workspace.repro() == set() and workspace.outputs() == finished.outputs()


def test_a_stage_refuses_a_note_of_other_code_than_it_runs(workspace):
    workspace.edit_code("pipeline/corpus/selection.py", "[: params.limit]", "[:3]")
    log = workspace.run("! dvc repro -fs vocabulary")
    assert "last noted its revision in data/code/text. Run `dvc repro code`" in log


def test_only_added_images_are_extracted_even_without_the_work_cache(workspace, unstarted):
    images = workspace.folder / "data/images"
    images.unlink()
    for source in ("inputs/images", "late"):
        shutil.copytree(unstarted.root / source, images, dirs_exist_ok=True)
    assert "features: 0.0 MB freed" not in workspace.run("simmt prune --days 0")
    assert any(workspace.folder.glob(".work/training/*"))
    # One at a time, since DVC runs named stages in no fixed order.
    assert "3 images extracted, 72 reused" in workspace.run("dvc repro detected_features")
    assert "0 images extracted, 75 reused" in workspace.run("dvc repro gold_features")
