"""`simmt repro`, from its options to its last message."""

import fcntl
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from simmt.common.errors import InputError, name_some
from simmt.pipeline.cluster.coordinator import Coordinator
from simmt.pipeline.cluster.graph import Status, open_graph
from simmt.pipeline.cluster.jobs import Backend
from simmt.pipeline.cluster.local import Local
from simmt.pipeline.cluster.logs import last_words, new_log_folder
from simmt.pipeline.cluster.options import Options
from simmt.pipeline.cluster.slurm import Slurm, has_slurm
from simmt.pipeline.cluster.splitting import Splitting
from simmt.pipeline.common.console import notice
from simmt.pipeline.common.params import read_params
from simmt.pipeline.common.plugin_uses import notes_hold

RUN_LOCK = Path(".dvc/tmp/simmt-repro.lock")


def reproduce(
    targets: Sequence[str], options: Options, shards: int | None, local: bool, dry_run: bool
) -> None:
    read_params()
    logs = new_log_folder()
    backend = _backend(options, local, logs)
    splitting = Splitting.of_workspace(shards or backend.shards)
    notice(backend.describe())
    if dry_run:
        _print_plan(targets, splitting)
        return
    with open_graph() as graph:
        coordinator = Coordinator(graph.stages(targets), splitting, backend, logs)
    # Stages say `python`, which must be this one.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, lambda number, frame: signal.raise_signal(signal.SIGTERM))
    try:
        with _alone():
            coordinator.run()
    except KeyboardInterrupt:
        notice("Stopped, and the jobs with it. `simmt repro` goes on from their work.")
        raise
    _print_outcome(coordinator)


def _backend(options: Options, local: bool, logs: Path) -> Backend:
    if not local and has_slurm():
        return Slurm(options, logs)
    if options.mention_slurm:
        notice("SLURM is not in use, so the options for it have no effect.")
    return Local(options, logs)


@contextmanager
def _alone() -> Iterator[None]:
    RUN_LOCK.parent.mkdir(exist_ok=True)
    with RUN_LOCK.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                "Another `simmt repro` is running in this workspace. Wait for it, or stop it."
            ) from None
        except OSError:
            notice("This file system has no locks, so take care to run one `simmt repro` only.")
        yield


def _print_plan(targets: Sequence[str], splitting: Splitting) -> None:
    changing: set[str] = set()
    is_current = True
    with open_graph() as graph:
        for stage in graph.stages(targets):
            count = len(splitting.jobs(stage))
            how = f"{count} job{'s' * (count > 1)}" if count else "here"
            if stage.needs & changing:
                how += ", if its inputs change"
            elif (status := graph.status(stage.name)) is Status.CURRENT:
                continue
            elif status is Status.RESTORABLE:
                how = "from DVC's cache"
            # `plugins` follows most params, but what it writes seldom changes.
            if not (stage.name == "plugins" and notes_hold(read_params())):
                changing.add(stage.name)
            print(f"{stage.name}: {how}")
            is_current = False
    if is_current:
        print("Everything is up to date.")


def _print_outcome(coordinator: Coordinator) -> None:
    ran = len(coordinator.recorded)
    print(f"Stages: {ran} done, {len(coordinator.done) - ran} up to date already.", flush=True)
    if not coordinator.failures:
        return
    lines = ["the run is incomplete."]
    for failure in coordinator.failures:
        lines.append(f"{failure.name} failed ({failure.how}). Its log is {failure.log}")
        lines.append(f"    {last_words(failure.log)}")
    if blocked := [stage.name for stage in coordinator.waiting]:
        lines.append(f"Not run for that reason: {name_some(blocked)}.")
    lines.append("All other work is kept. Mend the cause, and `simmt repro` does what is left.")
    raise InputError("\n".join(lines))
