"""`simmt repro`, from its options to its last message."""

import os
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.plugins import is_own, mark_as_own, plugin_files
from simmt.pipeline.plan.checks import check
from simmt.pipeline.runtime.dvc_files import OUTDATED, needs_upgrade
from simmt.pipeline.runtime.exclusive import exclusive
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems import draft_plan
from simmt.pipeline.tools.cluster.coordinator import Coordinator, Splitting
from simmt.pipeline.tools.cluster.forecast import forecast
from simmt.pipeline.tools.cluster.graph import open_graph
from simmt.pipeline.tools.cluster.jobs import Backend, JobOptions, last_words
from simmt.pipeline.tools.cluster.local import Local
from simmt.pipeline.tools.cluster.slurm import Slurm, has_slurm

RUN_LOCK = Path(".dvc/tmp/simmt-repro.lock")
ALREADY_RUNNING = "Another `simmt repro` is running in this workspace. Wait for it, or stop it."


def reproduce(
    targets: Sequence[str], options: JobOptions, shards: int | None, local: bool, dry_run: bool
) -> None:
    plan = draft_plan(Path())
    if dry_run and not is_own(plan.root) and (plugins := plugin_files(plan.values)):
        raise InputError(
            f"A dry run would run the code in {', '.join(plugins)}, and you have not yet run this "
            "copy of the workspace. Read that code. If you trust it, run `simmt check`, and then "
            "this command again."
        )
    check(plan)
    if needs_upgrade(plan.root):
        raise InputError(OUTDATED)
    run = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    logs = (cache := Machine.from_environment(os.environ).cache).folder / "jobs" / run
    backend = _backend(options, local, logs)
    splitting = Splitting(plan, shards or backend.shards)
    notice(backend.describe())
    if dry_run:
        print("\n".join(forecast(targets, splitting, cache)))
        return
    mark_as_own(plan.root)
    with open_graph() as graph:
        coordinator = Coordinator(graph.stages(targets), splitting, backend, logs)
    # Stages say `python`, which must be this one.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, lambda number, frame: signal.raise_signal(signal.SIGTERM))
    try:
        with exclusive(RUN_LOCK, ALREADY_RUNNING):
            coordinator.run()
    except KeyboardInterrupt:
        notice("Stopped, and the jobs with it. `simmt repro` goes on from their work.")
        raise
    _print_outcome(coordinator)


def _backend(options: JobOptions, local: bool, logs: Path) -> Backend:
    if not local and has_slurm():
        return Slurm(options, logs)
    if options.mention_slurm:
        notice("SLURM is not in use, so the options for it have no effect.")
    return Local(options, logs)


def _print_outcome(coordinator: Coordinator) -> None:
    ran, done = (len({*stages} - {"code"}) for stages in (coordinator.recorded, coordinator.done))
    print(f"Stages: {ran} done, {done - ran} up to date already.", flush=True)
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
