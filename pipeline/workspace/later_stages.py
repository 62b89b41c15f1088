"""Giving an older `dvc.yaml` the stages for added text, and keeping its finished stages current."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from simmt.common.errors import InputError
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.parsing import PARAMS_FILE
from simmt.pipeline.plan.plan import stage_call
from simmt.pipeline.runtime.declaration import PIPELINE_FILE

MARK_ADDED = "mark_added"
LATER_STAGES = (MARK_ADDED, "train_teacher", "add_text", "train_phrase_based")
# Every training now depends on its language's added text, and a new model may learn a vocabulary.
START_MODELS = ("pretrain", "train_text", "train_image")
READ_ADDED = (*START_MODELS, "fine_tune")
ADDED, MARK, VOCABULARY = "data/derived/added/{}", ".lang", "vocabulary"


def add_later_stages(pipeline: Any, shipped: Any) -> None:
    if taken := [name for name in LATER_STAGES if name in pipeline["stages"]]:
        raise InputError(
            f"simmt needs the name `{taken[0]}` for a stage. Rename yours in {PIPELINE_FILE}."
        )
    pipeline["stages"].update({name: shipped["stages"][name] for name in LATER_STAGES})
    pipeline.insert(0, "vars", [*pipeline.pop("vars", []), *shipped["vars"]])


def add_later_inputs(name: str, stage: Any) -> None:
    """To one of simmt's stages. The note of its code stays its last dep."""
    folder, deps = ADDED.format("${item.lang}"), stage.get("deps") or []
    if name in READ_ADDED and "${item.lang}" in str(stage.get("cmd")):
        for dep in (f"{folder}/{MARK}", folder):
            deps.insert(len(deps) - 1, dep)
    if name in START_MODELS and VOCABULARY not in stage.setdefault("params", []):
        stage["params"].insert(0, VOCABULARY)
    if name == "report":
        deps.insert(len(deps) - 1, str(paths.JUDGEMENTS))


def record_later_inputs(entries: Mapping[str, Any]) -> None:
    """In the lock file's entries, as the finished trainings had them."""
    used = entries.get(VOCABULARY, {}).get("params", {}).get(str(PARAMS_FILE), {})
    for name, entry in entries.items():
        module, arguments = stage_call(entry.get("cmd", ""))
        if name.partition("@")[0] != module or module not in READ_ADDED or len(arguments) < 2:
            continue
        lang = arguments[-1 if module == "pretrain" else -2]
        deps = [*entry.get("deps", []), *_no_added_text(lang)]
        entry["deps"] = sorted(deps, key=lambda dep: str(dep["path"]))
        if module in START_MODELS and VOCABULARY in used:
            # A copy, or YAML would write an alias.
            params = entry.setdefault("params", {}).setdefault(str(PARAMS_FILE), {})
            params[VOCABULARY] = dict(used[VOCABULARY])


def _no_added_text(lang: str) -> list[dict[str, object]]:
    """As DVC records a language's folder that has only its mark, and that mark."""
    folder = ADDED.format(lang)
    mark = file_record(f"{folder}/{MARK}", f"{lang}\n".encode())
    listing = file_record(folder, json.dumps([{"md5": mark["md5"], "relpath": MARK}]).encode())
    return [listing | {"md5": f"{listing['md5']}.dir", "size": mark["size"], "nfiles": 1}, mark]


def file_record(path: str, content: bytes) -> dict[str, object]:
    digest = hashlib.md5(content, usedforsecurity=False).hexdigest()
    return {"path": path, "hash": "md5", "md5": digest, "size": len(content)}
