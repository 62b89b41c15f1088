"""Whatever a stage opens, DVC watches, or the stage says so."""

import sys
from pathlib import Path

import pytest

from simmt.common.plugins import load_plugin
from simmt.common.textfiles import read_lines, write_lines
from simmt.pipeline.runtime.reads import recorded_reads
from simmt.pipeline.stages import guard

DEPS = [Path("data/corpus")]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    for name in ("corpus/a", "corpus/hidden", "own/b", "study/notes"):
        write_lines(tmp_path / name, ["text"])
    monkeypatch.chdir(tmp_path / "study")
    write_lines(Path(".dvcignore"), ["hidden"])
    Path("data").mkdir()
    Path("data/corpus").symlink_to(tmp_path / "corpus")
    Path("data/corpus/linked").symlink_to(tmp_path / "own")


def verdict(action):
    with recorded_reads(Path()) as reads:
        action()
    return tuple(map(len, reads.unwatched(DEPS, [])))


@pytest.mark.parametrize(
    ("name", "refusals", "warnings"),
    [
        ("data/corpus/a", 0, 0),
        ("../corpus/a", 0, 0),
        ("data/corpus/linked/b", 0, 0),  # `unwatched_links` names it
        ("data/corpus/hidden", 0, 1),
        ("data/corpus/../own/b", 1, 0),
        ("../own/b", 1, 0),
        ("notes", 1, 0),
    ],
)
def test_a_text_is_judged_by_the_file_that_it_is(name, refusals, warnings):
    assert verdict(lambda: read_lines(Path(name))) == (refusals, warnings)


def test_another_reader_in_the_workspace_gets_a_warning_and_a_writer_none():
    assert verdict(Path("notes").read_text) == (0, 1)
    assert verdict(lambda: Path("log").write_text("")) == (0, 0)


@pytest.mark.parametrize(
    ("code", "warnings"),
    [("import wave", 0), ("open('../own/b').close()", 1), ("import own_helper", 1)],
)
def test_what_a_plugin_reads_gets_a_warning(tmp_path, monkeypatch, code, warnings):
    write_lines(tmp_path / "own/own_helper.py", [])
    monkeypatch.syspath_prepend(tmp_path / "own")
    write_lines(Path("plugins/mine.py"), [code, "class Mine: pass"])
    assert verdict(lambda: load_plugin("plugins/mine.py:Mine", object, Path())) == (0, warnings)


def test_a_stage_that_read_an_unwatched_text_leaves_no_output(monkeypatch):
    write_lines(Path("params.yaml"), ["version: 1", "corpus: {splits: {train: a, val: a}}"])
    monkeypatch.setenv("DVC_STAGE", "copy")
    monkeypatch.setattr(sys, "argv", ["copy"])
    monkeypatch.setattr(guard, "stop_with_parent", lambda: None)
    monkeypatch.setattr(guard, "reuse_freed_memory", lambda variables: None)

    def run(deps):
        write_lines(Path("dvc.yaml"), [f"stages: {{copy: {{cmd: c, deps: [{deps}], outs: [o]}}}}"])
        guard.run_stage(lambda *_: write_lines(Path("o"), read_lines(Path("../own/b"))))

    with pytest.raises(SystemExit, match=r"would not see a change to \.\./own/b"):
        run("data/corpus")
    assert not Path("o").exists()
    run("data/corpus, ../own")
    assert Path("o").read_text() == "text\n"
