"""What each release's workspaces need, beyond the merge of `dvc.yaml`.

Where a stage still makes what `dvc.lock` recorded, the record is rewritten to fit the stage's new
form, so DVC finds it up to date without reading its inputs. Any other stage runs again, and its
keys then decide whether anything must be computed.

For a new release, put the last one's dvc.yaml beside this file and add it to RELEASES.
"""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from simmt.pipeline.plan.paths import DEMO, MARK
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.dvc_files import FINGERPRINTS, stage_call
from simmt.pipeline.runtime.watch import NO_FILES

Stages = dict[str, Any]  # by their names, in dvc.yaml or in dvc.lock
SOURCES = Path("src/simmt")  # a link to the package, in workspaces of 0.1.0 and 0.2.0


class Release(NamedTuple):
    version: str
    fits: Callable[[Stages], bool]  # an outdated dvc.yaml of this release or of a later one
    carry_lock: Callable[[Stages, Stages], None]  # is given the records, and the shipped stages

    def pipeline(self) -> str:
        return Path(__file__).with_name(f"{self.version}.yaml").read_text(encoding="utf-8")


def module_of(stage: Any) -> str:
    """Which of simmt's stages it runs, if any."""
    return stage_call(stage.get("cmd"))[0]


def _file(path: str, text: str) -> dict[str, object]:
    """As DVC records it."""
    digest = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
    return {"path": path, "hash": "md5", "md5": digest, "size": len(text.encode())}


def _first_revision(part: str) -> dict[str, object]:
    return _file(f"data/code/{part}", f"{part}-1\n")


# How 0.1.0, unedited, appears among the recorded deps of each stage whose results are those of
# revision 1 of this part. Evaluation and the report were corrected since.
FIRST_CODE = {
    "draw": ("demo", "787d620a4e9b80191a0a1a22400fa5b8"),
    "train_demo": ("demo", "7e60f1075ac7a14ad45a01e28b6d8cf1"),
    "text": ("text", "f9351015f2737884a7d1d447479bb764"),
    "sentences": ("text", "fc5d3d47e82c137af19b7f38adc97c7f"),
    "vocabulary": ("text", "e1b0f05d2483e4e944a24449c88d81c8"),
    "align": ("text", "2ed16a6f110737b8e8a68bc6d027dceb"),
    "mask": ("text", "70b63d73f3cc37671c997b460aaedfc4"),
    "detected_features": ("features", "8021475d2ea33a83354e6fd0a0c9f404"),
    "gold_features": ("features", "387f1ff2b6dbf834d5f0410cfa5a62ff"),
    "pretrain": ("training", "d57360ad8dc24cd34ec07fbbdb0e84ca"),
    "train_text": ("training", "97c01910a92b3df7b14761282d9f61db"),
    "train_image": ("training", "cf1ac051563008537731e12b3b04267e"),
    "fine_tune": ("training", "1eb0c6e86009c5725c69356cad9ac945"),
}
# It gave other image encoders and DETR models than these the wrong pixels or layers.
RIGHT_WEIGHTS = ("facebook/detr-resnet-50", "facebook/dinov2-small", "timm/resnet50.a1_in1k")


def leave_0_1_0(records: Stages, _: Stages) -> None:
    """Its stages depended on source files, and its trainings neither on added text nor subwords."""
    for record in records.values():
        part, released = FIRST_CODE.get(module := module_of(record), ("", ""))
        code = [dep for dep in record.get("deps", []) if Path(dep["path"]).is_relative_to(SOURCES)]
        recorded = content_key(sorted((dep["path"], dep.get("md5")) for dep in code))
        if code and module.endswith(
            "_features"
        ):  # it took damaged and 16-bit pictures as they came
            _fingerprints(record)["image_reader"] = "0.1.0"
        if recorded != released or _may_be_corrected(record, records):
            continue
        deps = [*(dep for dep in record["deps"] if dep not in code), _first_revision(part)]
        if part == "training":
            deps += _no_added_text(_language(record))
            if module != "fine_tune" and (used := _params(records.get("vocabulary", {}))):
                # A copy, or YAML would write an alias.
                _params(record)["vocabulary"] = dict(used["vocabulary"])
        record["deps"] = sorted(deps, key=lambda dep: str(dep["path"]))


def _may_be_corrected(record: Any, records: Stages) -> bool:
    params, own = _params(record), _own_params(record)
    if module_of(record).endswith("_features"):
        weights = own.get("weights")
        return own.get("detector") in ("detr", "encoder") and weights not in (None, *RIGHT_WEIGHTS)
    if "train" not in params:
        return False
    # A system's own block replaced the shared one, and now they merge.
    shared, changes = params["train"] or {}, own.get("train") or {}
    is_merged = any(shared.get(block) and changes.get(block) for block in ("risk", "losses"))
    # A start from outside may have been taken for another.
    start = _own_params(records.get(f"pretrain@{own.get('start')}-{_language(record)}", {}))
    return is_merged or bool(start.get("folder"))


