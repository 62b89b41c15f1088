"""The section on sharing of docs/scaling.md, run as it is written."""

import shutil

import pytest
from dvc.repo import Repo

from simmt.pipeline.runtime.dvc_files import pull_missing
from tests.jobs import jobs_in
from tests.manual import examples
from tests.workspaces import IMAGE_SYSTEMS, NMT, SCORING, Workspace, stages_in

FOLDER, S3, PUSH, ELSEWHERE, LAB = examples("scaling.md", "Sharing a workspace", "sh")


@pytest.fixture
def folder_remote(tmp_path):
    return FOLDER, {"STORAGE": str(tmp_path / "storage")}


@pytest.fixture
def s3_remote(tmp_path):
    from botocore.session import Session
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    client = Session().create_client(
        "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="x", aws_secret_access_key="x"
    )
    client.create_bucket(Bucket="lab")
    keys = {"AWS_ACCESS_KEY_ID": "x", "AWS_SECRET_ACCESS_KEY": "x", "AWS_REGION": "us-east-1"}
    yield S3, {"BUCKET": "lab", "ENDPOINT": endpoint, "AWS_EC2_METADATA_DISABLED": "true", **keys}
    server.stop()


def colleague_of(workspace, remote, tmp_path):
    """Pushes, and returns a machine that cannot import detectron2, with its variables."""
    add_remote, variables = remote
    variables["REPOSITORY"] = str(tmp_path / "repository.git")
    workspace.run(f'git init --bare "$REPOSITORY"\n{add_remote}{PUSH}', **variables)
    colleague = Workspace(tmp_path / "elsewhere")
    (colleague.root / "site").mkdir(parents=True)
    (colleague.root / "site/detectron2.py").write_text("raise ImportError")
    return colleague, variables


@pytest.mark.parametrize(
    "remote", ["folder_remote", pytest.param("s3_remote", marks=pytest.mark.slow)]
)
def test_a_colleague_without_inputs_only_trains(workspace, remote, request, tmp_path):
    colleague, variables = colleague_of(workspace, request.getfixturevalue(remote), tmp_path)
    log = colleague.run(ELSEWHERE, cwd=colleague.root, **variables)
    assert stages_in(log) == {NMT} | IMAGE_SYSTEMS | SCORING
    assert (colleague.folder / "results/report.html").exists()
    assert "which you have pulled" in colleague.run("simmt check")

    colleague.edit("params.yaml", "regions: 4", "regions: 3")
    store = colleague.folder / "data/derived/features/butd/detected.h5"
    before, log = store.read_bytes(), colleague.run("! dvc repro detected_features", **variables)
    assert "lacks data/images and data/weights" in log and store.read_bytes() == before


@pytest.mark.long
@pytest.mark.parametrize(
    ("edit", "command", "trained"),
    [
        ("steps: 150/steps: 5", "mkdir data/images && dvc repro", {NMT}),
        ("policies: .*/policies: [full]", "simmt link && dvc repro --pull --allow-missing", set()),
    ],
)
def test_unchanged_models_are_pulled(workspace, folder_remote, tmp_path, edit, command, trained):
    colleague, variables = colleague_of(workspace, folder_remote, tmp_path)
    script = ELSEWHERE.replace("lr: 0.008/lr: 0.006", edit).replace("dvc repro", command)
    assert stages_in(colleague.run(script, cwd=colleague.root, **variables)) == trained | SCORING
    assert colleague.repro() == set()


@pytest.mark.slow
def test_jobs_train_from_pulled_features(workspace, folder_remote, tmp_path):
    colleague, variables = colleague_of(workspace, folder_remote, tmp_path)
    script = ELSEWHERE.replace("dvc repro", "simmt repro --local --gpus 0 train_image")
    started = jobs_in(colleague.run(script, cwd=colleague.root, **variables))
    assert [stage for stage, _ in started] == ["train_image@mmt-butd-de-1"]


def test_an_empty_output_is_pulled_too(tmp_path, monkeypatch):
    """The report's pictures are one where a workspace has no photographs."""
    (root := tmp_path / "study").mkdir()
    monkeypatch.chdir(root)
    (root / "dvc.yaml").write_text("stages: {draw: {cmd: mkdir pictures, outs: [pictures]}}")
    with Repo.init(no_scm=True) as repo:
        with repo.config.edit() as config:
            config["core"]["remote"] = "team"
            config["remote"]["team"] = {"url": str(tmp_path / "storage")}
        repo.reproduce()
        repo.push()
    (root / "pictures").rmdir()
    shutil.rmtree(root / ".dvc/cache")
    pull_missing(root, [root])
    with Repo() as repo:
        assert (root / "pictures").is_dir() and not repo.status()


def test_a_colleague_with_the_inputs_runs_nothing(workspace, folder_remote, tmp_path):
    colleague, variables = colleague_of(workspace, folder_remote, tmp_path)
    colleague.run('git clone "$REPOSITORY" study', cwd=colleague.root, **variables)
    for name in ("multi30k", "entities", "images", "weights"):
        (colleague.folder / "data" / name).symlink_to(workspace.folder / "data" / name)
    assert stages_in(colleague.run("simmt link && dvc pull && dvc repro")) == set()


@pytest.mark.long
def test_a_labs_cache_holds_the_features_once(unstarted, tmp_path):
    cache, ran = tmp_path / "cache", []
    for name in ("first", "second"):
        member = unstarted.copy_to(tmp_path / name)
        ran.append(stages_in(member.run(f"{LAB}dvc repro detected_features", LAB_CACHE=str(cache))))
        store = member.folder / "data/derived/features/butd/detected.h5"
        assert store.is_symlink() and cache in store.resolve().parents
    assert "detected_features@butd" in ran[0] and not ran[1]
