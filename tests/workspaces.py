"""Driving the real `dvc` in a tiny workspace."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from tests.shared import ROOT
from tests.warm_python import warm_programs

NMT = "train_text@nmt-de-1"
IMAGE_SYSTEMS = {"train_image@mmt-butd-de-1", "fine_tune@mmt-sup-ft-butd-de-1"}
FEATURES = {"detected_features@butd", "gold_features@butd-entities"}
SCORING = {"evaluate@de", "report"}
NOTING = {"code", "plugins"}  # they run often, and take a moment
PATIENCE_SECONDS = 600
TERMINAL_SIGNALS = (signal.SIGINT, signal.SIGHUP)


@dataclass
class Workspace:
    """`root` holds `study`, whose inputs are linked from elsewhere.

    It may also hold `site`, whose packages come before the checkout's simmt and the libraries.
    """

    root: Path
    is_warm: bool = True  # whether `run` takes the programs of warm_python.py

    @property
    def folder(self):
        return self.root / "study"

    def copy_to(self, root):
        for name in ("study", "site"):
            if (self.root / name).exists():
                shutil.copytree(self.root / name, root / name, symlinks=True)
        copy = Workspace(root, self.is_warm)
        if (copy.folder / "src/simmt").is_symlink():  # as in the first release
            copy.run("simmt link")
        return copy

    def environment(self, **variables):
        own = {name: value for name, value in os.environ.items() if not name.startswith("SIMMT_")}
        identity = {"NAME": "Test", "EMAIL": "test@example.invalid"}
        return {
            **own,
            **{f"GIT_{r}_{k}": v for r in ("AUTHOR", "COMMITTER") for k, v in identity.items()},
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": f"{self.root / 'site'}{os.pathsep}{ROOT / 'src'}",
            "PYTHONDONTWRITEBYTECODE": "",  # or every stage would compile simmt anew
            "OMP_NUM_THREADS": "1",
            "SHELL": "/bin/sh",  # DVC's default, which unlike bash may stay a command's parent
            "DVC_SITE_CACHE_DIR": str(self.root / "dvc-site-cache"),
            **variables,
        }

    def start(self, script, cwd=None, **variables):
        """In real processes, which signals reach."""
        return subprocess.Popen(
            ["bash", "-ec", script],
            cwd=cwd or self.folder,
            env=self.environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # As from a terminal, even if the tests themselves run in the background.
            preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in TERMINAL_SIGNALS],
        )

    def run(self, script, cwd=None, **variables):
        if self.is_warm:
            path = self.environment(**variables)["PATH"]
            variables["PATH"] = f"{warm_programs()}{os.pathsep}{path}"
        process = self.start(script, cwd, **variables)
        log = process.communicate()[0]
        assert process.returncode == 0, log
        return log

    def repro(self, arguments="", **variables):
        return stages_in(self.run(f"dvc repro {arguments}", **variables))

    def stale(self):
        self.run("dvc repro code")
        return set(YAML(typ="safe").load(self.run("dvc status --json"))) - NOTING

    @contextmanager
    def paused_at(self, pattern, script, **variables):
        """Start `script`, and freeze all its processes once a file matches `pattern`."""
        process = self.start(script, **variables)
        deadline = time.monotonic() + PATIENCE_SECONDS
        try:
            while not any(self.folder.glob(pattern)):
                assert process.poll() is None, process.stdout.read()
                assert time.monotonic() < deadline
                time.sleep(0.002)
            os.killpg(process.pid, signal.SIGSTOP)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def own_code(self):
        """Give this workspace a copy of simmt to edit."""
        if not (package := self.root / "site/simmt").exists():
            shutil.copytree(ROOT / "src/simmt", package)
        return package

    def edit_code(self, name, old, new):
        self.edit(self.own_code() / name, old, new)

    def outputs(self):
        """Each output's digest."""
        stages = YAML(typ="safe").load(self.folder / "dvc.lock")["stages"].values()
        return {out["path"]: out["md5"] for stage in stages for out in stage["outs"]}


def stages_in(log):
    return set(re.findall(r"Running stage '(.+)':", log)) - NOTING


def go_on(process):
    """Wake a paused script, and return all that it printed."""
    os.killpg(process.pid, signal.SIGCONT)
    return process.communicate()[0]