def _own_params(record: Any) -> Any:
    """The entry of its system or feature set."""
    return next((entry or {} for key, entry in _params(record).items() if "." in key), {})


def _params(record: Any) -> Any:
    return record.get("params", {}).get("params.yaml", {})


def _fingerprints(record: Any) -> Any:
    return record.setdefault("params", {}).setdefault(str(FINGERPRINTS), {})


def _language(training: Any) -> str:
    return Path(training["outs"][0]["path"]).parent.name


def _no_added_text(lang: str) -> list[dict[str, object]]:
    """A language's folder that has only its mark, and that mark."""
    folder = f"data/derived/added/{lang}"
    mark = _file(f"{folder}/{MARK}", f"{lang}\n")
    listing = _file(folder, json.dumps([{"md5": mark["md5"], "relpath": MARK}]))
    return [listing | {"md5": f"{listing['md5']}.dir", "size": mark["size"], "nfiles": 1}, mark]


# The arguments of each module that 0.2.0 trained with, and what they are for the module `train`.
TRAININGS = {
    "train_teacher": (2, r"teachers \1 \2"),
    "pretrain": (2, r"pretrained \1 \2"),
    "train_text": (3, r"models \1 \2 \3"),
    "train_image": (4, r"models \1 \3 \4 \2"),
    "fine_tune": (5, r"models \1-\2 \4 \5 \3"),
    "train_phrase_based": (2, r"models \1 \2"),
}
OLD_MARKS = ("mark_masks", "mark_added", "mark_models")


def present_command(command: Any) -> Any:
    """With each call of a module that is gone replaced, in simmt's stages and in the user's."""
    if isinstance(command, list):
        return [present_command(each) for each in command]
    for module, (count, arguments) in TRAININGS.items():
        call = rf"(?<=simmt\.pipeline\.stages\.){module}" + r"[\s\\]+([^\s;&|<>()]+)" * count
        if re.search(call, str(command)):
            command = re.sub(call, f"train {arguments}", command)
    return command


def leave_0_2_0(records: Stages, shipped: Stages) -> None:
    """It had three stages that made marks, and a module for each kind of training."""
    for name, record in list(records.items()):
        stage, _, lang = name.partition("@")
        if stage in OLD_MARKS:
            del records[name]
        if stage == "mark_models":
            records[f"mark@{lang}"] = _marked(shipped["mark"], lang)
        if "cmd" in record and not _has_a_left_out_file(record):
            record["cmd"] = present_command(record["cmd"])


def _marked(stage: Mapping[str, Any], lang: str) -> dict[str, object]:
    """The marks say what the old ones said, so every cache and remote has their content."""
    cmd, *outs = (text.replace("${item.lang}", lang) for text in (stage["cmd"], *stage["outs"]))
    marks = [_file(out, f"{lang}\n") for out in sorted(outs)]
    return {"cmd": cmd, "deps": [_first_revision("checked")], "outs": marks}


def _has_a_left_out_file(record: Any) -> bool:
    """Among teachers and starts that file stays, since its removal would rerun their users."""
    outs = record.get("outs", []) if module_of(record) in TRAININGS else []
    return any(o["path"].startswith("results/models/") and o.get("nfiles") == 1 for o in outs)


def carry_inputs(records: Stages, shipped: Stages, places: Mapping[str, Path]) -> None:
    """Both releases depended on the inputs themselves, and DVC's digest of one is its fingerprint.

    They pinned nothing on the hub, so such a stage runs again, and its keys then decide.
    """
    for name, record in records.items():
        kind, _, item = name.partition("@")
        stage, deps = shipped.get(kind, {}), {dep["path"]: dep for dep in record.get("deps", [])}
        listed = (each for each in stage.get("params", ()) if isinstance(each, Mapping))
        for key in (key for each in listed for key in each[str(FINGERPRINTS)]):
            value: object = "0.2.0" if key.endswith("_reader") else {}
            if key in places:
                value = deps.get(str(places[key]), {}).get("md5", NO_FILES)
            features = item.removesuffix("-entities") if kind == "gold_features" else item
            _fingerprints(record).setdefault(key.replace("${item.features}", features), value)
        if deps and str(DEMO) in stage.get("deps", ()) and str(DEMO) not in deps:
            empty = {"path": str(DEMO), "hash": "md5", "md5": NO_FILES, "size": 0, "nfiles": 0}
            record["deps"].append(empty)


# Oldest first. Each step runs on every lock file, and leaves later releases' records alone.
RELEASES = (
    Release("0.1.0", lambda stages: any(map(module_of, stages.values())), leave_0_1_0),
    Release("0.2.0", lambda stages: module_of(stages.get("code", {})) == "code", leave_0_2_0),
)
