"""Policies on a trained model, since one with random weights never learns when to read."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from operator import sub
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks.race import BASELINE, Race, row
from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.model import Translator
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.plan import paths

LEARNT, FIXED = "wait-learnt-10", "wait-3"
STREAMED_SENTENCES = 20
CHECKOUT = Path(__file__).parents[1]
TEXT_ONLY = {
    "align": [],
    "features": {},
    "pretrained": {},
    "text_systems": {"nmt": {"regime": "multi-path", "learn_policy": True}},
    "image_systems": {},
    "fine_tune": {"parents": [], "recipes": {}},
}


def learnt(race: Race, model: Path, multi30k: Path) -> dict[str, Any]:
    """The baseline is wait-3, on the same model and test2016."""
    translator = Translator.load(model, race.device)
    lang = translator.source_lang
    test = [tokenize(line, lang) for line in Multi30k(multi30k).text("test_2016_flickr", lang)]
    images, made = [None] * len(test), {}

    def turn(policy: str) -> float:
        made[policy] = translator.translate(test, regions=images, policy=policy)
        return len(test)

    sides = {BASELINE: lambda: partial(turn, FIXED), "ours": lambda: partial(turn, LEARNT)}
    figures, same = race.run(sides, uncounted=sides), []
    for words, in_batch in zip(test[:STREAMED_SENTENCES], made[LEARNT], strict=False):
        stream = translator.stream(regions=[], policy=LEARNT)
        for word in words:
            stream.push(word)
        stream.finish()
        same.append(stream.translation == in_batch)
    result = row(figures, "ours", "sentences", race.matmul_rate())
    return result | {"same_as_streams": sum(same) / len(same)}


def evaluate(model: Path, multi30k: Path, old: Path, scratch: Path) -> dict[str, Any]:
    """The whole stage, once, with the splits and the policies of the old preset `fast`."""
    lang = Translator.load(model).target_lang
    preset = YAML(typ="safe").load(old / "pipeline/workspace/presets/fast.yaml")
    params = preset | TEXT_ONLY | {"langs": [lang]}
    del params["train_if_text_only"]  # only `simmt init` reads it
    params["inputs"]["multi30k"] = str(multi30k.resolve())
    seconds: dict[str, float] = {}
    written = {}
    for side, checkout in {BASELINE: old, "ours": CHECKOUT}.items():
        run = _workspace(scratch / side, checkout, params)
        shutil.copytree(model, scratch / side / paths.MODELS / lang / "nmt-1")
        before = os.times()
        run("evaluate", lang)
        _, _, user, system, wall = map(sub, os.times(), before)
        seconds |= {f"{side}_seconds": wall, f"{side}_cpu_seconds": user + system}
        files = sorted((scratch / side / paths.evaluation(lang)).rglob("translation.txt"))
        written[side] = [line for file in files for line in file.read_text("utf-8").splitlines()]
    same = sum(one == other for one, other in zip(*written.values(), strict=True))
    return {
        "times_as_fast": seconds[f"{BASELINE}_seconds"] / seconds["ours_seconds"],
        "by_cpu": seconds[f"{BASELINE}_cpu_seconds"] / seconds["ours_cpu_seconds"],
        **seconds,
        "policies": len(params["evaluate"]["policies"]),
        "same_translations": same / len(written["ours"]),
    }


def _workspace(root: Path, checkout: Path, params: dict[str, Any]) -> Callable[..., None]:
    """With its text ready. Returns what runs one of the checkout's stages in it."""
    (root / params["inputs"]["images"]).mkdir(parents=True)
    YAML(typ="safe").dump(params, root / "params.yaml")
    variables = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src"), "SIMMT_WORK": ".work"}

    def run(stage: str, *arguments: str) -> None:
        command = [sys.executable, "-m", f"simmt.pipeline.stages.{stage}", *arguments]
        if subprocess.run(command, cwd=root, env=variables, stdout=sys.stderr).returncode:
            raise InputError(f"The stage {stage} of {checkout} failed, with the message above.")

    for stage in ("text", "sentences", "vocabulary"):
        run(stage)
    return run
