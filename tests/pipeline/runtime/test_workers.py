import os
import signal
import subprocess
import sys

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.runtime.machine import worker_pool

KILLED = """
import os, signal, time
from simmt.pipeline.runtime.machine import worker_pool
with worker_pool(3) as pool:
    pool.submit(time.sleep, 200)
    print(pool.submit(abs, -1).result(), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_no_worker_holds_the_pipe_of_a_killed_process():
    done = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGKILL, b"1\n", b"")


def test_a_killed_worker_is_explained():
    with pytest.raises(InputError, match="SIMMT_WORKERS"), worker_pool(1) as pool:
        pool.submit(os._exit, 1).result()


def test_imports_are_frozen_but_a_log_that_a_plugin_left_open_is_written(tmp_path):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/a.py").write_text("class A: log = open('log', 'w'); log.write('kept')")
    (tmp_path / "library.py").write_text("lists = [[] for _ in range(100_000)]")
    script = (
        "import gc, pathlib; from simmt.common.plugins import load_plugin\n"
        "from simmt.pipeline.runtime.machine import freeze_imports\n"
        "freeze_imports(); load_plugin('plugins/a.py:A', object, pathlib.Path())\n"
        "before = gc.get_freeze_count(); own = [[] for _ in range(100_000)]\n"
        "assert gc.get_freeze_count() <= before\n"
        "import library; assert gc.get_freeze_count() > before + 150_000"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text() == "kept"
