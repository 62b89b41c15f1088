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
