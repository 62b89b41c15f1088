"""Jobs as SLURM job arrays, followed with squeue, which unlike sacct needs no accounting."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from submitit import SlurmExecutor
from submitit.core.utils import FailedJobError, FailedSubmissionError

from simmt.common.atomic import write_json
from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.pipeline.tools.cluster.jobs import Ending, Job, JobOptions
from simmt.pipeline.tools.cluster.task import MOST_RESTARTS, WARNING_SIGNAL

SAVING_SECONDS = 120  # before the time limit, to end a step and write a checkpoint
# Following jobs and requeueing them rests on these.
RESERVED = (
    *("array", "chdir", "clusters", "error", "export", "job-name", "no-requeue", "open-mode"),
    *("output", "parsable", "quiet", "signal", "test-only", "wait", "wrap"),
)
HAVE_OWN_OPTIONS = {"time": "--time", "partition": "--partition", "cpus-per-task": "--cpus"}
MOST_JOBS, SHARDS, CPUS_WITH_GPU = 200, 8, 4
SLOWEST_POLL_SECONDS = 30
# Not the job's fault, and not requeued by SLURM, as under PreemptMode=CANCEL.
INTERRUPTED = ("PREEMPTED", "TIMEOUT", "NODE_FAIL", "BOOT_FAIL")
FAILED = ("FAILED", "CANCELLED", "OUT_OF_MEMORY", "DEADLINE")
COMPLETED = "COMPLETED"


def has_slurm() -> bool:
    return all(map(shutil.which, ("sbatch", "squeue", "srun")))


class Slurm:
    shards = SHARDS

    def __init__(self, options: JobOptions, logs: Path) -> None:
        sbatch_arguments(options, 0, 1)  # a bad option is named before SLURM is asked anything
        self._gpus = self._offered_gpus(options) if options.gpus is None else options.gpus
        if self._gpus:
            _check_cuda_build()
        self.threads = options.threads(default=CPUS_WITH_GPU if self._gpus else 1)
        self._arguments = sbatch_arguments(options, self._gpus, self.threads)
        # One name for a workspace's jobs finds even those whose ids were lost.
        self._name = f"simmt-{hashlib.sha256(bytes(Path.cwd())).hexdigest()[:8]}"
        self._ours = (f"--user={os.getuid()}", f"--name={self._name}")
        self._array = CommandArray(logs, self._name, self._arguments)
        self._logs, self._most = logs, options.jobs or MOST_JOBS
        self._active: dict[str, Job] = {}
        self._interrupted: list[Job] = []
        self._restarts: Counter[Job] = Counter()
        self._arrays, self._is_refusing, self._summary = 0, False, ""
        self._changed_at = self._polled_at = time.monotonic()

    def describe(self) -> str:
        return f"Jobs run on SLURM as {self._name}: sbatch {shlex.join(self._arguments)}"

    def start(self, waiting: Sequence[Job]) -> list[Job]:
        """An array for each group of stages."""
        chosen = [*self._interrupted, *waiting][: self._most - len(self._active)]
        started = []
        for _, group in groupby(chosen, key=lambda job: job.stage.partition("@")[0]):
            if not self._is_refusing:
                started += self._submit(list(group))
        self._interrupted = [job for job in self._interrupted if job not in started]
        return [job for job in started if job in waiting]

    def poll(self) -> list[Ending]:
        now = time.monotonic()
        # Often while things happen, and seldom during long jobs, to spare the controller.
        pause = min(max(1, (now - self._changed_at) / 10), SLOWEST_POLL_SECONDS)
        if not self._active or now - self._polled_at < pause:
            return []
        self._polled_at = now
        try:
            queue = self._queue()
        except InputError as error:
            notice(f"{str(error).splitlines()[0]} The jobs go on, and squeue is asked again.")
            return []
        # SLURM forgets a job minutes after its end. Assembling then shows whether it finished.
        states = {job_id: queue.get(job_id, (COMPLETED, "")) for job_id in self._active}
        endings = [self._ending(job_id, state) for job_id, (state, _) in states.items()]
        self._report([states[job_id] for job_id in self._active])
        return [ending for ending in endings if ending]

    def cancel(self) -> None:
        if self._arrays:
            try:
                _ask("scancel", *self._ours)
            except InputError as error:
                notice(f"{str(error).splitlines()[0]} Run `scancel --name={self._name}` later.")

    def _submit(self, jobs: list[Job]) -> list[Job]:
        if not self._arrays:
            self._check_no_leftovers()
        self._arrays += 1
        tasks_file = self._logs / f"array-{self._arrays}.json"
        tasks = []
        for job in jobs:
            variables = job.variables(self.threads, bool(self._gpus))
            tasks.append({"name": job.name, "command": job.command, "variables": variables})
        write_json(tasks_file, tasks)
        try:
            ids = self._array.submit_tasks(tasks_file, len(jobs))
        except (FailedJobError, FailedSubmissionError) as error:
            if not self._active:
                raise InputError(
                    f"SLURM refused the jobs:\n{error}\nMend the options, or lower --jobs if it "
                    f"limits their number. They were: {shlex.join(self._arguments)}"
                ) from None
            notice(f"SLURM takes no more jobs for now, so the rest wait for one to end:\n{error}")
            self._is_refusing = True
            return []
        self._changed_at = time.monotonic()
        for job_id, job in zip(ids, jobs, strict=True):
            self._active[job_id] = job
            notice(f"Submitted {job.name} as {job_id}: {self._log(job_id)}")
        return jobs

    def _ending(self, job_id: str, state: str) -> Ending | None:
        if state not in (COMPLETED, *FAILED, *INTERRUPTED):
            return None
        job = self._active.pop(job_id)
        self._is_refusing, self._changed_at = False, time.monotonic()
        if state in INTERRUPTED and self._restarts[job] < MOST_RESTARTS:
            notice(f"{job.name} ended as {state}, and is submitted again.")
            self._restarts[job] += 1
            self._interrupted.append(job)
            return None
        failure = None if state == COMPLETED else f"job {job_id}, {state}"
        return Ending(job, self._log(job_id), failure)

    def _report(self, states: list[tuple[str, str]]) -> None:
        counts = Counter(
            f"pending ({reason})" if state == "PENDING" else state.lower()
            for state, reason in states
        )
        summary = ", ".join(f"{count} {label}" for label, count in sorted(counts.items()))
        if summary and summary != self._summary:
            notice(f"SLURM: {summary}")
        self._summary = summary

    def _log(self, job_id: str) -> Path:
        return self._logs / self._array.log_of(job_id)

    def _queue(self) -> dict[str, tuple[str, str]]:
        """Each job's state, and the reason for it."""
        listing = ("--noheader", "--all", "--array", "--states=all", "--format=%i|%T|%r")
        rows = [line.split("|", 2) for line in _ask("squeue", *listing, *self._ours).splitlines()]
        return {row[0]: (row[1], row[2]) for row in rows if len(row) == 3}

    def _check_no_leftovers(self) -> None:
        ended = (COMPLETED, "COMPLETING", *FAILED, *INTERRUPTED)
        if left := sum(state not in ended for state, _ in self._queue().values()):
            raise InputError(
                f"SLURM still has {left} of this workspace's jobs, from another `simmt repro`. "
                f"Wait for them, or run `scancel --name={self._name}`; either keeps their work."
            )

    @staticmethod
    def _offered_gpus(options: JobOptions) -> int:
        if os.environ.get("SIMMT_DEVICE") == "cpu":
            return 0
        where = [f"--partition={options.partition}"] if options.partition else []
        rows = _ask("sinfo", "--noheader", "--format=%P|%G", *where).splitlines()
        offers = [row.partition("|")[::2] for row in rows]
        # A star marks the default partition.
        return int(any("gpu" in gres for name, gres in offers if where or name.endswith("*")))


