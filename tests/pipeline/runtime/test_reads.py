"""Whatever a stage opens, is watched, or the stage stops."""

import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.common.plugin_files import named_places, plugin_fingerprints
from simmt.common.plugins import load_plugin
from simmt.common.textfiles import read_lines, write_lines
from simmt.pipeline.plan.inputs import Inputs
from simmt.pipeline.runtime.reads import Reads, recorded_reads
from simmt.pipeline.stages import guard
from tests.plans import plan_of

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


@pytest.mark.parametrize(
    ("name", "deps", "inputs", "is_watched"),
    [
        ("data/corpus/a", DEPS, [], True),
        ("../corpus/a", DEPS, [], True),
        ("data/corpus/linked/b", DEPS, [], False),
        ("data/corpus/linked/b", [], DEPS, True),
        ("data/corpus/hidden", DEPS, [], False),
        ("data/corpus/hidden", [], DEPS, True),
        ("data/corpus/../own/b", [], DEPS, False),
        ("../own/b", DEPS, [], False),
        ("notes", DEPS, DEPS, False),
    ],
)
def test_a_text_is_judged_by_the_file_that_it_is(name, deps, inputs, is_watched):
    with recorded_reads(Path()) as reads:
        read_lines(Path(name))
    with nullcontext() if is_watched else pytest.raises(InputError, match="would not see"):
        reads.check(deps, inputs)


def load(code, **options):
    """Returns the plugin's other files."""
    write_lines(Path("plugins/mine.py"), [*code.split("; "), "class Mine: pass"])
    digests = plugin_fingerprints(values := {"name": "plugins/mine.py:Mine", **options}, Path())
    with recorded_reads(Path(), [*map(Path, digests)], named_places(values, Path())):
        load_plugin("plugins/mine.py:Mine", object, Path())
    return {Path(file).name for file in digests} - {"mine.py"}


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("import wave, simmt.common.errors; x = 'data', '.', '/', 'plugins', 'notes', ''", set()),
        ("open('../own/b').close()", {"b"}),
        ("import own_helper", {"own_helper.py", "own_other.py", "scale"}),
        ("import os; open(os.path.join('data/weights/net', 'a')).close()", {"a", "b"}),
        ("import os; open(os.path.join(os.path.dirname(__file__), 'list')).close()", {"list"}),
        ("import importlib.metadata as m; m.version('own')", set()),
        ("open('log', 'w').close(); open('log').close()", set()),
        ("open('/dev/null', 'w').close()", set()),
        ("x = 'data/mine/e.safetensors', 'data/imported/e.h5'", {"e.safetensors"}),
    ],
)
def test_what_a_plugin_imports_or_names_is_among_its_files(tmp_path, monkeypatch, code, files):
    write_lines(tmp_path / "own/own_helper.py", ["from own_other import x"])
    write_lines(tmp_path / "own/own_other.py", ["x = 'data/weights/scale'"])
    write_lines(tmp_path / "own/own.egg-info/PKG-INFO", ["Name: own", "Version: 1"])
    for name in ("data/weights/scale", "data/weights/net/a", "data/weights/net/b", "plugins/list"):
        write_lines(Path(name), [])
    for name in ("data/mine/e.safetensors", "data/imported/e.h5"):
        write_lines(Path(name), [])
    monkeypatch.syspath_prepend(tmp_path / "own")
    assert load(code) == files


def test_a_plugin_is_stopped_at_a_file_that_neither_it_nor_its_options_name():
    write_lines(Path("data/weights/scale"), [])
    code = "open('data/weights/' 'sc'.strip() + 'ale').close()"
    with pytest.raises(InputError, match="A plugin reads data/weights/scale"):
        load(code)
    assert load(code, weights="data/weights/scale") == {"scale"}


@pytest.mark.parametrize("path", ["'{}/own/log'", "'{}/own' + '/log'.strip()"])
def test_a_plugin_may_not_write_into_its_own_fingerprint(tmp_path, path):
    with pytest.raises(InputError, match=r"A plugin writes .*own/log.*relative path"):
        load(f"open({path.format(tmp_path)}, 'a').close()")
    assert not (tmp_path / "own/log").exists()


def test_a_plugin_may_not_read_a_model_among_the_results():
    write_lines(file := Path("results/models/de/nmt-1/config.json"), [])
    reads = Reads(Path(), guard._for_plugins(Inputs(plan_of(), {})))
    with pytest.raises(InputError, match="A plugin reads results"):
        reads.note(file, ["simmt_plugin_0"])


def test_a_stage_that_read_an_unwatched_text_leaves_no_output(monkeypatch):
    write_lines(Path("params.yaml"), ["version: 1", "corpus: {splits: {train: a, val: a}}"])
    monkeypatch.setenv("DVC_STAGE", "copy")
    monkeypatch.setattr(sys, "argv", ["copy"])
    monkeypatch.setattr(guard, "stop_with_parent", lambda: None)
    monkeypatch.setattr(guard, "reuse_freed_memory", lambda variables: None)
    monkeypatch.setattr(guard, "freeze_imports", lambda: None)

    def run(deps):
        write_lines(Path("dvc.yaml"), [f"stages: {{copy: {{cmd: c, deps: [{deps}], outs: [o]}}}}"])
        guard.run_stage(lambda *_: write_lines(Path("o"), read_lines(Path("../own/b"))))

    with pytest.raises(SystemExit, match=r"would not see a change to \.\./own/b"):
        run("data/corpus")
    assert not Path("o").exists()
    run("data/corpus, ../own")
    assert Path("o").read_text() == "text\n"
