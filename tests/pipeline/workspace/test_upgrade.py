"""`simmt link --pipeline` on the first release's dvc.yaml. test_first_release.py runs the whole."""

import hashlib

import pytest
from ruamel.yaml import YAML

from simmt.common.errors import InputError
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.systems import read_plan
from simmt.pipeline.workspace import migrations as upgrade
from simmt.pipeline.workspace.create import installed_pipeline
from simmt.pipeline.workspace.preset import Preset
from tests.shared import ROOT

RELEASED = (ROOT / "tests/compatibility/version-1/pipeline.yaml").read_text()
NMT = "train_text nmt de 1"
OWN_STAGE = """\
  # Counts words.
  count:
    cmd: python count.py
    deps: [count.py, src/simmt/model/fast, src/simmt/pipeline/common/paths.py]
    outs: [count.txt]

plots:"""


@pytest.fixture
def upgraded(tmp_path, monkeypatch):
    monkeypatch.setattr(upgrade, "run_dvc", lambda *_: None)

    def run(text, *assignments):
        (tmp_path / "dvc.yaml").write_text(text)
        preset = Preset("fast")
        for assignment in assignments:
            preset.set(assignment)
        (tmp_path / "params.yaml").write_text(preset.text())
        remarks = upgrade.upgrade(read_plan(tmp_path, preset.values))
        assert not upgrade.needs_upgrade(tmp_path)
        return (tmp_path / "dvc.yaml").read_text(), remarks

    return run


@pytest.mark.parametrize(
    "text",
    [RELEASED, RELEASED.replace("\n", "\r\n"), "\ufeff" + RELEASED, installed_pipeline()],
    ids=["released", "crlf", "bom", "current"],
)
def test_an_unedited_pipeline_becomes_todays(upgraded, text):
    assert upgraded(text) == (installed_pipeline(), [])


def test_the_users_stages_and_edits_are_kept(upgraded):
    edited = RELEASED.replace("\nplots:", OWN_STAGE).replace("stages.text\n", "stages.text 2>log\n")
    text, remarks = upgraded(edited)
    stages = YAML(typ="safe").load(text)["stages"]
    assert (
        stages["text"]["cmd"].endswith("2>log") and stages["text"]["deps"][-1] == "data/code/text"
    )
    assert stages["count"]["deps"] == [
        "count.py",
        "src/simmt/model/fast",
        "src/simmt/pipeline",
    ]
    assert "# Counts words." in text and "stage_code" not in text
    assert remarks == [
        "Your change to the cmd of the stage text is kept.",
        "src/simmt/pipeline/common/paths.py is gone, so your stage count now depends on "
        "src/simmt/pipeline.",
        "Your stage count is kept.",
    ]
    assert upgraded(text)[0] == text


@pytest.mark.parametrize(
    ("stage", "deps", "remark"),
    [
        (
            "{cmd: [python -m simmt.pipeline.stages.report, x], deps: [src/simmt/features]}",
            ["src/simmt/features"],
            "Your stage mine is kept.",
        ),
        (
            "{foreach: [beam], do: {cmd: x, deps: ['src/simmt/model/${item}.py']}}",
            ["src/simmt/model/${item}.py"],
            "Your stage mine is kept.",
        ),
        (
            "{cmd: x, wdir: tools, deps: [../src/simmt/pipeline/common]}",
            ["../src/simmt/pipeline/common"],
            "Your stage mine depends on src/simmt/pipeline/common, which is gone.",
        ),
        ("{cmd: x, deps: null}", None, "Your stage mine is kept."),
    ],
    ids=["runs-ours", "template", "wdir", "no-deps"],
)
def test_the_deps_that_a_user_chose_stay(upgraded, stage, deps, remark):
    text, remarks = upgraded(RELEASED.replace("\nplots:", f"  mine: {stage}\n\nplots:"))
    mine = YAML(typ="safe").load(text)["stages"]["mine"]
    assert mine.get("do", mine)["deps"] == deps and remarks[-1].startswith(remark)


def test_a_comment_that_cannot_stay_is_named(upgraded):
    _, remarks = upgraded(
        RELEASED.replace("    outs: [data/demo]", "    # Ours.\n    outs: [data/demo]")
    )
    assert remarks == ["This comment could not be kept: # Ours."]


