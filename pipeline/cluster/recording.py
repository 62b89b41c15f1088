"""`dvc repro` on one stage: the only writer of outputs and of `dvc.lock`."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil


class Recording:
    def __init__(self, stage: str, log: Path, variables: Mapping[str, str]) -> None:
        self.stage, self.log = stage, log
        # Waiting lets a user run `dvc status` meanwhile.
        command = [sys.executable, "-m", "dvc", "--wait-for-lock", "repro", "--single-item", stage]
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                env={**os.environ, **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # out of the reach of Ctrl-C
            )

    def stop(self) -> None:
        """Stop the stage but not DVC, which rewrites `dvc.lock` in place and could leave half."""
        while self.process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(self.process.pid).children():
                    child.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout=0.2)
