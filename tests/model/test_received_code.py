import json
import shutil
from pathlib import Path

import pytest

from simmt.model import InputError, Translator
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


def test_a_workspaces_own_plugin_needs_no_flag_and_wins(ran):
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
