"""Time and peak memory of storing features and of training, at multiples of Multi30k's size.

    ./run python -m benchmarks.scale SCRATCH_FOLDER --times 1 10

Text and features are generated. At ten times, the full width takes 44 GB of disk.
Every size trains for the same steps, on batches drawn from its whole corpus. So the last two rows
show what a larger corpus adds to the start and to each step.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simmt.features import Regions
from simmt.features.store import write_store
from simmt.pipeline.runtime.cache import FEWEST_TIMED

TRAIN_SENTENCES, VAL_SENTENCES, REGIONS = 29_000, 1_014, 36
VOCABULARIES = {"en": 9_793, "de": 18_042}


def write_inputs(folder: Path, times: float, width: int) -> None:
    rng = np.random.default_rng(0)
    sizes = {"train": int(TRAIN_SENTENCES * times), "val": VAL_SENTENCES}
    for name in ("raw", "image_splits"):
        (folder / "text" / name).mkdir(parents=True)
    for split, size in sizes.items():
        names = "".join(f"{split}{row}\n" for row in range(size))
        (folder / f"text/image_splits/{split}.txt").write_text(names)
        lengths = 4 + rng.poisson(9, size)
        for lang, words in VOCABULARIES.items():
            # Zipf's law, as in real text.
            ranks = (words ** rng.random(length) for length in lengths)
            lines = ("W" + " w".join(map(str, each.astype(int))) + ".\n" for each in ranks)
            with (folder / f"text/raw/{split}.{lang}").open("w") as file:
                file.writelines(lines)

    def images() -> Iterator[tuple[str, Regions]]:
        pool = rng.random((1000 + REGIONS, width)).astype(np.float16)
        for split, size in sizes.items():
            for row in range(size):
                yield f"{split}{row}", Regions(pool[row % 1000 :][:REGIONS], (0, 0))

    provenance = {"settings": {"detector": "imported"}, "weights_digest": "generated"}
    write_store(folder / "generated.h5", images(), provenance)


def measure(command: list[str], cwd: Path) -> tuple[float, float]:
    """Seconds, and the peak resident GB of the largest process."""
    start = time.monotonic()
    process = subprocess.Popen(command, cwd=cwd, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e9


def run(folder: Path, times: float, options: argparse.Namespace) -> None:
    def step(name: str, *command: str, cwd: Path = folder / "study") -> None:
        seconds, peak = measure([sys.executable, "-m", *command], cwd)
        print(f"| {times:g} | {name} | {seconds:.0f} | {peak:.2f} |", flush=True)

    os.environ["SIMMT_WORK"] = str(folder / "work")  # a user's own might hold the finished work
    generate = ["--generate", "--times", str(times), "--width", str(options.width)]
    step("generate and store", "benchmarks.scale", str(folder), *generate, cwd=Path())
    settings = ["corpus.splits={train: train, val: val}", "train.minutes=null"]
    settings += ["pretrained={}", "text_systems={}", "image_systems={mmt: {}}"]
    settings += [f"train.steps={options.steps}"]
    init = "simmt init study --preset fast --langs de --multi30k text --features generated.h5"
    measure([*init.split(), *(f"--set={each}" for each in settings)], folder)
    for stage in ("text", "sentences", "vocabulary"):
        step(stage, f"simmt.pipeline.stages.{stage}")
    # The stage would copy the store, and need the disk twice.
    store = folder / "study/data/derived/features/imported/detected.h5"
    store.parent.mkdir(parents=True)
    store.symlink_to(folder / "generated.h5")
    step("train_image", "simmt.pipeline.stages.train", "models", "mmt", "de", "1", "imported")
    (timing,) = (folder / "work/timings").iterdir()
    a_step = float(timing.read_text())
    print(f"| {times:g} | a step, with its share of one validation | {a_step:.3f} | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--times", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--width", type=int, default=2048, help="of a feature vector")
    parser.add_argument("--steps", type=int, default=100, help="to train; default: 100")
    parser.add_argument("--generate", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.steps < FEWEST_TIMED:
        parser.error(f"--steps must be {FEWEST_TIMED} or more.")
    if options.generate:
        write_inputs(options.scratch, options.times[0], options.width)
        return
    print("| Times Multi30k | Step | Seconds | Peak GB |\n|---|---|---|---|")
    for times in options.times:
        with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
            run(Path(folder).resolve(), times, options)


if __name__ == "__main__":
    main()
