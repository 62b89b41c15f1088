import pytest

from simmt.common.errors import InputError
from simmt.pipeline.tools.cluster import slurm
from simmt.pipeline.tools.cluster.jobs import JobOptions
from simmt.pipeline.tools.cluster.slurm import sbatch_arguments, seconds_of


@pytest.mark.parametrize(
    ("time", "seconds"),
    [("90", 5400), ("2:30", 150), ("4:00:05", 14_405), ("1-2", 93_600), ("1-0:01", 86_460)],
)
def test_time_limits_are_read_as_slurm_reads_them(time, seconds):
    assert seconds_of(time) == seconds


def test_options_become_arguments():
    options = JobOptions(
        partition="a,b", account="lab", time="2", memory="8G", sbatch=["exclusive"]
    )
    assert sbatch_arguments(options, gpus=1, cpus=4) == [
        *("--partition=a,b", "--account=lab", "--time=2", "--mem=8G", "--cpus-per-task=4"),
        *("--gres=gpu:1", "--signal=B:USR2@30", "--export=ALL", "--requeue", "--exclusive"),
    ]


@pytest.mark.parametrize("own", ["--gres=gpu:a100:1", "--gpus=a100:1"])
def test_a_named_gpu_replaces_the_plain_one(own):
    arguments = sbatch_arguments(JobOptions(sbatch=[own]), gpus=1, cpus=1)
    assert [each for each in arguments if "gpu" in each] == [own]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "4h"}, "such as 90 or 4:00:00"),
        ({"time": "0"}, "such as 90 or 4:00:00"),
        ({"sbatch": ["-C a100"]}, "one long option"),
        ({"sbatch": ["array=1-3"]}, "cannot set array"),
        ({"sbatch": ["--time=5"]}, "Use --time"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        sbatch_arguments(JobOptions(**options), gpus=0, cpus=1)


@pytest.mark.parametrize(
    ("listing", "partition", "device", "gpus"),
    [
        ("main*|(null)\ngpu|gpu:4", None, "", 0),
        ("main*|gpu:4\nslow|(null)", None, "", 1),
        ("gpu|gpu:4", "gpu", "", 1),
        ("gpu|gpu:4", "gpu", "cpu", 0),
    ],
)
def test_only_the_partition_in_use_offers_a_gpu(monkeypatch, listing, partition, device, gpus):
    monkeypatch.setenv("SIMMT_DEVICE", device)
    monkeypatch.setattr(slurm, "_ask", lambda *command: listing)
    assert slurm.Slurm._offered_gpus(JobOptions(partition=partition)) == gpus
