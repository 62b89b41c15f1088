"""DVC's side of a run: the graph of stages, which of them would run, and recording one."""

import logging
import os
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from hashlib import md5
from itertools import count
from pathlib import Path
from typing import Any

import psutil
from dvc.dependency import ParamsDependency
from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.repo import Repo, lock_repo
from dvc.repo.reproduce import collect_stages, get_active_graph, plan_repro

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.pipeline.runtime.dvc_files import FINGERPRINTS, PIPELINE_FILE
from simmt.pipeline.runtime.exclusive import has_flock

# DVC would take the empty files of its default locks for hard links that are held.
REMOVE_LOCKS = "rm -f .dvc/tmp/lock .dvc/tmp/rwlock.lock"
USE_HARDLINKS = f"dvc config --local core.hardlink_lock true && {REMOVE_LOCKS}"


@dataclass(frozen=True)
class Stage:
    name: str
    command: str
    needs: frozenset[str]
    inputs: tuple[str, ...] = ()  # the keys of the fingerprints that it watches


class Status(Enum):
    CURRENT = auto()
    RESTORABLE = auto()  # DVC has the outputs of an equal run, or the stage is frozen
    STALE = auto()


class StageGraph:
    """A view at one moment: a stage's status holds only once those before it have run."""

    def __init__(self, repo: Any) -> None:
        self._repo = repo

    def stages(self, targets: Sequence[str]) -> list[Stage]:
        """What `dvc repro TARGETS` would visit, each after those that it needs."""
        graph = get_active_graph(self._repo.index.graph)
        wanted = collect_stages(self._repo, targets or [str(PIPELINE_FILE)])
        return [
            Stage(
                stage.addressing,
                stage.cmd if isinstance(stage.cmd, str) else "",
                frozenset(each.addressing for each in graph.successors(stage)),
                tuple(k for d in stage.deps if Path(d.def_path) == FINGERPRINTS for k in d.params),
            )
            for stage in plan_repro(graph, wanted)
        ]

    def status(self, name: str) -> Status:
        if (stage := self._stage(name)) is None:  # params.yaml has been edited since
            return Status.STALE
        if not stage.changed():
            return Status.CURRENT
        return Status.RESTORABLE if stage.frozen or self._is_cached(stage) else Status.STALE

    def changes(
        self, name: str, notes: Mapping[Path, str], fingerprints: Mapping[str, object]
    ) -> set[str]:
        """The params and notes that would differ from its record, if they were written so."""
        stage = self._stage(name)
        found = {"cmd"} if stage.changed_stage() else set()
        for dep in () if stage.frozen else stage.deps:
            path, recorded = Path(dep.def_path), dep.hash_info.value
            if path == FINGERPRINTS:
                found |= {k for k in dep.params if (recorded or {}).get(k) != fingerprints.get(k)}
            elif isinstance(dep, ParamsDependency):
                found.update(*dep.workspace_status().values())
            elif path in notes and recorded != md5(notes[path].encode()).hexdigest():
                found.add(str(path))
        return found

    def has_other_files(self, name: str, notes: Collection[Path], awaited: list[Path]) -> bool:
        """Whether a dep or output differs from its record. Those in `awaited` may be missing."""
        stage = self._stage(name)
        for file in (*(() if stage.frozen else stage.deps), *stage.outs):
            path = Path(file.def_path)
            is_awaited = not file.exists and any(map(path.is_relative_to, awaited))
            is_known = isinstance(file, ParamsDependency) or path in notes or is_awaited
            if not is_known and file.status():
                return True
        return False

    def _stage(self, name: str) -> Any:
        return next((each for each in self._repo.index.stages if each.addressing == name), None)

    def _is_cached(self, stage: Any) -> bool:
        try:
            if stage.changed_stage() or not stage.deps_cached():
                # A dry restore would look up the deps in dvc.lock, not those on disk.
                stage.save_deps()
                stage.cmd_changed = True
            self._repo.stage_cache.restore(stage, dry=True)
        except DvcException:
            return False
        return True


@contextmanager
def open_graph() -> Iterator[StageGraph]:
    logging.getLogger("dvc").setLevel(logging.WARNING)  # below that, it writes to stdout
    try:
        with Repo() as repo, ExitStack() as held:
            _lock(repo, held)
            yield StageGraph(repo)
    except DvcException as error:
        cause = f": {error.__cause__}" if error.__cause__ else ""
        raise InputError(
            f"DVC says: {error}{cause}\nMend that; `dvc stage list` shows the stages."
        ) from None


def _lock(repo: Any, held: ExitStack) -> None:
    """DVC would wait without a word, and takes a file system without locks for a busy one."""
    for attempt in count():
        try:
            held.enter_context(lock_repo(repo))
            return
        except LockError:  # after a few seconds
            if attempt == 0:
                _explain_waiting(repo)


def _explain_waiting(repo: Any) -> None:
    waiting = "Waiting for another DVC command in this workspace to end."
    if repo.config["core"].get("hardlink_lock"):
        notice(f"{waiting} If none is running, run `{REMOVE_LOCKS}`.")
    elif has_flock(Path(repo.tmp_dir)):
        notice(waiting)
    else:
        raise InputError(
            "This file system has no flock, which DVC locks with by default. Run "
            f"`{USE_HARDLINKS}`, and then this command again."
        )


class Recording:
    """`dvc repro` on one stage: the only writer of outputs and of `dvc.lock`."""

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