def _ask(*command: str) -> str:
    # A user's defaults for these commands could hide jobs.
    filters = ("SQUEUE_", "SINFO_", "SCANCEL_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(filters)}
    done = subprocess.run(
        command, env=variables, capture_output=True, text=True, start_new_session=True
    )
    if done.returncode:
        raise InputError(
            f"{command[0]} failed: {done.stderr.strip()}\n"
            "Try again once SLURM answers, or give --local to use this machine."
        )
    return done.stdout


def _check_cuda_build() -> None:
    import torch

    if not torch.backends.cuda.is_built():
        raise InputError(
            "Jobs would get a GPU, but this torch has no CUDA. Install a build that has "
            "(`SIMMT_BUILD=cuda ./run ...`), or give --gpus 0."
        )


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
        task = [
            sys.executable,
            "-m",
            "simmt.pipeline.tools.cluster.task",
            str(tasks_file.absolute()),
        ]
        array = self._submit_command(f"exec {shlex.join(task)}")
        return [f"{array.job_id}_{index}" for index in range(count)]

    def log_of(self, job_id: str) -> str:
        return f"{job_id}_0_log.out"

    def _make_submission_command(self, submission_file_path: Path) -> list[str]:
        return ["sbatch", *self._arguments, str(submission_file_path)]


def sbatch_arguments(options: JobOptions, gpus: int, cpus: int) -> list[str]:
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
