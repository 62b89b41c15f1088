import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.shared import SHARED

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test files run two at a time
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """`made_once(name, make)` is a folder that `make` fills once for all of xdist's workers."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def folder(name, make):
        root, done = shared / name, shared / f"{name}.done"
        with FileLock(shared / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(root, ignore_errors=True)
                root.mkdir()
                make(root)
                done.touch()
        return root

    return folder


@pytest.fixture(scope="session")
def seeded_checkpoint(made_once):
    """The stand-in for the Visual Genome weights that the golden outputs were made with."""
    reference = SHARED / "reference" / "butd"
    script = [sys.executable, reference / "seeded_weights.py", reference / "checkpoint-keys.json"]

    def make(root):
        subprocess.run([*script, root / "seeded.pkl"], check=True, capture_output=True)

    return made_once("seeded-weights", make) / "seeded.pkl"


@pytest.fixture(scope="session")
def small_checkpoint(tmp_path_factory):
    """A narrow BUTD network with random weights."""
    import torch

    from simmt.features.butd.checkpoint import Architecture, Checkpoint, write_checkpoint
    from simmt.features.butd.network import FasterRcnn

    sizes = Architecture((1, 1, 1, 1), 2, 8, (16, 32), (1.0,), 3, 3, 2, 64, 96, 50)
    torch.manual_seed(0)
    tensors = FasterRcnn(sizes, sizes.proposals).state_dict()
    tensors["backbone.stem.conv1.weight"] *= 0.02
    path = tmp_path_factory.mktemp("weights") / "small.safetensors"
    write_checkpoint(path, Checkpoint(tensors, sizes, ["cat", "dog", "<b>"]))
    return path
