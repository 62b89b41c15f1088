"""A pretrained start, overlap supervision, an encoder's grid and the probes, on drawn scenes."""

import json

import pandas as pd
import pytest
import torch
import transformers

from tests.workspaces import Workspace

pytestmark = pytest.mark.long

SEEING = "start: base, features: [vit], beta: 1"
SETTINGS = (
    "demo.scenes={train: 500, val: 20, test: 60, pairs: 30, vague: 0.5}",
    *("demo.train=[]", "corpus.splits.pairs=pairs", "evaluate.policies=[full]"),
    "features={vit: {detector: encoder, weights: WEIGHTS}, noise: {detector: noise, width: 16}}",
    *("vocabulary.subwords=90", "model.width=32", "model.rotary=true", "fusion.geometry=true"),
    *("train.optimizer=muon", "train.lr=0.02", "train.epochs=12", "train.validate_every=12"),
    *("train.weight_decay=0", "train.label_smoothing=0.1", "train.multi_path=[1, 2, 3, 5, full]"),
    *("train.validate_on=[full]", "probes={masks: [colours], contrastive: [pairs]}"),
    "model.feed_forward=128",
    "pretrained={base: {regime: consecutive}}",
    "text_systems={nmt: {start: base}, blind: {start: base, mask: colours}}",
    f"image_systems={{mmt: {{start: base, beta: 1}}, seeing: {{{SEEING}, mask: colours}}}}",
    "fine_tune.parents=[]",
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("probes")
    torch.manual_seed(0)
    # Even untrained, its patches keep their colour.
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.ViTConfig(**shape, intermediate_size=8, image_size=8, patch_size=2)
    transformers.ViTModel(config).save_pretrained(root / "vit")
    transformers.ViTImageProcessor(size={"height": 8, "width": 8}).save_pretrained(root / "vit")
    workspace = Workspace(root)
    settings = " ".join(f"--set '{each}'" for each in SETTINGS).replace("WEIGHTS", f"{root}/vit")
    workspace.run(f"simmt init study --preset demo --langs de {settings}", cwd=root)
    workspace.repro()
    return workspace


def score(study, system, features, split, metric, regions="detected"):
    scores = pd.read_csv(study.folder / "results/scores.csv", index_col=list(range(8)))["value"]
    regions = "none" if features == "none" else regions
    return scores[system, features, "de", 1, split, "full", regions, metric]


def table(study, name):
    return (study.folder / f"results/tables/{name}.md").read_text()


def test_only_a_real_picture_settles_contrastive_pairs(study):
    assert score(study, "nmt", "none", "pairs", "contrastive") == 50
    assert score(study, "nmt", "none", "pairs", "contrastive_both") == 0
    assert score(study, "mmt", "vit", "pairs", "contrastive") > 85
    assert score(study, "mmt", "vit", "pairs", "contrastive_both") > 70
    assert score(study, "mmt", "noise", "pairs", "contrastive_both") < 45
    assert "| mmt (vit) |" in table(study, "contrastive-de-pairs")


def test_the_picture_supplies_hidden_colours(study):
    seeing = score(study, "seeing", "vit", "test", "masked_words")
    assert seeing > score(study, "blind", "none", "test", "masked_words") + 10
    assert seeing > score(study, "seeing", "vit", "test", "masked_words", "shuffled") + 10
    assert "seeing (vit, without colours)" in table(study, "masks-de-test")
    assert "seeing" not in table(study, "systems-de-test")


def test_overlap_supervision_points_at_the_thing(study):
    yardsticks = pd.read_csv(study.folder / "results/yardsticks.csv")
    random = yardsticks.query("features == 'vit' and choice == 'random' and metric == 'pointing'")
    by_chance = random.query("split == 'test' and regions == 'detected'")["value"].item()
    assert score(study, "mmt", "vit", "test", "pointing") > by_chance + 30


def test_each_probe_is_tested_against_its_control(study):
    tests = pd.read_csv(study.folder / "results/tests.csv").query("split == 'test'")
    found = tests.query("against in ['noise', 'masked'] and metric == 'bleu'")
    assert found[["system", "features", "against"]].values.tolist() == [
        ["mmt", "vit", "noise"],
        ["seeing", "vit", "masked"],
    ]
    assert (found["difference"] > 0).all()


def test_a_system_starts_from_its_parent_and_only_on_its_features(study):
    models = study.folder / "results/models/de"
    training = json.loads((models / "mmt-vit-1/config.json").read_text())["training"]
    assert training["regime"] == training["parent"]["regime"] == "consecutive"
    assert any(models.glob("seeing-vit-1/*")) and not any(models.glob("seeing-noise-1/*"))


def test_a_new_picture_is_translated_with_its_boxes(study):
    lines = (study.folder / "data/demo/multi30k/data/task1/raw/pairs.en").read_text().splitlines()
    made = study.folder / "results/evaluation/de/mmt-vit-1/pairs/full.detected/translation.txt"
    command = "simmt translate results/models/de/mmt-vit-1 --tokens --image"
    said = study.run(f"echo '{lines[1]}' | {command} data/demo/images/pairs00001.jpg 2>/dev/null")
    assert said.strip() == made.read_text().splitlines()[1]


def test_a_model_from_elsewhere_stands_in_for_pretraining(study, tmp_path):
    other = study.copy_to(tmp_path)
    other.run("cd data/pretrained && mkdir lab && cp -r ../../results/pretrained/de/base lab/de")
    other.edit("params.yaml", "{regime: consecutive}", "{folder: data/pretrained/lab}")
    log = other.run("dvc repro train_text@nmt-de-1")
    assert "done already" in log and "epoch" not in log
    other.edit("data/pretrained/lab/de/config.json", '"de"', '"fr"')
    assert "translates en-fr, not en-de" in other.run("! dvc repro pretrain")


def test_one_feature_set_reruns_only_its_own_systems(study, tmp_path):
    other = study.copy_to(tmp_path)
    other.edit("params.yaml", "width: 16", "width: 8")
    assert other.repro("train_text train_image") == {
        *("detected_features@noise", "gold_features@noise-entities"),
        *("train_image@mmt-noise-de-1", "train_image@seeing-noise-de-1"),
    }
