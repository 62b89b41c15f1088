"""A tuned translator under wait-3, beside release 0.2.0's loop over `generate`."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from benchmarks.decoding import K, stream_waits
from benchmarks.race import BASELINE
from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.model import Translator
from simmt.pipeline.corpus.multi30k import Multi30k

SENTENCES, STREAMED, CHECKED = 200, 50, 20
OLD_LOOP = """
import json, sys, time, torch
from pathlib import Path
from simmt.pipeline.augmentation.hub import HubModel, HubTranslator

name, langs, device, lines, k = json.load(sys.stdin)
loop = HubTranslator(HubModel(name=name), tuple(langs), Path(), torch.device(device))
loop.translate(lines[:1], k)
wall, cpu = time.perf_counter(), time.process_time()
words = sum(len(each.tokens) for each in loop.translate(lines, k))
print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, words]))
"""


def tuned(device: torch.device, model: Path, multi30k: Path, old: Path) -> dict[str, Any]:
    """That loop can run only the untuned model, so the sides have one size but write other words.

    Their counts of words show that the work is alike, and ours are checked by the plain network.
    """
    translator = Translator.load(model, device)
    if not (hub := translator.model.network.config.hub):
        raise InputError(f"{model} did not begin as a pretrained translator. Name a tuned T5.")
    langs = translator.source_lang, translator.target_lang
    lines = Multi30k(multi30k).text("test_2016_flickr", langs[0])[:SENTENCES]
    test, images = [tokenize(line, langs[0]) for line in lines], [None] * len(lines)
    done = subprocess.run(
        [sys.executable, "-c", OLD_LOOP],
        input=json.dumps([hub.name, langs, str(device), lines, K]).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": str(old.resolve() / "src")},
    )
    if done.returncode:
        raise InputError(f"The loop of {old} failed, with the message above.")
    old_wall, old_cpu, old_words = json.loads(done.stdout)

    translator.translate(test[:1], K, images[:1])
    wall, cpu = time.perf_counter(), time.process_time()
    made = translator.translate(test, K, images)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    with patch("simmt.model.translator.predictor_for", lambda network, _: network):
        plain = Translator(translator.model).translate(test[:CHECKED], K, images[:CHECKED])
    return {
        "times_as_fast": old_wall / wall,
        "by_cpu": old_cpu / cpu,
        "sentences_a_second": len(test) / wall,
        "words": sum(len(each.words) for each in made),
        f"{BASELINE}_words": old_words,
        "same_as_plain": sum(a == b for a, b in zip(plain, made, strict=False)) / len(plain),
        **stream_waits(translator, test[:STREAMED], [[]] * STREAMED),
    }
