"""Walking the stage graph: split what is ready into jobs, and record what has finished."""

import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from simmt.common.console import notice, uninterrupted
from simmt.pipeline.plan import Plan
from simmt.pipeline.runtime.cache import Shard
from simmt.pipeline.runtime.dvc_files import stage_call
from simmt.pipeline.runtime.machine import ASSEMBLE, ROLE
from simmt.pipeline.tools.cluster.graph import Recording, Stage, Status, open_graph
from simmt.pipeline.tools.cluster.jobs import Backend, Ending, Job, log_file, thread_variables
from simmt.pipeline.tools.cluster.local import is_small

DETECTED, GOLD = "detected_features", "gold_features"
TICK_SECONDS = 0.1


@dataclass(frozen=True)
class Splitting:
    """Which stages get jobs, and how many."""

    plan: Plan
    shards: int

    def jobs(self, stage: Stage) -> list[Job]:
        """There are none for a stage that is cheap enough to run beside DVC."""
        module, arguments = stage_call(stage.command)
        count, shares = 0, False
        if module in (DETECTED, GOLD) and (each := self.plan.features.get(arguments[0])):
            extracts = each.describes_boxes if module == GOLD else not each.settings.store
            count = self.shards if extracts else 0
        elif module == "evaluate":
            count = min(self.shards, len(self.plan.scored_runs(arguments[0], costly_only=True)))
        elif module == "add_text" and (text := self.plan.params.added_text.get(arguments[0])):
            teachers = (self.plan.teacher(name, arguments[1]) for name in text.teacher)
            count = self.shards if any(not each.is_left_out for each in teachers) else 0
        elif module == "train":
            run = self.plan.run_of_stage(*arguments)
            count, recipe = int(run.system.is_trained and not run.is_left_out), run.system.recipe
            # Neighbours would slow its timing, and so take steps from a budget in minutes.
            shares = bool(recipe and is_small(recipe.shape) and not recipe.train.minutes)
        return [Job(stage.name, stage.command, Shard(n + 1, count), shares) for n in range(count)]


def goes_better_after(stage: Stage, other: Stage) -> bool:
    """Detection pools the gold boxes on its way, which spares a second pass of the backbone."""
    module, arguments = stage_call(stage.command)
    return module == GOLD and stage_call(other.command) == (DETECTED, arguments)


@dataclass(frozen=True)
class Failure:
    name: str  # of a job or a stage
    how: str
    log: Path


class Coordinator:
    """A stage goes from `waiting`, through its jobs if it has any, to DVC, and then to `done`."""

    def __init__(
        self, stages: list[Stage], splitting: Splitting, backend: Backend, logs: Path
    ) -> None:
        self.waiting = list(stages)  # at the end, those that a failure has blocked
        self.done: set[str] = set()
        self.recorded: list[str] = []
        self.failures: list[Failure] = []
        self._stages = {stage.name: stage for stage in stages}
        self._splitting, self._backend, self._logs = splitting, backend, logs
        self._failed: set[str] = set()
        self._unstarted: list[Job] = []
        self._unfinished: set[Job] = set()
        self._to_record: deque[str] = deque()
        self._recording: Recording | None = None
        self._followers = _count_followers(stages)

    def run(self) -> None:
        try:
            while self._advance():
                time.sleep(TICK_SECONDS)
        except BaseException:
            with uninterrupted():
                self._backend.cancel()
                if self._recording:
                    self._recording.stop()
            raise

    def _advance(self) -> bool:
        """Returns whether there is more to do."""
        for ending in self._backend.poll():
            self._note(ending)
        if self._recording and self._recording.process.poll() is not None:
            self._end_recording(self._recording)
        if not self._recording and self._ready():
            self._take_up_ready_stages()
        with uninterrupted():  # what has been started must be known, to be stopped
            if not self._recording and self._to_record:
                self._recording = self._record(self._to_record.popleft())
            # The cheap stages go first. They make more jobs ready, which then share an array,
            # and extraction reads their alignments.
            if not self._is_preparing():
                for job in self._backend.start(self._unstarted):
                    self._unstarted.remove(job)
        return bool(self._recording or self._unfinished)

    def _is_preparing(self) -> bool:
        names = [*self._to_record, *([self._recording.stage] if self._recording else [])]
        return any(not self._splitting.jobs(self._stages[name]) for name in names)

    def _ready(self) -> list[Stage]:
        settled = self.done | self._failed
        unsettled = [stage for name, stage in self._stages.items() if name not in settled]
        return [
            stage
            for stage in self.waiting
            if stage.needs <= self.done
            and not any(goes_better_after(stage, other) for other in unsettled)
        ]

    def _take_up_ready_stages(self) -> None:
        with open_graph() as graph:
            while ready := self._ready():
                for stage in ready:
                    self._take_up(stage, graph.status(stage.name))
        # When there is no room for all, first those that most others wait for.
        self._unstarted.sort(key=lambda job: (-self._followers[job.stage], job.stage))

    def _take_up(self, stage: Stage, status: Status) -> None:
        self.waiting.remove(stage)
        if status is Status.CURRENT:
            self.done.add(stage.name)
        elif status is Status.STALE and (jobs := self._splitting.jobs(stage)):
            self._unstarted += jobs
            self._unfinished.update(jobs)
        else:
            self._to_record.append(stage.name)

    def _note(self, ending: Ending) -> None:
        stage = ending.job.stage
        self._unfinished.remove(ending.job)
        if ending.failure:
            self._fail(stage, Failure(ending.job.name, ending.failure, ending.log))
        elif stage not in self._failed and all(job.stage != stage for job in self._unfinished):
            self._to_record.append(stage)

    def _record(self, name: str) -> Recording:
        variables = thread_variables(self._backend.threads)
        if has_jobs := bool(self._splitting.jobs(self._stages[name])):
            variables |= {ROLE: ASSEMBLE, "SIMMT_DEVICE": "cpu"}
        log = log_file(self._logs, f"{name}.dvc")
        notice(f"{'Assembling' if has_jobs else 'Running'} {name}: {log}")
        return Recording(name, log, variables)

    def _end_recording(self, recording: Recording) -> None:
        self._recording = None
        if recording.process.returncode:
            self._fail(recording.stage, Failure(recording.stage, "dvc repro", recording.log))
            return
        self.done.add(recording.stage)
        self.recorded.append(recording.stage)
        if recording.stage != "code":  # it always runs, which is no news
            print(f"{recording.stage}: done", flush=True)

    def _fail(self, stage: str, failure: Failure) -> None:
        self._failed.add(stage)
        self.failures.append(failure)
        notice(f"{failure.name} failed. What does not need it goes on.")


def _count_followers(stages: list[Stage]) -> dict[str, int]:
    followers: dict[str, set[str]] = {stage.name: set() for stage in stages}
    for stage in reversed(stages):
        for name in stage.needs:
            followers[name] |= {stage.name, *followers[stage.name]}
    return {name: len(each) for name, each in followers.items()}
