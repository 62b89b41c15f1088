"""`simmt link --pipeline` on each release's files. end_to_end/test_upgrades.py runs the whole."""

import hashlib
import subprocess

import pytest
from ruamel.yaml import YAML

from simmt.common.atomic import write_text
from simmt.common.errors import InputError
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.dvc_files import needs_upgrade
from simmt.pipeline.stages.code import read_if_upgraded
from simmt.pipeline.workspace import migrations
from simmt.pipeline.workspace.create import installed_pipeline
from simmt.pipeline.workspace.migrations.releases import FIRST_CODE, RELEASES, present_command
from tests.shared import ROOT

FIRST, SECOND = (release.pipeline() for release in RELEASES)
TODAY = YAML(typ="safe").load(installed_pipeline())
OWN_STAGE = """\
  # Counts words.
  count:
    cmd: python count.py
    deps: [count.py, src/simmt/features/butd, src/simmt/pipeline/common/paths.py]
    outs: [count.txt]

plots:"""
each_release = pytest.mark.parametrize("released", [FIRST, SECOND], ids=["0.1.0", "0.2.0"])


@pytest.fixture
def upgraded(tmp_path, monkeypatch):
    monkeypatch.setattr(migrations, "run_dvc", lambda *_: None)

    def run(text):
        if text is not None:
            (tmp_path / "dvc.yaml").write_text(text)
        remarks = migrations.upgrade(tmp_path)
        assert not needs_upgrade(tmp_path)
        return (tmp_path / "dvc.yaml").read_text(), remarks

    return run


@pytest.fixture
def carried(upgraded, tmp_path):
    """The records of dvc.lock after an upgrade, which a second one leaves as they are."""

    def run(records, text=FIRST):
        YAML().dump({"schema": "2.0", "stages": records}, lock := tmp_path / "dvc.lock")
        text, _ = upgraded(text)
        once = lock.read_text()
        upgraded(text)
        assert lock.read_text() == once
        return stages_of(once)

    return run


def stages_of(text):
    return YAML(typ="safe").load(text)["stages"]


def with_stage(text, stage):
    return text.replace("\nplots:", f"  mine: {stage}\n\nplots:")


@pytest.mark.parametrize(("text", "commit"), [(FIRST, "85e7f57"), (SECOND, "6846738")], ids="12")
def test_the_kept_pipelines_are_the_released_ones(text, commit):
    shown = subprocess.run(["git", "show", f"{commit}:dvc.yaml"], cwd=ROOT, capture_output=True)
    if shown.returncode:
        pytest.skip("needs the repository's history")
    assert shown.stdout.decode() == text


@pytest.mark.parametrize(
    "text",
    [FIRST, SECOND, FIRST.replace("\n", "\r\n"), "\ufeff" + SECOND, installed_pipeline(), None],
    ids=["0.1.0", "0.2.0", "crlf", "bom", "current", "deleted"],
)
def test_an_unedited_pipeline_becomes_todays(upgraded, text):
    assert upgraded(text) == (installed_pipeline(), [])


@each_release
def test_the_first_stage_asks_for_a_forgotten_upgrade(tmp_path, released):
    (tmp_path / "dvc.yaml").write_text(released)
    with pytest.raises(InputError, match="Run `simmt link --pipeline`"):
        read_if_upgraded(tmp_path)


def test_the_recorded_commands_change_as_the_pipelines_do():
    for name, stage in stages_of(SECOND).items():
        if name in TODAY["stages"]:
            assert present_command(stage["cmd"]) == TODAY["stages"][name]["cmd"]


@each_release
def test_the_users_stages_and_edits_are_kept(upgraded, released):
    edited = released.replace("\nplots:", OWN_STAGE).replace("stages.text\n", "stages.text 2>log\n")
    text, remarks = upgraded(edited)
    stages = stages_of(text)
    assert stages.pop("count")["deps"] == ["count.py", "data/code/features", "data/code"]
    edited_stage = TODAY["stages"]["text"] | {"cmd": f"{TODAY['stages']['text']['cmd']} 2>log"}
    assert stages == TODAY["stages"] | {"text": edited_stage}
    assert "  # Counts words.\n  count:" in text and "stage_code" not in text
    assert remarks == [
        "Your change to the cmd of the stage text is kept.",
        "Your stage count is kept.",
        "The stage count now depends on the version file data/code/features, in place of "
        "src/simmt/features/butd.",
        "The stage count now depends on the version file data/code, in place of "
        "src/simmt/pipeline/common/paths.py.",
    ]
    assert upgraded(text)[0] == text


@each_release
def test_where_both_changed_a_stage_both_changes_hold(upgraded, released):
    edited = released.replace(
        "exec python -m simmt.pipeline.stages.fine", "nice python -m simmt.pipeline.stages.fine"
    )
    beside = ", " if released is SECOND else "\n      - "
    edited = edited.replace("data/translations", f"data/translations{beside}notes")
    stages, today = stages_of(upgraded(edited)[0]), TODAY["stages"]
    assert stages["fine_tune"]["cmd"] == today["fine_tune"]["cmd"].replace("exec", "nice")
    assert sorted(stages["evaluate"]["deps"]) == sorted([*today["evaluate"]["deps"], "notes"])


