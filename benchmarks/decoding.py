"""Translating test2016. Weights are random, so every side is made to write a word for each read."""

import importlib.util
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.plain_transformer import PlainTransformer
from benchmarks.race import BASELINE, Race, Turn, row
from benchmarks.workload import RepeatedRegions, Workload
from simmt.model import Translator
from simmt.model.config import Shape
from simmt.model.fast.choice import Precision
from simmt.model.folder import Model
from simmt.model.vocabulary import EOS

K = 3
STREAMED_SENTENCES = 300


@contextmanager
def as_long_as_the_source() -> Iterator[None]:
    with patch("simmt.model.decoding.output_limit", lambda ids_read, config: ids_read):
        yield


def endless(model: Model) -> Model:
    model.network.eval().output_bias.data[EOS] = -1e4
    return model


def decoding(race: Race, workload: Workload, shape: Shape, sample: int) -> dict[str, Any]:
    """The baseline translates `sample` sentences, evenly spread over the lengths."""
    test, device = workload.test, race.device
    regions = RepeatedRegions(workload.store, len(test))
    by_length = sorted(range(len(test)), key=lambda line: len(test[line]))
    lines = [by_length[(2 * part + 1) * len(test) // (2 * sample)] for part in range(sample)]
    made: dict[str, list[list[str]]] = {}

    def baseline() -> Turn:
        model = endless(workload.model(shape, device))
        plain, source, target = (
            PlainTransformer(model.network),
            model.source_vocabulary,
            model.target_vocabulary,
        )
        images = [torch.tensor(regions[line], device=device).float() for line in lines]

        def turn() -> float:
            made[BASELINE] = [
                target.decode(plain.translate(source.encode(test[line]), image, K))
                for line, image in zip(lines, images, strict=True)
            ]
            return len(lines)

        return turn

    def ours() -> Turn:
        translator = Translator(endless(workload.model(shape, device)))

        def turn() -> float:
            translations = translator.translate(test, K, regions)
            made["ours"] = [translations[line].words for line in lines]
            return len(translations)

        return turn

    with as_long_as_the_source():
        figures = race.run({BASELINE: baseline, "ours": ours}, uncounted=["ours"])
    same = sum(one == other for one, other in zip(*made.values(), strict=True))
    result = row(figures, "ours", "sentences", race.matmul_rate())
    return result | {"same_translations": same / sample}


def whole_sentences(
    race: Race, workload: Workload, shape: Shape, scratch: Path, precision: Precision = "float32"
) -> dict[str, Any]:
    """Text-only greedy decoding, with CTranslate2 as the baseline."""
    if importlib.util.find_spec("ctranslate2") is None:
        return {"skipped": "ctranslate2 is not installed"}
    from benchmarks.ctranslate import fastest_turn

    def model() -> Model:
        return endless(workload.model(shape, race.device, images=False))

    def ours() -> Turn:
        translator = Translator(model(), precision=precision)
        return lambda: len(translator.translate(workload.test))

    sides = {
        BASELINE: lambda: fastest_turn(model(), workload.test, precision, scratch),
        "ours": ours,
    }
    with as_long_as_the_source():
        return row(race.run(sides, uncounted=sides), "ours", "sentences", race.matmul_rate())


def stream(device: torch.device, workload: Workload, shape: Shape) -> dict[str, Any]:
    translator = Translator(endless(workload.model(shape, device)))
    regions = RepeatedRegions(workload.store, STREAMED_SENTENCES)
    with as_long_as_the_source():
        return stream_waits(translator, workload.test[:STREAMED_SENTENCES], regions)


def stream_waits(
    translator: Translator, sentences: list[list[str]], regions: Sequence[Any]
) -> dict[str, Any]:
    """The wait for each target word, which is the whole of the call that releases it."""
    waits, pushed = [], []
    for line, words in enumerate(sentences):
        opened = translator.stream(K, regions[line])
        for word in (*words, None):
            start = time.perf_counter()
            released = opened.push(word) if word else opened.finish()
            milliseconds = 1000 * (time.perf_counter() - start)
            waits += [milliseconds] * len(released)
            pushed += [milliseconds] * len(released) if word else []
    return {
        "median_ms": median(waits),
        "p95_ms": float(np.percentile(waits, 95)),
        "push_p95_ms": float(np.percentile(pushed, 95)),
    }
