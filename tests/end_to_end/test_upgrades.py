"""Workspaces that each release itself made are upgraded, and none of their work is done again."""

import re
import shutil
import subprocess
from dataclasses import dataclass

import pandas as pd
import pytest

from simmt.pipeline.corpus.scenes import write_dataset
from simmt.pipeline.plan.data import Scenes
from tests.shared import ROOT
from tests.workspaces import FEATURES, IMAGE_SYSTEMS, NMT, SCORING, Workspace, stages_in

# In the words of the releases, so they never change.
SETTINGS = (
    "corpus.splits={train: train, val: val, test: test}",
    *("features.butd.regions=4", "evaluate.policies=[wait-1]"),
    *("model.encoder_layers=1", "model.decoder_layers=1", "model.width=16"),
    *("train.minutes=null", "train.steps=20", "train.batch_size=100", "train.validate_on=[wait-1]"),
    *("train.validate_every=10", "pretrained={base: {}}", "text_systems={nmt: {}}"),
    "image_systems={mmt: {start: base}}",
    "fine_tune.recipes.sup-ft.train={lr: 0.0005, minutes: 0.02}",
)
# One stage reads a model, and one reads simmt's source files.
OWN_STAGES = """\
  # Our own.
  weigh:
    cmd: du -bs results/models/de/nmt-1/weights.safetensors > weight.txt
    deps: [results/models/de/nmt-1]
    outs: [weight.txt]
  words:
    cmd: python -m simmt.model.vocabulary > words.txt
    deps: [src/simmt/model/vocabulary.py]
    outs: [words.txt]

plots:"""


@dataclass(frozen=True)
class Release:
    commit: str
    settings: tuple = ()
    trainings: int = 4
    left_out: frozenset = frozenset()
    later_metrics: tuple = ()
    # Where the inputs are, these run again as well, since the release may have misread those.
    rereads: frozenset = frozenset({"text", "align@entities"})

    @property
    def reruns(self):
        return SCORING | self.left_out | {"words"}


RELEASES = {
    "0.1.0": Release(
        "85e7f57291b192e8db3d4e457a6ea7756c48df47",
        later_metrics=("bleu_cased", "chrf_cased", "invented", "aligned_lag", "yaal", "atd"),
        # Its text gains a recaser, which reaches each model.
        rereads=frozenset(
            {"text", "align@entities", "vocabulary", "pretrain@base-de", NMT, "weigh"}
            | FEATURES
            | IMAGE_SYSTEMS
        ),
    ),
    "0.2.0": Release(
        "684673859b28032ac1edd03d4259a96219c7ef96",
        (
            "teachers={plain: {}, czech: {langs: [cs]}}",
            "added_text={taught: {text: train, teacher: plain}}",
            "text_systems.nmt.extra_text=[taught]",
            "evaluate.phrase_based={pbmt: {tuning_rounds: 0}}",
            *("features.noise={detector: noise}", "image_systems.mmt.features=[butd]"),
            "probes.masks=[colours]",
        ),
        trainings=5,
        left_out=frozenset(name.replace("butd", "noise") for name in IMAGE_SYSTEMS),
    ),
}


@pytest.fixture(scope="module", params=RELEASES)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def release(version):
    return RELEASES[version]


