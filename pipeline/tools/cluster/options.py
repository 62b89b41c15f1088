"""What the user asks of `simmt repro`. None of it reaches DVC."""

import os
from dataclasses import dataclass, field

from simmt.common.errors import InputError


@dataclass(frozen=True)
class Options:
    """None leaves a choice to the backend, or to the cluster."""

    jobs: int | None = None
    gpus: int | None = None
    cpus: int | None = None
    partition: str | None = None
    account: str | None = None
    time: str | None = None
    memory: str | None = None
    sbatch: list[str] = field(default_factory=list)

    @property
    def mention_slurm(self) -> bool:
        return any((self.partition, self.account, self.time, self.memory, self.sbatch))

    def threads(self, default: int) -> int:
        """The thread count decides a model's last bits, so follow what `dvc repro` would."""
        usual = os.environ.get("OMP_NUM_THREADS", "")
        return self.cpus or (int(usual) if usual.isdecimal() else 0) or default


def check_cuda_build() -> None:
    import torch

    if not torch.backends.cuda.is_built():
        raise InputError(
            "Jobs would get a GPU, but this torch has no CUDA. Install a build that has "
            "(`SIMMT_BUILD=cuda ./run ...`), or give --gpus 0."
        )
