"""The command that runs the pipeline as parallel jobs."""

from typing import Annotated

from typer import Argument, Option


def repro(
    targets: Annotated[
        list[str] | None,
        Argument(metavar="[STAGE]...", help="These, and what they need. By default all."),
    ] = None,
    jobs: Annotated[
        int | None,
        Option("--jobs", "-j", min=1, help="Most jobs at once: 200, or what this machine holds."),
    ] = None,
    shards: Annotated[
        int | None,
        Option(min=1, help="Jobs for an extraction or a decoding: 8, or here as --jobs."),
    ] = None,
    gpus: Annotated[
        int | None, Option(min=0, max=1, help="GPUs a job: 1 where there are any.")
    ] = None,
    cpus: Annotated[
        int | None, Option(min=1, help="Cores and threads a job: OMP_NUM_THREADS, if that is set.")
    ] = None,
    partition: Annotated[str | None, Option(help="SLURM's partition.")] = None,
    account: Annotated[str | None, Option(help="SLURM's account.")] = None,
    time: Annotated[
        str | None, Option(help="A job's limit, such as 4:00:00. It then requeues and resumes.")
    ] = None,
    memory: Annotated[str | None, Option("--mem", help="A job's memory, such as 16G.")] = None,
    sbatch: Annotated[
        list[str] | None,
        Option(metavar="NAME[=VALUE]", help="Another option for sbatch. May be repeated."),
    ] = None,
    local: Annotated[
        bool, Option("--local", help="Use this machine even if it has SLURM.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would run.")] = False,
) -> None:
    """Do what `dvc repro` would, as parallel jobs.

    They run as SLURM job arrays, or without SLURM on this machine's GPUs or cores. Ctrl-C cancels
    them, and the next run goes on from their work.

    \b
    Example:
      cd study && simmt repro --partition gpu --time 4:00:00 --mem 16G --sbatch qos=normal
    """
    from simmt.pipeline.cluster.command import reproduce
    from simmt.pipeline.cluster.options import Options

    options = Options(jobs, gpus, cpus, partition, account, time, memory, sbatch or [])
    reproduce(targets or [], options, shards, local, dry_run)