@each_release
def test_comments_and_the_users_own_keys_stay_in_their_places(upgraded, released):
    def annotate(text):
        for stage in ("train_teacher", "train_text", "train_phrase_based", "evaluate"):
            text = text.replace(f"\n  {stage}:\n", f"\n  # On {stage}.\n  {stage}:\n")
        text = text.replace("    params: [demo.scenes]", "    params: [demo.scenes] # Ours.")
        return f"{text}\n# For the registry.\nartifacts:\n  best: {{path: results/models}}\n"

    text, remarks = upgraded(f"# Our study.\n{annotate(released)}")
    lines = set(text.splitlines())
    for comment in migrations.comments(annotate(released)):
        if comment.startswith("# On "):
            assert f"  {comment}\n  {comment[5:-1]}:\n" in text
    assert {"# Our study.", "    params: [demo.scenes] # Ours."} <= lines
    assert text.endswith("\n\n# For the registry.\nartifacts:\n  best: {path: results/models}\n")
    assert set(migrations.comments(installed_pipeline())) <= lines and remarks == []


def test_the_users_vars_and_plots_are_kept(upgraded):
    edited = SECOND.replace("vars: [", "vars: [ours.yaml, ") + "  - ours.csv\n"
    pipeline = YAML(typ="safe").load(upgraded(edited)[0])
    assert pipeline["vars"] == [*TODAY["vars"], "ours.yaml"]
    assert pipeline["plots"] == [*TODAY["plots"], "ours.csv"]


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        (
            "{cmd: [python -m simmt.pipeline.stages.report, x], deps: [src/simmt/features]}",
            {"deps": ["data/code/report"]},
        ),
        (
            "{foreach: [beam], do: {cmd: x, deps: ['src/simmt/model/${item}.py']}}",
            {"deps": ["data/code"]},
        ),
        (
            "{cmd: x, wdir: tools, deps: [../src/simmt/model/vocabulary.py]}",
            {"deps": ["../data/code/text"]},
        ),
        ("{cmd: x, deps: null}", {"deps": None}),
        (
            "{cmd: [x, 'python -m simmt.pipeline.stages.train_image mmt f de 7; y']}",
            {"cmd": ["x", "python -m simmt.pipeline.stages.train models mmt de 7 f; y"]},
        ),
    ],
    ids=["runs-ours", "template", "wdir", "no-deps", "trains"],
)
def test_a_users_stage_names_nothing_that_is_gone(upgraded, stage, expected):
    text, remarks = upgraded(with_stage(FIRST, stage))
    mine = stages_of(text)["mine"]
    assert all(mine.get("do", mine)[key] == value for key, value in expected.items())
    assert remarks[0] == "Your stage mine is kept."


@pytest.mark.parametrize(("cmd", "stays"), [("x", False), ("wc src/simmt/a.py", True)])
def test_the_link_to_the_code_goes_unless_a_command_needs_it(upgraded, tmp_path, cmd, stays):
    write_text(tmp_path / "package/a.py", "")
    (tmp_path / "src").mkdir()
    (tmp_path / "src/simmt").symlink_to(tmp_path / "package")
    text, remarks = upgraded(with_stage(SECOND, f"{{cmd: {cmd}, deps: [src/simmt/a.py]}}"))
    assert stages_of(text)["mine"]["deps"] == ["data/code"] and (tmp_path / "package/a.py").exists()
    assert (tmp_path / "src").exists() == ("that link stays" in remarks[-1]) == stays


def test_simmts_own_checkout_keeps_its_source_files(upgraded, tmp_path):
    write_text(file := tmp_path / "src/simmt/a.py", "")
    text, _ = upgraded(with_stage(SECOND, "{cmd: x, deps: [src/simmt/a.py]}"))
    assert stages_of(text)["mine"]["deps"] == ["src/simmt/a.py"] and file.exists()


def test_what_cannot_stay_is_named(upgraded):
    edited = FIRST.replace("    outs: [data/demo]", "    # Ours.\n    outs: [data/demo]")
    _, remarks = upgraded(edited.replace("echo masks", "echo our masks"))
    assert remarks == [
        "Your change to the cmd of the stage mark_masks is dropped, as that stage is gone.",
        "This comment could not be kept: # Ours.",
    ]


@each_release
def test_a_stage_that_the_user_removed_stays_away(upgraded, released):
    text, remarks = upgraded(released[: released.index("  report:")])
    assert "report" not in stages_of(text) and "stage report" in remarks[0]