@pytest.fixture(scope="module")
def released(version, release, made_once, small_checkpoint):
    archive = subprocess.run(["git", "archive", release.commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")

    def make(root):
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
            + " ".join(f"--set '{setting}'" for setting in (*SETTINGS, *release.settings)),
            cwd=root,
        )
        workspace.edit("dvc.yaml", "\nplots:", OWN_STAGES)
        workspace.edit(
            "dvc.yaml", "${item.lang} ${item.seed}\n", "${item.lang} ${item.seed} 2>&1\n"
        )
        workspace.run("simmt link")
        assert {"weigh", NMT, *IMAGE_SYSTEMS, *release.reruns} <= workspace.repro()
        workspace.run(
            f"dvc remote add -d lab {root / 'storage'}; git add .; git commit -m Run; dvc push"
        )

    return Workspace(made_once(f"release-{version}", make))


def install_today(workspace):
    """In the release's place, as pip does."""
    shutil.rmtree(workspace.root / "site", ignore_errors=True)
    workspace.own_code()
    return workspace


@pytest.fixture
def study(released, tmp_path):
    """It has a remote of its own."""
    study = released.copy_to(tmp_path)
    shutil.copytree(released.root / "storage", tmp_path / "storage")
    study.edit(".dvc/config", str(released.root), str(tmp_path))
    return install_today(study)


@pytest.fixture
def clone(released, tmp_path):
    """It has only pulled the outputs: it has no inputs and no work cache."""
    shutil.copytree(released.root / "site", tmp_path / "site")
    clone = Workspace(tmp_path)
    clone.run(f"git clone {released.folder} study && cd study && simmt link && dvc pull", tmp_path)
    return install_today(clone)


@pytest.fixture
def assert_nothing_was_computed(release, released):
    def check(log, workspace):
        assert set(re.findall(r"([\d,]+) images extracted", log)) <= {"0"}
        assert "epoch " not in log and "minutes are" not in log
        ours, theirs = (
            pd.read_csv(each.folder / "results/scores.csv") for each in (workspace, released)
        )
        assert ours[~ours.metric.isin(release.later_metrics)].values.tolist() == (
            theirs.values.tolist()
        )
        for name in ("curves.csv", "models/de/mmt-sup-ft-butd-1/weights.safetensors"):
            ours, theirs = (each.folder / "results" / name for each in (workspace, released))
            # The releases gave no curve for a start.
            assert (
                re.sub(rb"(?m)^base \(start\),.*\n", b"", ours.read_bytes()) == theirs.read_bytes()
            )

    return check


def cache_entries(workspace):
    return {path.relative_to(workspace.folder) for path in workspace.folder.glob(".work/**/*.*")}


def clone_of(study, root):
    colleague = Workspace(root)
    root.mkdir()
    colleague.run(f"git clone {study.folder} study && cd study && simmt link", root)
    return colleague


@pytest.mark.long
def test_an_upgrade_keeps_all_finished_work(study, release, released, assert_nothing_was_computed):
    assert "simmt link --pipeline" in study.run("! simmt check")
    remarks = study.run("simmt link --pipeline && simmt check")
    assert "Your stage weigh is kept." in remarks and "version file data/code/text" in remarks
    assert "Your change to the cmd of the stage train_text is kept." in remarks
    assert "# Our own." in (study.folder / "dvc.yaml").read_text()
    assert not (study.folder / "src").exists()

    log = study.run("dvc repro")
    assert stages_in(log) == release.reruns | release.rereads
    assert_nothing_was_computed(log, study)
    assert cache_entries(study) == cache_entries(released)
    assert not any(study.folder.glob("results/models/**/left-out.txt"))
    if release.rereads >= FEATURES:  # every stage has run
        return

    log = study.run("dvc repro --force")
    assert stages_in(log) >= FEATURES | IMAGE_SYSTEMS | {NMT}
    assert log.count("steps on these inputs are done already") == release.trainings
    assert_nothing_was_computed(log, study)
    assert cache_entries(study) == cache_entries(released)


@pytest.mark.slow
def test_every_stage_finds_the_releases_work_without_the_work_cache(
    study, release, assert_nothing_was_computed
):
    shutil.rmtree(study.folder / ".work")
    log = study.run("simmt link --pipeline && dvc repro --force")
    assert stages_in(log) >= FEATURES | IMAGE_SYSTEMS | {NMT}
    assert log.count("steps on these inputs are done already") == release.trainings
    assert_nothing_was_computed(log, study)


@pytest.mark.slow
def test_a_clone_that_only_pulled(clone, release, assert_nothing_was_computed):
    log = clone.run("simmt link --pipeline && dvc repro --pull --allow-missing")
    assert stages_in(log) == release.reruns
    assert_nothing_was_computed(log, clone)


@pytest.mark.slow
def test_a_clone_that_is_given_the_inputs(clone, released, assert_nothing_was_computed):
    for name in ("multi30k", "entities", "images", "weights"):
        (clone.folder / "data" / name).symlink_to(released.folder / "data" / name)
    log = clone.run("simmt link --pipeline && dvc pull && dvc repro --force")
    assert_nothing_was_computed(log, clone)


@pytest.mark.slow
def test_colleagues_pull_the_upgraded_workspace(study, release, assert_nothing_was_computed):
    study.run("simmt link --pipeline && git commit -am Upgrade && dvc push")
    early = clone_of(study, study.root / "early")
    log = early.run("dvc repro")
    assert stages_in(log) == release.reruns
    assert_nothing_was_computed(log, early)

    study.run("dvc repro && git commit -am Run && dvc push")
    late = clone_of(study, study.root / "late")
    log = late.run("dvc pull && dvc repro --pull --allow-missing")
    assert stages_in(log) == set()
    assert_nothing_was_computed(log, late)
    ours, theirs = ({*(each.folder / "results/models/de").iterdir()} for each in (late, study))
    assert {path.name for path in ours} == {path.name for path in theirs}


@pytest.mark.slow
def test_a_user_who_forgets_the_step_loses_nothing(study, version, assert_nothing_was_computed):
    shutil.rmtree(study.folder / ".work")
    outputs = [study.folder / path for path in study.outputs() if path != "data/code"]
    log = study.run("! dvc repro")
    if version != "0.1.0":  # which had no first stage to say so
        assert "Run `simmt link --pipeline`" in log and all(path.exists() for path in outputs)
    for name in (NMT, *FEATURES):
        study.run(f"! dvc repro --single-item {name}")
    assert "simmt link --pipeline" in study.run("! simmt repro --local")
    log = study.run("simmt link --pipeline && dvc repro")
    assert_nothing_was_computed(log, study)


@pytest.mark.slow
def test_params_that_are_now_refused_do_not_stop_the_upgrade(study, release):
    study.edit("params.yaml", "baseline: nmt", "baseline: absent")
    assert "dvc.yaml is up to date" in study.run("simmt link --pipeline")
    assert "evaluate.baseline" in study.run("! dvc repro")
    study.edit("params.yaml", "baseline: absent", "baseline: nmt")
    assert not study.stale() & (FEATURES | IMAGE_SYSTEMS | {NMT}) - release.rereads
