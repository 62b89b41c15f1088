"""The sharing out of GPUs and cores. torch is told how many GPUs there are; the jobs are real."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from simmt.common.errors import InputError
from simmt.pipeline.runtime.cache import Shard
from simmt.pipeline.tools.cluster.jobs import Job, JobOptions
from simmt.pipeline.tools.cluster.local import Local, usable_gpus

REPORT = 'echo "$CUDA_VISIBLE_DEVICES|$SIMMT_DEVICE|$OMP_NUM_THREADS"'


@pytest.fixture
def machine(monkeypatch):
    def make(gpus, gigabytes=80, **variables):
        card = SimpleNamespace(total_memory=gigabytes * 10**9)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda number: card)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
        for name in ("CUDA_VISIBLE_DEVICES", "SIMMT_DEVICE", "OMP_NUM_THREADS"):
            monkeypatch.delenv(name, raising=False)
        for name, value in {"SIMMT_WORKERS": "8", **variables}.items():
            monkeypatch.setenv(name, value)

    return make


def jobs(*commands):
    return [Job(f"stage@{n}", command, Shard(1, 1)) for n, command in enumerate(commands)]


def next_endings(local):
    while not (endings := local.poll()):
        time.sleep(0.01)
    return endings


@pytest.mark.parametrize(
    ("count", "variables", "usable"),
    [
        (2, {}, ["0", "1"]),
        (2, {"CUDA_VISIBLE_DEVICES": "5, GPU-a1,-1,7"}, ["5", "GPU-a1"]),
        (2, {"CUDA_VISIBLE_DEVICES": "5,7", "SIMMT_DEVICE": "cuda:1"}, ["7"]),
        (2, {"SIMMT_DEVICE": "cpu"}, []),
        (0, {"CUDA_VISIBLE_DEVICES": "0"}, []),
    ],
)
def test_which_gpus_are_used(machine, count, variables, usable):
    machine(count, **variables)
    assert [*usable_gpus().values()] == usable


def test_a_gpu_has_one_job_and_passes_to_the_next(machine, tmp_path):
    machine(2, CUDA_VISIBLE_DEVICES="5,7")
    local = Local(JobOptions(jobs=9), tmp_path)
    slow, failing, third = all_three = jobs("exec sleep 60", f"{REPORT}; exit 3", REPORT)
    try:
        assert local.start(all_three) == [slow, failing] and local.start([third]) == []
        (first,) = next_endings(local)
        assert local.start([third]) == [third]
        (second,) = next_endings(local)
    finally:
        local.cancel()
    assert (first.job, first.failure, second.failure) == (failing, "exit status 3", None)
    assert first.log.read_text() == second.log.read_text() == "7|cuda|4\n"
    assert [each.failure for each in local.poll()] == ["signal 15"]


@pytest.mark.parametrize(
    ("options", "variables", "at_once", "threads"),
    [
        ({}, {}, 8, 1),
        ({"jobs": 2}, {}, 2, 4),
        ({"cpus": 3}, {"OMP_NUM_THREADS": "2"}, 2, 3),
        ({}, {"OMP_NUM_THREADS": "2"}, 4, 2),
        ({"cpus": 20}, {}, 1, 20),
    ],
)
def test_how_cores_are_shared(machine, tmp_path, options, variables, at_once, threads):
    machine(1, **variables)
    local = Local(JobOptions(gpus=0, **options), tmp_path)
    assert len(local.start(jobs(*[REPORT] * 10))) == at_once
    assert next_endings(local)[0].log.read_text() == f"|cpu|{threads}\n"
    local.cancel()


def test_a_job_outlives_its_terminal(machine, tmp_path):
    machine(0)
    local = Local(JobOptions(), tmp_path)
    local.start(jobs("kill -HUP $$"))
    assert next_endings(local)[0].failure is None


def test_a_gpu_that_is_not_there(machine, tmp_path):
    machine(0)
    with pytest.raises(InputError, match="finds no GPU"):
        Local(JobOptions(gpus=1), tmp_path)


def small(*commands):
    return [replace(job, stage=f"small-{job.stage}", is_small=True) for job in jobs(*commands)]


@pytest.mark.parametrize(
    ("gigabytes", "options", "at_once", "said"),
    [
        (80, {}, 4, "2|6"),
        (16, {}, 2, "4|6"),
        (8, {}, 1, "8|"),
        (80, {"jobs": 3, "cpus": 5}, 3, "5|6"),
    ],
)
def test_small_jobs_share_a_gpu(machine, tmp_path, gigabytes, options, at_once, said):
    machine(1, gigabytes)
    local = Local(JobOptions(**options), tmp_path)
    assert len(local.start(small(*['echo "$OMP_NUM_THREADS|$SIMMT_GPU_GB"'] * 9))) == at_once
    assert local.start(jobs(REPORT)) == []
    assert next_endings(local)[0].log.read_text() == f"{said}\n"
    local.cancel()


def test_small_jobs_spread_out_and_leave_a_large_ones_gpu_alone(machine, tmp_path):
    machine(3, SIMMT_WORKERS="12")
    local = Local(JobOptions(), tmp_path)
    assert len(local.start([*jobs(REPORT), *small(*[REPORT] * 9)])) == 5
    endings = []
    while len(endings) < 5:
        endings += next_endings(local)
    cards = {each.job.stage: each.log.read_text()[0] for each in endings}
    assert [cards[stage] for stage in sorted(cards)] == ["1", "2", "1", "2", "0"]


@pytest.mark.parametrize("said", ["CUDA out of memory", "devices are busy or unavailable"])
def test_a_job_that_finds_no_room_on_a_card_runs_again_alone(machine, tmp_path, said):
    machine(1)
    local, fail = Local(JobOptions(), tmp_path), f"{{ echo {said}; exit 1; }}"
    local.start(small(f'[ -z "$SIMMT_GPU_GB" ] || {fail}', fail))
    endings = []
    while len(endings) < 2:
        endings += local.poll()
        local.start([])
    failures = {each.job.stage: each.failure for each in endings}
    assert failures == {"small-stage@0": None, "small-stage@1": "exit status 1"}