def test_a_stage_that_the_user_removed_stays_away(upgraded):
    text, remarks = upgraded(RELEASED[: RELEASED.index("  report:")])
    assert "report" not in YAML(typ="safe").load(text)["stages"] and "stage report" in remarks[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RELEASED.replace("\nplots:", OWN_STAGE.replace("count:", "code:")), "Rename yours"),
        (RELEASED.replace("  text:", "<<<<<<< HEAD\n  text:"), "not valid YAML"),
        ("stages:\n  mine: 3\n", "is not a list of stages"),
    ],
    ids=["name", "conflict", "shape"],
)
def test_what_cannot_be_upgraded_is_left_alone(upgraded, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        upgraded(text)
    assert (tmp_path / "dvc.yaml").read_text() == text


@pytest.mark.parametrize(
    ("call", "md5", "assignments", "is_carried"),
    [
        (NMT, "released", [], True),
        (NMT, "edited", [], False),
        (
            NMT,
            "released",
            ["train.risk={share: 0.2}", "text_systems.nmt.train.risk={lr: 0.1}"],
            False,
        ),
        (NMT, "released", ["pretrained.base={folder: data/pretrained/base}"], False),
        (NMT, "released", ["text_systems={}"], False),
        ("detected_features 'detr'", "released", [], True),
        ("gold_features detr", "released", ["features.detr.weights=their/se-detr"], False),
    ],
)
def test_a_record_is_carried_over_only_where_the_result_still_holds(
    upgraded, tmp_path, monkeypatch, call, md5, assignments, is_carried
):
    released = content_key([("src/simmt/common", "released")])
    monkeypatch.setitem(upgrade.RELEASED_CODE, call.split()[0], released)
    deps = [{"path": "data/derived/text/de", "md5": "0"}, {"path": "src/simmt/common", "md5": md5}]
    entry = {"cmd": f"exec python -m simmt.pipeline.stages.{call}", "deps": deps}
    YAML().dump({"schema": "2.0", "stages": {"stage": entry}}, tmp_path / "dvc.lock")
    upgraded(RELEASED, *assignments)
    (entry,) = YAML(typ="safe").load(tmp_path / "dvc.lock")["stages"].values()
    note = "data/code/training" if call == NMT else "data/code/features"
    code = note if is_carried else "src/simmt/common"
    assert {dep["path"] for dep in entry["deps"]} == {"data/derived/text/de", code}


def test_the_marks_of_models_stay_up_to_date_with_their_new_dep(upgraded, tmp_path):
    YAML().dump({"stages": {"mark_models@de": {"cmd": "mkdir"}}}, tmp_path / "dvc.lock")
    upgraded(RELEASED)
    (dep,) = YAML(typ="safe").load(tmp_path / "dvc.lock")["stages"]["mark_models@de"]["deps"]
    assert dep["md5"] == hashlib.md5((tmp_path / dep["path"]).read_bytes()).hexdigest()


def test_a_pipeline_from_before_added_text_gets_it_and_its_models_stay_up_to_date(
    upgraded, tmp_path
):
    from dvc.repo import Repo

    entry = {"cmd": f"exec python -m simmt.pipeline.stages.{NMT}", "deps": []}
    learnt = {"cmd": "", "params": {"params.yaml": {"vocabulary": {"subwords": 7}}}}
    YAML().dump(
        {"schema": "2.0", "stages": {"train_text@nmt-de-1": entry, "vocabulary": learnt}},
        tmp_path / "dvc.lock",
    )
    (tmp_path / "dvc.yaml").write_text(RELEASED)
    asking = read_plan(tmp_path, Preset("best").values)
    assert upgrade.lacks_stages(asking) and not upgrade.lacks_stages(
        read_plan(tmp_path, Preset("fast").values)
    )
    upgraded(RELEASED)
    assert not upgrade.lacks_stages(asking)

    entry, _ = YAML(typ="safe").load(tmp_path / "dvc.lock")["stages"].values()
    assert entry["params"] == learnt["params"]
    (folder := tmp_path / "other/data/derived/added/de").mkdir(parents=True)
    (folder / ".lang").write_text("de\n")
    with Repo.init(tmp_path / "other", no_scm=True) as repo:
        (stage,) = repo.add(str(folder))
    assert entry["deps"][0] == stage.outs[0].dumpd() | {"path": "data/derived/added/de"}
