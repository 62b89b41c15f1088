"""Time each fast path beside its baseline. docs/results.md explains the figures.

Example: ./run python -m benchmarks train-tiny decode-tiny --json
"""

import argparse
import json
import os
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.decoding import decoding, stream, whole_sentences
from benchmarks.demo import demo
from benchmarks.policies import evaluate, learnt
from benchmarks.race import BASELINE, Race
from benchmarks.rounding import rounding
from benchmarks.step_calls import step_calls
from benchmarks.training import training
from benchmarks.tuned import tuned
from benchmarks.workload import SHAPES, Workload
from simmt.common.console import notice, plain_errors
from simmt.common.errors import InputError
from simmt.features.images import load_image
from simmt.pipeline.runtime.machine import Machine

FEATURES = ("butd", "gold", "detr")
MODELS = tuple(
    f"{job}-{size}" for job in ("train", "decode", "whole", "rounding") for size in SHAPES
)
INT8 = tuple(f"whole-{size}-int8" for size in SHAPES)
# These run only when named, with the options that they need.
TRAINED = {
    "learnt": ("model",),
    "evaluate": ("model", "old"),
    "t5": ("model", "old"),
    "demo": ("old",),
}
NAMES = (*FEATURES, *MODELS, *INT8, "stream-tiny", "step-calls")
UNSUITED = {"cuda": INT8}
MULTI30K_PLACES = (Path("data/multi30k"), Path("../shared/data/multi30k"))
# What takes the baseline some seconds on two cores.
STEPS = {"tiny": 20, "base": 3}
SAMPLED_SENTENCES = {"tiny": 40, "base": 10}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    known = ", ".join([*NAMES, *TRAINED])
    parser.add_argument(
        "names", nargs="*", help=f"of {known}; default: all without --model or --old"
    )
    parser.add_argument("--json", action="store_true", help="print every figure, as JSON")
    parser.add_argument("--rounds", type=int, default=3, help="timed turns of each side")
    parser.add_argument("--multi30k", type=Path, help=f"default: {MULTI30K_PLACES[0]}")
    parser.add_argument("--weights", type=Path, help="BUTD's; default: random")
    parser.add_argument("--image", type=Path, help="default: random blotches")
    parser.add_argument("--model", type=Path, help="text-only with a learnt policy, or a tuned T5")
    parser.add_argument("--old", type=Path, help="a checkout of release 0.2.0")
    precisions = ("auto", "float32", "bfloat16", "float16")
    parser.add_argument("--precision", choices=precisions, default="auto", help="of our features")
    options = parser.parse_args()
    for name in options.names:
        if name not in (*NAMES, *TRAINED):
            parser.error(f"{name} is not a benchmark. Choose among {known}.")
        if lacking := [each for each in TRAINED.get(name, ()) if not getattr(options, each)]:
            parser.error(f"The benchmark {name} needs a folder. Name it with --{lacking[0]}.")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more.")
    return options


def time_features(
    race: Race, names: list[str], options: argparse.Namespace, scratch: Path
) -> dict[str, Any]:
    from benchmarks import extraction

    pixels = load_image(options.image) if options.image else extraction.random_image()
    results, weights = {}, options.weights
    for name in names:
        if name == "detr":
            results[name] = extraction.detr(race, None, pixels, options.precision)
            continue
        from benchmarks.stock_butd import write_random_weights  # only these need detectron2

        weights = weights or write_random_weights(scratch / "butd.safetensors")
        results[name] = extraction.butd(race, name == "gold", weights, pixels, options.precision)
    return results


def time_model(race: Race, name: str, workload: Workload, scratch: Path) -> dict[str, Any]:
    if name == "step-calls":
        return step_calls(workload, SHAPES["tiny"])
    job, size, *_ = name.split("-")
    if job == "train":
        steps = 100 if race.device.type == "cuda" else STEPS[size]
        return training(race, workload, SHAPES[size], steps)
    if job == "rounding":
        return rounding(race.device, workload, SHAPES[size])
    if job == "decode":
        return decoding(race, workload, SHAPES[size], SAMPLED_SENTENCES[size])
    if job == "whole":
        return whole_sentences(
            race, workload, SHAPES[size], scratch, "int8" if name in INT8 else "float32"
        )
    return stream(race.device, workload, SHAPES[size])


def measure(options: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    race = Race(Machine.from_environment(os.environ).device, options.rounds)
    names = options.names or [n for n in NAMES if n not in UNSUITED.get(race.device.type, ())]
    features = [name for name in names if name in FEATURES]
    results = {"demo": demo(options.old, scratch)} if "demo" in names else {}
    if models := [name for name in names if name not in (*features, *results)]:
        multi30k = options.multi30k or next(filter(Path.is_dir, MULTI30K_PLACES), None)
        if multi30k is None:
            raise InputError("These benchmarks need Multi30k. Name its folder with --multi30k.")
        workload = cache(partial(Workload.make, multi30k, scratch))
        for name in models:
            notice(name)
            if name == "learnt":
                results[name] = learnt(race, options.model, multi30k)
            elif name == "t5":
                results[name] = tuned(race.device, options.model, multi30k, options.old)
            elif name == "evaluate":
                results[name] = evaluate(options.model, multi30k, options.old, scratch)
            else:
                results[name] = time_model(race, name, workload(), scratch)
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
        if "ratio" not in result or key not in ("ratio", "ratios", "unit", "ours", BASELINE):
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
