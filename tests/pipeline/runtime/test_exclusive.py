"""Two commands at once, and file systems without flock."""

import errno
import fcntl
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from dvc import lock as dvc_lock
from dvc.repo import Repo

from simmt.common.atomic import atomic_file
from simmt.common.errors import InputError
from simmt.pipeline.runtime.exclusive import exclusive, sole_writer
from simmt.pipeline.tools.cluster import graph
from tests.own_corpus import paint, simmt

RUN = Path(__file__).parents[3] / "run"
COMMANDS = [
    "extract a.png --detector noise --width 4 -o out.h5",
    "import features -o out.h5",
    "export in.h5 -o out.npy",
]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paint(Path("a.png"))
    Path("features").mkdir()
    np.save("features/a", np.ones(4))
    simmt("import", "features", "-o", "in.h5")


@pytest.fixture
def no_flock(monkeypatch):
    def flock(file, operation):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.fixture
def repo(monkeypatch, tmp_path):
    monkeypatch.setattr(dvc_lock, "DEFAULT_TIMEOUT", 0.01)
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    with Repo.init(no_scm=True) as made:
        with made.config.edit() as config:
            config["core"]["check_update"] = False
        yield made


@pytest.mark.parametrize("command", COMMANDS)
def test_a_second_writer_is_refused_and_harms_nothing(command):
    out = Path(command.split()[-1])
    with sole_writer(out), atomic_file(out) as partial:
        partial.write_text("the first")
        for _ in range(2):
            assert f"Another command is writing {out}" in simmt(*command.split()).failure
    assert out.read_text() == "the first"


@pytest.mark.parametrize("command", COMMANDS)
def test_what_a_killed_writer_left_is_no_obstacle(command):
    for middle in ("lock", "0123456789ab"):
        Path(f".{command.split()[-1]}.{middle}.partial").touch()
    assert not simmt(*command.split()).failure
    assert not list(Path().glob(".*"))


def test_a_killed_run_holds_no_lock():
    script = (
        "from pathlib import Path; from simmt.pipeline.runtime.exclusive import exclusive\n"
        "with exclusive(Path('lock'), ''): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(InputError, match="busy"), exclusive(Path("lock"), "busy"):
            pass
        holder.kill()
    assert Path("lock").exists()
    with exclusive(Path("lock"), "busy"):
        pass
    assert not Path("lock").exists()


def test_a_lock_that_was_removed_meanwhile_is_not_held(monkeypatch):
    monkeypatch.setattr(fcntl, "flock", lambda file, operation: Path("lock").unlink())
    with pytest.raises(InputError, match="busy"), exclusive(Path("lock"), "busy"):
        pass


@pytest.mark.parametrize("command", COMMANDS)
def test_without_flock_a_command_warns_and_works(no_flock, command):
    done = simmt(*command.split())
    assert not done.failure and "has no locks" in done.err


def test_without_flock_the_run_script_warns_and_goes_on(no_flock, capsys):
    with Path("lock").open("w") as lock:
        runpy.run_path(str(RUN))["wait_for"](lock)
    assert "has no locks" in capsys.readouterr().err


def test_without_flock_dvcs_remedy_is_named_and_works(repo, no_flock, monkeypatch):
    monkeypatch.setattr(graph, "notice", pytest.fail)  # or it would wait for good
    with pytest.raises(InputError, match="hardlink_lock") as refusal, graph.open_graph():
        pass
    subprocess.run(str(refusal.value).split("`")[1], shell=True, check=True)
    with graph.open_graph():
        assert Path(".dvc/tmp/lock").stat().st_nlink == 2


@pytest.mark.parametrize("has_hardlinks", [False, True])
def test_waiting_for_dvc_is_announced(repo, monkeypatch, has_hardlinks):
    with repo.config.edit() as config:
        config["core"]["hardlink_lock"] = has_hardlinks
    said = []
    with Repo() as other:
        other.lock.lock()
        monkeypatch.setattr(graph, "notice", lambda text: (said.append(text), other.lock.unlock()))
        with graph.open_graph():
            assert "Waiting for another DVC command" in said[0]
    assert ("rm -f" in said[0]) == has_hardlinks
