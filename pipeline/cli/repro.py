"""Commands that run the pipeline as parallel jobs, and that prune the work cache."""

import os
from typing import Annotated

from typer import Argument, Option


def repro(
    targets: Annotated[
        list[str] | None,
        Argument(metavar="[STAGE]...", help="Run only these stages and those that they need."),
    ] = None,
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            min=1,
            help="The most jobs at once. Default: 200 on SLURM, or what this machine holds.",
        ),
    ] = None,
    shards: Annotated[
        int | None,
        Option(
            min=1,
            help="The jobs for each extraction or decoding. Default: 8 on SLURM, or --jobs.",
        ),
    ] = None,
    gpus: Annotated[
        int | None, Option(min=0, max=1, help="The GPUs for each job. Default: 1 if there are any.")
    ] = None,
    cpus: Annotated[
        int | None,
        Option(min=1, help="The cores for each job. Default: OMP_NUM_THREADS, if that is set."),
    ] = None,
    partition: Annotated[str | None, Option(help="SLURM's partition.")] = None,
    account: Annotated[str | None, Option(help="SLURM's account.")] = None,
    time: Annotated[
        str | None,
        Option(help="A job's time limit, such as 4:00:00, after which it is queued to resume."),
    ] = None,
    memory: Annotated[str | None, Option("--mem", help="A job's memory, such as 16G.")] = None,
    sbatch: Annotated[
        list[str] | None,
        Option(metavar="NAME[=VALUE]", help="Another option for sbatch. May be repeated."),
    ] = None,
    local: Annotated[
        bool, Option("--local", help="Use this machine even if it has SLURM.")
    ] = False,
    dry_run: Annotated[
        bool,
        Option(
            "--dry-run", help="Only list what would run, with its images, steps, disk and time."
        ),
    ] = False,
) -> None:
    """Do what `dvc repro` would, as parallel jobs.

    They run as SLURM job arrays, or without SLURM on this machine's GPUs or cores. Ctrl-C cancels
    them, and the next run goes on from their work.

    \b
    Example:
      cd study && simmt repro --partition gpu --time 4:00:00 --mem 16G --sbatch qos=normal
    """
    from simmt.pipeline.tools.cluster.command import reproduce
    from simmt.pipeline.tools.cluster.jobs import JobOptions

    options = JobOptions(jobs, gpus, cpus, partition, account, time, memory, sbatch or [])
    reproduce(targets or [], options, shards, local, dry_run)


def prune(
    days: Annotated[
        float, Option(min=0, help="Keep entries that are newer than this many days. 0 keeps none.")
    ] = 30,
    training: Annotated[
        bool, Option("--training", help="Delete checkpoints too, even those of unfinished models.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how much would be freed.")] = False,
) -> None:
    """Delete old entries of the work cache. Outputs and DVC's own cache stay.

    \b
    Example:
      cd study && simmt prune --days 0
    """
    from simmt.pipeline.plan.parsing import read_params
    from simmt.pipeline.runtime.cache import KINDS
    from simmt.pipeline.runtime.cache import prune as prune_folder
    from simmt.pipeline.runtime.machine import Machine

    read_params()
    folder = Machine.from_environment(os.environ).cache.folder
    for kind in KINDS:
        age = days if training or kind != "training" else float("inf")
        freed, kept = prune_folder(folder / kind, age, dry_run)
        verb = "to free" if dry_run else "freed"
        print(f"{kind}: {freed / 1e6:,.1f} MB {verb}, {kept / 1e6:,.1f} MB kept")
