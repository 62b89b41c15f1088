"""Time each fast path beside its baseline. docs/performance.md explains the figures.

Example: ./run python -m benchmarks train-tiny decode-tiny --json
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import torch

from benchmarks.decoding import decoding, stream, whole_sentences
from benchmarks.race import BASELINE, Race
from benchmarks.training import training
from benchmarks.workload import SHAPES, Workload
from simmt.common.console import notice, plain_errors
from simmt.common.errors import InputError
from simmt.features.images import load_image
from simmt.pipeline.runtime.machine import Machine, reuse_freed_memory

DETECTION = ("butd", "butd-int8", "butd-float16")
MODELS = tuple(f"{job}-{size}" for job in ("train", "decode", "whole") for size in SHAPES)
NAMES = (*DETECTION, "gold", *MODELS, "stream-tiny")
MULTI30K_PLACES = (Path("data/multi30k"), Path("../shared/data/multi30k"))
# What takes the baseline some seconds on two cores.
STEPS = {"tiny": 20, "base": 3}
SAMPLED_SENTENCES = {"tiny": 40, "base": 10}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "names", nargs="*", help=f"of {', '.join(NAMES)}; whole-* run only if named"
    )
    parser.add_argument("--json", action="store_true", help="print every figure, as JSON")
    parser.add_argument("--rounds", type=int, default=3, help="timed turns of each side")
    parser.add_argument("--same-allocator", action="store_true", help="simmt's, on both sides")
    parser.add_argument("--multi30k", type=Path, help=f"default: {MULTI30K_PLACES[0]}")
    parser.add_argument("--weights", type=Path, help="BUTD's; default: random")
    parser.add_argument("--image", type=Path, help="default: random blotches")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in NAMES]:
        parser.error(f"{unknown[0]} is not a benchmark. Choose among {', '.join(NAMES)}.")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more.")
    return options


def time_features(
    race: Race, names: list[str], options: argparse.Namespace, scratch: Path
) -> dict[str, Any]:
    from benchmarks import extraction  # only these need detectron2

    pixels = load_image(options.image) if options.image else extraction.random_image()
    weights = options.weights or extraction.write_random_weights(scratch / "butd.safetensors")
    results: dict[str, Any] = {}
    if detectors := [name for name in names if name in DETECTION]:
        results |= extraction.detection(race, detectors, weights, pixels)
    if "gold" in names:
        results |= extraction.gold(race, weights, pixels)
    return results


def time_model(race: Race, name: str, workload: Workload, scratch: Path) -> dict[str, Any]:
    job, size = name.split("-")
    if job == "train":
        steps = 100 if race.device.type == "cuda" else STEPS[size]
        return training(race, workload, SHAPES[size], steps)
    if job == "decode":
        return decoding(race, workload, SHAPES[size], SAMPLED_SENTENCES[size])
    if job == "whole":
        return whole_sentences(race, workload, SHAPES[size], scratch)
    reuse_freed_memory(os.environ)
    return stream(race.device, workload, SHAPES[size])


def measure(options: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    race = Race(Machine.from_environment(os.environ).device, options.rounds, options.same_allocator)
    unsuited = "butd-int8" if race.device.type == "cuda" else "butd-float16"
    names = options.names or [n for n in NAMES if n != unsuited and not n.startswith("whole")]
    features = [name for name in names if name in (*DETECTION, "gold")]
    results = {}
    if models := [name for name in names if name not in features]:
        multi30k = options.multi30k or next(filter(Path.is_dir, MULTI30K_PLACES), None)
        if multi30k is None:
            raise InputError("These benchmarks need Multi30k. Name its folder with --multi30k.")
        workload = Workload.make(multi30k, scratch)
        for name in models:
            notice(name)
            results[name] = time_model(race, name, workload, scratch)
    if features:
        notice(", ".join(features))
        results |= time_features(race, features, options, scratch)
    threads, gflops = torch.get_num_threads(), race.matmul_rate() / 1e9
    about = {"device": str(race.device), "threads": threads, "matmul_gflops": gflops}
    return {name: results[name] for name in names} | {"machine": about}


def describe(result: dict[str, Any]) -> str:
    def side(name: str) -> str:
        figures = result[name]
        share = f"{each:.0%} of matmul, " if (each := figures["matmul_share"]) else ""
        return f"{name} {figures['rate']:.4g} {result['unit']} ({share}{figures['peak_gb']:.2f} GB)"

    parts = [f"{result['ratio']:.2f}x", side("ours"), side(BASELINE)] if "ratio" in result else []
    for key, value in result.items():
        if key not in ("ratio", "ratios", "unit", "ours", BASELINE):
            parts.append(f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}")
    return "; ".join(parts)


def main() -> None:
    options = parse_options()
    with plain_errors(), tempfile.TemporaryDirectory() as scratch:
        results = measure(options, Path(scratch))
    lines = (f"{name}: {describe(result)}" for name, result in results.items())
    print(json.dumps(results, indent=2) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
