"""Submitting a job array through submitit."""

import re
import shlex
import sys
from pathlib import Path

from submitit import SlurmExecutor

from simmt.common.errors import InputError
from simmt.pipeline.cluster.options import Options
from simmt.pipeline.cluster.task import WARNING_SIGNAL

SAVING_SECONDS = 120  # before the time limit, to end a step and write a checkpoint
# Following jobs and requeueing them rests on these.
RESERVED = (
    *("array", "chdir", "clusters", "error", "export", "job-name", "no-requeue", "open-mode"),
    *("output", "parsable", "quiet", "signal", "test-only", "wait", "wrap"),
)
HAVE_OWN_OPTIONS = {"time": "--time", "partition": "--partition", "cpus-per-task": "--cpus"}


def seconds_of(time: str) -> int:
    """A time limit in any of sbatch's forms."""
    if match := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", time):
        parts = [int(part) for part in match[2].split(":")]
        units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
        seconds = sum(part * unit for part, unit in zip(parts, units, strict=False))
        if total := int(match[1] or 0) * 86_400 + seconds:
            return total
    raise InputError(f"--time is {time!r}. Give minutes, H:MM:SS or D-H, such as 90 or 4:00:00.")


def extra_option(text: str) -> str:
    option = text.removeprefix("--")
    if not re.fullmatch(r"[a-z][a-z-]+", name := option.partition("=")[0]):
        raise InputError(f"--sbatch is {text!r}. Give one long option, such as qos=high.")
    if name in HAVE_OWN_OPTIONS:
        raise InputError(f"--sbatch cannot set {name}. Use {HAVE_OWN_OPTIONS[name]}.")
    if name in RESERVED:
        raise InputError(f"--sbatch cannot set {name}, which simmt relies on. Leave it out.")
    return f"--{option}"


def sbatch_arguments(options: Options, gpus: int, cpus: int) -> list[str]:
    """On sbatch's command line they need no quoting, and SBATCH_ variables do not override them."""
    extra = [*map(extra_option, options.sbatch)]
    names_gpus = any(re.match(r"--gpus|--gres=.*gpu", option) for option in extra)
    lead = min(SAVING_SECONDS, seconds_of(options.time) // 4) if options.time else SAVING_SECONDS
    values = {
        "partition": options.partition,
        "account": options.account,
        "time": options.time,
        "mem": options.memory,
        "cpus-per-task": cpus,
        "gres": "gpu:1" if gpus and not names_gpus else None,
        "signal": f"B:{WARNING_SIGNAL.name.removeprefix('SIG')}@{lead}",
        "export": "ALL",
    }
    return [*(f"--{name}={value}" for name, value in values.items() if value), "--requeue", *extra]


class CommandArray(SlurmExecutor):
    """submitit's executor with a plain command in place of its pickled function and result."""

    def __init__(self, folder: Path, name: str, arguments: list[str]) -> None:
        if re.search(r"[%\\\n]", str(folder.absolute())):
            raise InputError(
                f"SLURM cannot write logs to {folder.absolute()}, since it gives % and \\ a "
                "meaning. Set SIMMT_WORK to a folder without them."
            )
        super().__init__(folder)
        self._arguments = arguments
        self.update_parameters(
            job_name=name, time=None, wckey=None, stderr_to_stdout=True, use_srun=False
        )

    def submit_tasks(self, tasks_file: Path, count: int) -> list[str]:
        """Returns the job id of each task."""
        self.parameters |= {"map_count": count, "array_parallelism": count}
        task = [sys.executable, "-m", "simmt.pipeline.cluster.task", str(tasks_file.absolute())]
        array = self._submit_command(f"exec {shlex.join(task)}")
        return [f"{array.job_id}_{index}" for index in range(count)]

    def log_of(self, job_id: str) -> str:
        return f"{job_id}_0_log.out"

    def _make_submission_command(self, submission_file_path: Path) -> list[str]:
        return ["sbatch", *self._arguments, str(submission_file_path)]
