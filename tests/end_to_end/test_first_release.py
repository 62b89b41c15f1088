"""A workspace that release 85e7f57 itself made is upgraded, and none of its work is done again."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from simmt.pipeline.corpus.scenes import write_dataset
from simmt.pipeline.plan.data import Scenes
from tests.end_to_end.conftest import SETTINGS
from tests.shared import ROOT
from tests.workspaces import FEATURES, IMAGE_SYSTEMS, NMT, SCORING, Workspace, stages_in

pytestmark = pytest.mark.slow

RELEASE = "85e7f57291b192e8db3d4e457a6ea7756c48df47"
FROM_A_START = (
    *("pretrained={base: {}}", "image_systems={mmt: {start: base}}"),
    "fine_tune.recipes.sup-ft.train={lr: 0.0005, minutes: 0.02}",
)
LATER_METRICS = ("bleu_cased", "chrf_cased", "invented", "aligned_lag", "yaal", "atd")
OWN_STAGE = """\
  weigh:
    cmd: du -bs results/models/de/nmt-1/weights.safetensors > weight.txt
    deps: [results/models/de/nmt-1]
    outs: [weight.txt]

plots:"""


@pytest.fixture(scope="module")
def released(tmp_path_factory, small_checkpoint):
    root = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    for name in ("inputs", "release"):
        (root / name).mkdir()
    subprocess.run(["tar", "-xC", root / "release"], input=archive.stdout, check=True)
    shutil.copytree(root / "release/src/simmt", root / "site/simmt")
    write_dataset(root / "inputs", Scenes(train=63, val=6, test=6))
    workspace = Workspace(root)
    workspace.run(
        "simmt init study --preset fast --langs de --multi30k inputs/multi30k "
        "--images inputs/images --entities inputs/entities.zip "
        f"--detector butd --weights {small_checkpoint} "
        + " ".join(f"--set '{setting}'" for setting in (*SETTINGS, *FROM_A_START)),
        cwd=root,
    )
    workspace.edit("dvc.yaml", "\nplots:", OWN_STAGE)
    assert {"weigh", NMT, *IMAGE_SYSTEMS, "pretrain@base-de"} <= workspace.repro()
    workspace.run(
        f"dvc remote add -d lab {root / 'storage'}; git add .; git commit -m Run; dvc push"
    )
    return workspace


def install_today(workspace):
    shutil.rmtree(workspace.root / "site", ignore_errors=True)
    shutil.copytree(ROOT / "src/simmt", workspace.root / "site/simmt")
    return workspace


@pytest.fixture
def study(released, tmp_path):
    return install_today(released.copy_to(tmp_path))


@pytest.fixture
def clone(released, tmp_path):
    """It has only pulled the outputs: it has no inputs and no work cache."""
    shutil.copytree(released.root / "site", tmp_path / "site")
    clone = Workspace(tmp_path)
    clone.run(f"git clone {released.folder} study && cd study && simmt link && dvc pull", tmp_path)
    return install_today(clone)


def assert_nothing_was_computed(log, workspace, released):
    assert set(re.findall(r"([\d,]+) images extracted", log)) <= {"0"}
    assert "epoch " not in log and "minutes are" not in log
    ours, theirs = (
        pd.read_csv(each.folder / "results/scores.csv") for each in (workspace, released)
    )
    assert ours[~ours.metric.isin(LATER_METRICS)].values.tolist() == theirs.values.tolist()
    for name in ("curves.csv", "models/de/mmt-sup-ft-butd-1/weights.safetensors"):
        ours, theirs = (each.folder / "results" / name for each in (workspace, released))
        assert ours.read_bytes() == theirs.read_bytes()


def pieces(workspace):
    return {path.relative_to(workspace.folder) for path in workspace.folder.glob(".work/**/*.*")}


def test_an_upgrade_reruns_only_the_scoring(study, released):
    assert "simmt link --pipeline" in study.run("! simmt check")
    assert "Your stage weigh is kept." in study.run("simmt link --pipeline && simmt check")
    log = study.run("dvc repro")
    assert stages_in(log) == SCORING
    assert_nothing_was_computed(log, study, released)
    assert pieces(study) == pieces(released)


@pytest.mark.parametrize("pruned", [False, True])
def test_every_stage_finds_the_releases_work(study, released, pruned):
    if pruned:
        shutil.rmtree(study.folder / ".work")
    log = study.run("simmt link --pipeline && dvc repro --force")
    assert stages_in(log) >= FEATURES | IMAGE_SYSTEMS | {NMT}
    assert log.count("steps on these inputs are done already") == 4
    assert_nothing_was_computed(log, study, released)


def test_a_clone_that_only_pulled(clone, released):
    log = clone.run("simmt link --pipeline && dvc repro --pull --allow-missing")
    assert stages_in(log) == SCORING
    assert_nothing_was_computed(log, clone, released)


def test_a_clone_that_is_given_the_inputs(clone, released):
    for name in ("multi30k", "entities", "images", "weights"):
        (clone.folder / "data" / name).symlink_to(released.folder / "data" / name)
    log = clone.run("simmt link --pipeline && dvc pull && dvc repro --force")
    assert_nothing_was_computed(log, clone, released)


def test_a_colleague_pulls_the_upgraded_workspace(study, released, tmp_path):
    shutil.copytree(released.root / "storage", tmp_path / "storage")
    study.run(f"dvc remote modify lab url {tmp_path / 'storage'}")
    study.run("simmt link --pipeline && git commit -am Upgrade && dvc push")
    colleague = install_today(Workspace(tmp_path / "elsewhere"))
    script = f"git clone {study.folder} study && cd study && simmt link && dvc pull"
    log = colleague.run(f"{script} && dvc repro --pull --allow-missing", colleague.root)
    assert stages_in(log) == SCORING
    assert_nothing_was_computed(log, colleague, released)


def test_a_user_who_forgets_the_step_loses_nothing(study, released):
    shutil.rmtree(study.folder / ".work")
    for stage in ("", *(f"--single-item {name}" for name in (NMT, *FEATURES))):
        study.run(f"! dvc repro {stage}")
    assert "simmt link --pipeline" in study.run("! simmt repro --local")
    log = study.run("simmt link --pipeline && dvc repro")
    assert_nothing_was_computed(log, study, released)
