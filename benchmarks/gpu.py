"""Check simmt's CUDA code on this machine's GPU, and print its speed there.

Example: ./run python -m benchmarks.gpu data/images --multi30k data/multi30k
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import torch

from simmt.common.console import plain_errors
from simmt.common.errors import InputError
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.runtime.machine import Machine

ROOT = Path(__file__).resolve().parent.parent
TESTS = ("tests/model", "tests/features/test_butd.py", "tests/pipeline/training")
BENCHMARKS = (
    ("train-tiny", "train-base", "rounding-tiny", "rounding-base", "stream-tiny"),
    ("whole-tiny", "whole-base"),  # apart, since CTranslate2 needs CUDA libraries of its own
    ("butd", "gold", "detr"),
)
MOST_IMAGES = 3000
SHORT_RUN = 4  # has so many times fewer images


def succeeds(*arguments: object, folder: Path | None = None) -> bool:
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=folder).returncode == 0


def extraction_rate(images: list[Path], weights: Path, scratch: Path) -> float | None:
    """Of `simmt extract`. The difference between two runs leaves out the time to start."""
    counts, seconds = (len(images) // SHORT_RUN, len(images)), []
    for count in counts:
        options = ("--weights", weights, "--precision", "auto", "--out", scratch / f"{count}.h5")
        command = [Path(sys.executable).with_name("simmt"), "extract", *images[:count], *options]
        start = time.perf_counter()
        if subprocess.run([*map(str, command)]).returncode:
            return None
        seconds.append(time.perf_counter() - start)
    return (counts[1] - counts[0]) / (seconds[1] - seconds[0])


def failed_parts(options: argparse.Namespace, scratch: Path) -> list[str]:
    images = [*find_images([options.images]).values()][:MOST_IMAGES]
    if len(images) < SHORT_RUN:
        raise InputError(f"{options.images} holds too few pictures. Name a folder with hundreds.")
    failed = []
    if not succeeds("pytest", "-q", "-n0", "-k", "cuda or gpu", *TESTS, folder=ROOT):
        failed.append("the tests")
    given = [f"--{key}={path}" for key in ("multi30k", "weights") if (path := vars(options)[key])]
    failed += [", ".join(each) for each in BENCHMARKS if not succeeds("benchmarks", *each, *given)]
    if not find_spec("detectron2"):
        return [*failed, "simmt extract, which needs detectron2"]

    from benchmarks.stock_butd import write_random_weights

    weights = options.weights or write_random_weights(scratch / "butd.safetensors")
    if (rate := extraction_rate(images, weights, scratch)) is None:
        return [*failed, "simmt extract"]
    print(f"simmt extract: {rate:.3g} images/s, on {len(images):,} images")
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.gpu",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("images", type=Path, help=f"a folder of JPEGs; {MOST_IMAGES} are enough")
    parser.add_argument("--multi30k", type=Path, help="default: data/multi30k")
    parser.add_argument("--weights", type=Path, help="BUTD's; default: random")
    options = parser.parse_args()
    with plain_errors(), tempfile.TemporaryDirectory() as scratch:
        if (device := Machine.from_environment(os.environ).device).type != "cuda":
            raise InputError("torch finds no GPU here. For a CPU, run `python -m benchmarks`.")
        print(f"{torch.cuda.get_device_name(device)}, with torch {torch.__version__}", flush=True)
        if failed := failed_parts(options, Path(scratch)):
            raise InputError(f"These parts failed, as shown above: {'; '.join(failed)}.")
        print("Every part ran without an error.")


if __name__ == "__main__":
    main()