def test_a_pipeline_with_only_the_users_stages_gets_all_of_simmts(upgraded):
    text, _ = upgraded("stages: {mine: {cmd: x}}\n")
    assert stages_of(text) == TODAY["stages"] | {"mine": {"cmd": "x"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FIRST.replace("\nplots:", OWN_STAGE.replace("count:", "code:")), "`code`.*Rename yours"),
        (SECOND.replace("\nplots:", OWN_STAGE.replace("count:", "mark:")), "`mark`.*Rename yours"),
        (FIRST.replace("  text:", "<<<<<<< HEAD\n  text:"), "not valid YAML"),
        ("stages:\n  mine: 3\n", "is not a list of stages"),
    ],
    ids=["code", "mark", "conflict", "shape"],
)
def test_what_cannot_be_upgraded_is_left_alone(upgraded, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        upgraded(text)
    assert (tmp_path / "dvc.yaml").read_text() == text


@pytest.fixture
def first_record(monkeypatch):
    """A stage's record as 0.1.0 wrote it."""

    def make(call, params, md5="released"):
        part, _ = FIRST_CODE[module := call.split()[0]]
        released = content_key([("src/simmt/common", "released")])
        monkeypatch.setitem(FIRST_CODE, module, (part, released))
        return {
            "cmd": f"exec python -m simmt.pipeline.stages.{call}",
            "deps": [{"path": "data/derived/text/de"}, {"path": "src/simmt/common", "md5": md5}],
            "params": {"params.yaml": params},
            "outs": [{"path": "results/models/de/nmt-1", "nfiles": 5}],
        }

    return make


NMT, RISK = "train_text nmt de 1", {"risk": {"share": 0.2}}


@pytest.mark.parametrize(
    ("call", "params", "md5", "part"),
    [
        (NMT, {"train": RISK, "text_systems.nmt": {"start": "base"}}, "released", "training"),
        (NMT, {"train": {}, "text_systems.nmt": {}}, "edited", None),
        (
            NMT,
            {"train": RISK, "text_systems.nmt": {"train": {"risk": {"lr": 1}}}},
            "released",
            None,
        ),
        (NMT, {"train": {}, "text_systems.nmt": {"start": "given"}}, "released", None),
        ("detected_features 'f'", {"features.f": {"detector": "detr"}}, "released", "features"),
        (
            "gold_features f",
            {"features.f": {"detector": "detr", "weights": "a/b"}},
            "released",
            None,
        ),
    ],
)
def test_a_record_is_carried_over_only_where_the_result_still_holds(
    carried, first_record, call, params, md5, part
):
    starts = {
        f"pretrain@{name}-de": {"params": {"params.yaml": {f"pretrained.{name}": entry}}}
        for name, entry in {"base": {}, "given": {"folder": "data/pretrained/given"}}.items()
    }
    record = carried({"stage": first_record(call, params, md5), **starts})["stage"]
    deps = {dep["path"] for dep in record["deps"] if "added" not in dep["path"]}
    assert deps == {"data/derived/text/de", f"data/code/{part}" if part else "src/simmt/common"}


def test_models_from_before_added_text_stay_up_to_date(carried, first_record, tmp_path):
    from dvc.repo import Repo

    learnt = {"cmd": "", "params": {"params.yaml": {"vocabulary": {"subwords": 7}}}}
    record = carried({"nmt": first_record(NMT, {}), "vocabulary": learnt})["nmt"]
    assert record["params"] == learnt["params"]
    write_text((folder := tmp_path / "other/data/derived/added/de") / ".lang", "de\n")
    with Repo.init(tmp_path / "other", no_scm=True) as repo:
        (stage,) = repo.add(str(folder))
    assert stage.outs[0].dumpd() | {"path": "data/derived/added/de"} in record["deps"]


@pytest.mark.parametrize("text", [FIRST, SECOND, None], ids=["0.1.0", "0.2.0", "deleted"])
def test_one_record_stands_for_the_old_marks(carried, tmp_path, text):
    write_text(tmp_path / "results/models/de/.lang", "de\n")
    names = ("mark_masks", "mark_added@de", "mark_models@de", "mark_models@cs")
    records = carried({name: {"cmd": "mkdir"} for name in names}, text)
    assert records.keys() == {"mark@de", "mark@cs"} and not any(tmp_path.glob("**/cs"))
    for entry in (*records["mark@de"]["deps"], *records["mark@de"]["outs"]):
        assert entry["md5"] == hashlib.md5((tmp_path / entry["path"]).read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("call", "out", "files", "is_carried"),
    [
        ("train_image mmt f de 1", "results/models/de/mmt-f-1", 6, True),
        ("train_image mmt f de 1", "results/models/de/mmt-f-1", 1, False),
        ("train_teacher czech de", "results/teachers/de/czech", 1, True),
    ],
)
def test_only_what_was_left_out_among_the_models_runs_again(carried, call, out, files, is_carried):
    record = {"cmd": f"simmt.pipeline.stages.{call}", "outs": [{"path": out, "nfiles": files}]}
    assert ("stages.train " in carried({"stage": record}, SECOND)["stage"]["cmd"]) == is_carried
