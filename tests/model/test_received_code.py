import json
import shutil
from pathlib import Path

import pytest

from simmt.common.plugins import OWN_MARK, is_own, mark_as_own
from simmt.model import InputError, TextTranslator, Translator
from tests.own_corpus import paint, simmt
from tests.stores import made_with, save_model

PLUGIN = """from simmt.model.extending import Fusion
open({mark!r}, "w").close()
class Own(Fusion):
    needs_image = False
"""


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """The file that the plugin of the model `gift` leaves."""
    monkeypatch.chdir(tmp_path)
    config = save_model(Path("gift")) / "config.json"
    description = json.loads(config.read_text())
    description["network"]["fusion"] = "plugins/p.py:Own"
    config.write_text(json.dumps(description))
    Path("gift/plugins").mkdir()
    Path("gift/plugins/p.py").write_text(PLUGIN.format(mark=str(tmp_path / "ran")))
    return tmp_path / "ran"


@pytest.mark.parametrize(("place", "model"), [("gift", "."), (".", "gift"), ("gift", "../gift")])
def test_a_models_own_code_runs_only_on_the_flag(ran, monkeypatch, place, model):
    monkeypatch.chdir(place)
    assert "--trust-code" in simmt("translate", model, stdin=b"a").failure
    assert not ran.exists()
    assert not simmt("translate", model, "--trust-code", stdin=b"a").failure
    assert ran.exists()


def test_naming_the_model_as_the_workspace_is_no_consent(ran):
    shutil.copytree("gift", "other", ignore=shutil.ignore_patterns("plugins"))
    Path("gift/plugins").rename("code")
    Path("gift/plugins").symlink_to("../code")
    for model in ("gift", "other"):
        with pytest.raises(InputError, match="trust_code=True"):
            Translator.load(model, workspace="gift")
    assert not ran.exists()


def as_workspace(folder):
    (folder / ".dvc").mkdir()
    for name in (".dvc/.gitignore", "dvc.yaml", "params.yaml"):
        (folder / name).touch()
    mark_as_own(folder)


@pytest.mark.parametrize("is_workspace", [False, True])
def test_code_beside_a_model_needs_the_flag_whatever_else_the_archive_holds(
    ran, monkeypatch, is_workspace
):
    shutil.copytree("gift", "sent/model", ignore=shutil.ignore_patterns("plugins"))
    shutil.copytree("gift/plugins", "sent/plugins")
    if is_workspace:
        as_workspace(Path("sent"))
    shutil.unpack_archive(shutil.make_archive("sent", "tar", "sent"), "received", filter="data")
    monkeypatch.chdir("received")
    assert OWN_MARK.exists() == is_workspace
    commands = ("translate model", "describe model 0.png --features none", "serve model --port 0")
    for command in (*commands, "evaluate model --source text --ref text"):
        assert "--trust-code" in simmt(*command.split(), stdin=b"a").failure
    for kind in (Translator, TextTranslator):
        with pytest.raises(InputError, match="trust_code=True"):
            kind.load("model", workspace=Path.cwd())
    assert not ran.exists()
    assert not simmt("translate", "model", "--trust-code", stdin=b"a").failure and ran.exists()


def test_a_link_to_a_workspaces_mark_does_not_pass_but_a_moved_workspace_does(ran):
    Path("mine").mkdir(), as_workspace(Path("mine"))
    Path("mine").rename("moved")
    Path("gift/.dvc").symlink_to("../moved/.dvc")
    assert is_own(Path("moved")) and not is_own(Path("gift"))


def test_a_workspaces_own_plugin_needs_no_flag_and_wins(ran):
    as_workspace(Path())
    Path("plugins").mkdir()
    Path("plugins/p.py").write_text(PLUGIN.format(mark=str(own := ran.with_name("own"))))
    assert Translator.load("gift").translate(["a"])
    assert own.exists() and not ran.exists()


def test_an_extractor_that_came_with_a_model_does_not_run(ran, monkeypatch):
    save_model(Path("seeing"), made_with(detector="plugins/p.py:Own"))
    shutil.copytree("gift/plugins", "seeing/plugins")
    monkeypatch.chdir("seeing")
    assert "--trust-code" in simmt("translate", ".", "--image", paint(Path("0.png"))).failure
    assert not ran.exists()
