"""The sharing out of GPUs and cores. torch is told how many GPUs there are; the jobs are real."""

import time

import pytest
import torch

from simmt.common.errors import InputError
from simmt.pipeline.cluster.jobs import Job
from simmt.pipeline.cluster.local import Local, usable_gpus
from simmt.pipeline.cluster.options import Options
from simmt.pipeline.runtime.cache import Shard

REPORT = 'echo "$CUDA_VISIBLE_DEVICES|$SIMMT_DEVICE|$OMP_NUM_THREADS"'


@pytest.fixture
def machine(monkeypatch):
    def make(gpus, **variables):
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
    assert usable_gpus() == usable


def test_a_gpu_has_one_job_and_passes_to_the_next(machine, tmp_path):
    machine(2, CUDA_VISIBLE_DEVICES="5,7")
    local = Local(Options(jobs=9), tmp_path)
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
    local = Local(Options(gpus=0, **options), tmp_path)
    assert len(local.start(jobs(*[REPORT] * 10))) == at_once
    assert next_endings(local)[0].log.read_text() == f"|cpu|{threads}\n"
    local.cancel()


def test_a_job_outlives_its_terminal(machine, tmp_path):
    machine(0)
    local = Local(Options(), tmp_path)
    local.start(jobs("kill -HUP $$"))
    assert next_endings(local)[0].failure is None


def test_a_gpu_that_is_not_there(machine, tmp_path):
    machine(0)
    with pytest.raises(InputError, match="finds no GPU"):
        Local(Options(gpus=1), tmp_path)
