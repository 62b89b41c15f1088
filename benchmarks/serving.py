"""Time the server: many streams at once, each typing test2016 at a steady pace.

With no MODEL, it serves the tiny image model with random weights, made to write a word for each
that it reads. docs/results.md explains the figures.

Example: ./run python -m benchmarks.serving results/models/de/nmt-1
"""

import argparse
import asyncio
import json
import multiprocessing
import random
import re
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import replace
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import psutil
import torch
from PIL import Image
from websockets.asyncio.client import connect

from benchmarks.__main__ import MULTI30K_PLACES
from benchmarks.decoding import K, as_long_as_the_source, endless
from benchmarks.workload import SHAPES, Workload
from simmt.common.console import plain_errors
from simmt.common.errors import InputError
from simmt.features.detectors import open_extractor
from simmt.features.settings import ExtractorSettings
from simmt.model.folder import write_model
from simmt.pipeline.cli.serve import serve
from simmt.pipeline.corpus.multi30k import Multi30k

TARGET_MS = 50

Waits = list[
    tuple[float, int]
]  # for each source word: milliseconds, and the words that it released


def write_random_model(workload: Workload, folder: Path) -> Path:
    device = torch.device("cpu")
    noise = open_extractor(ExtractorSettings(detector="noise", width=workload.store.width), device)
    model = endless(workload.model(SHAPES["tiny"], device))
    folder.mkdir()
    write_model(replace(model, features=noise.provenance() | {"dtype": "float16"}), folder)
    return folder


def _serve(model: Path, is_random: bool, streams: int, output: socket.socket) -> None:
    with (
        plain_errors(),
        as_long_as_the_source() if is_random else nullcontext(),
        redirect_stdout(output.makefile("w")),
    ):
        serve([model], port=0, max_streams=streams)


@contextmanager
def served(model: Path, is_random: bool, streams: int) -> Iterator[tuple[str, psutil.Process]]:
    """`simmt serve` in a process of its own, and its address."""
    ours, theirs = socket.socketpair()
    process = multiprocessing.get_context("spawn").Process(
        target=_serve, args=(model, is_random, streams, theirs)
    )
    process.start()
    theirs.close()
    try:
        with ours, ours.makefile() as output:
            if not (address := output.readline().strip()):
                raise InputError(f"The server of {model} did not start. Its reason is above.")
            yield address, psutil.Process(process.pid)
    finally:
        process.terminate()
        process.join()


def picture_query(address: str) -> str:
    """What a stream's address needs if the model sees pictures. Any picture costs the same."""
    fetch = build_opener(ProxyHandler({})).open
    if not json.load(fetch(f"{address}about"))["models"][0]["needs_picture"]:
        return ""
    Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 50).save(file := BytesIO(), "PNG")
    return f"&picture={json.load(fetch(Request(f'{address}pictures', file.getvalue())))['id']}"


async def typist(address: str, words: list[str], start: float, pace: float) -> Waits:
    """A wait starts when the word was due, so a slow server cannot slow its clients down."""
    due = [start + number / pace for number in range(len(words))]
    async with connect(address, proxy=None, ping_interval=None) as stream:

        async def send() -> None:
            for word, moment in zip(words, due, strict=True):
                await asyncio.sleep(moment - time.monotonic())
                await stream.send(json.dumps({"text": word}))

        sending, waits = asyncio.create_task(send()), []
        for moment in due:
            answer = json.loads(await stream.recv())
            if "detail" in answer:
                raise InputError(f"The server refused a stream: {answer['detail']}")
            written = sum(word != "\n" for word in answer["words"])
            waits.append((1000 * (time.monotonic() - moment), written))
        await sending
    return waits


async def typists(address: str, lines: list[str], options: argparse.Namespace) -> Waits:
    rng, start, tasks = random.Random(0), time.monotonic() + 1, []
    for _ in range(options.streams):
        words = cycle(re.findall(r"\S+\s+", "\n".join(rng.sample(lines, len(lines))) + "\n"))
        typed = list(islice(words, round(options.seconds * options.pace)))
        offset = 0 if options.together else rng.random() / options.pace
        tasks.append(typist(address, typed, start + offset, options.pace))
    return [wait for waits in await asyncio.gather(*tasks) for wait in waits]


def figures(milliseconds: Any) -> dict[str, float]:
    median, p95, longest = np.percentile(milliseconds, [50, 95, 100]).round(1).tolist()
    within = float(np.mean(np.asarray(milliseconds) <= TARGET_MS).round(4))
    return {
        "count": len(milliseconds),
        "median_ms": median,
        "p95_ms": p95,
        "longest_ms": longest,
        f"share_within_{TARGET_MS}_ms": within,
    }


def measure(
    model: Path, is_random: bool, lines: list[str], options: argparse.Namespace
) -> dict[str, Any]:
    with served(model, is_random, options.streams) as (address, process):
        query = f"wait_k={K}&attention={options.attention}{picture_query(address)}"
        process.cpu_percent()
        waits = asyncio.run(typists(f"ws{address[4:]}stream?{query}", lines, options))
        cores = process.cpu_percent() / 100
    milliseconds, written = zip(*waits, strict=True)
    return {
        "source_words": figures(milliseconds),
        "target_words": figures(np.repeat(milliseconds, written)),
        "server_cores": round(cores, 2),
    }


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.serving",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("model", nargs="?", type=Path, metavar="MODEL", help="a model's folder")
    parser.add_argument("--streams", type=int, default=32, help="default: 32")
    parser.add_argument("--pace", type=float, default=5, help="words a second in each; default: 5")
    parser.add_argument("--seconds", type=float, default=30, help="default: 30")
    parser.add_argument("--together", action="store_true", help="all type at the same instants")
    parser.add_argument("--attention", action="store_true", help="ask for it, as the page does")
    parser.add_argument("--multi30k", type=Path, help=f"default: {MULTI30K_PLACES[0]}")
    options = parser.parse_args(arguments)
    if options.streams < 1 or options.pace <= 0 or options.seconds * options.pace <= K:
        parser.error(f"There must be a stream, and time for it to type over {K} words.")
    return options


def main() -> None:
    options = parse_options()
    with plain_errors(), tempfile.TemporaryDirectory() as folder:
        multi30k = options.multi30k or next(filter(Path.is_dir, MULTI30K_PLACES), None)
        if multi30k is None:
            raise InputError("This benchmark needs Multi30k. Name its folder with --multi30k.")
        lines, scratch = Multi30k(multi30k).text("test_2016_flickr", "en"), Path(folder)
        model = options.model or write_random_model(Workload.make(multi30k, scratch), scratch / "m")
        print(json.dumps(measure(model, not options.model, lines, options), indent=2))


if __name__ == "__main__":
    main()
