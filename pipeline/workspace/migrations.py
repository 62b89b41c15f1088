"""Bringing a workspace's `dvc.yaml` and `dvc.lock` up to date, with the user's edits kept.

The first release listed simmt's source files as each stage's deps. Now a stage depends on a note
of its code's revision. Where the two mean the same, the lock file is rewritten to say so, and DVC
finds the stage up to date without reading its inputs again.
"""

import hashlib
import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from simmt.common.atomic import write_text
from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.parsing import PARAMS_FILE, value_at
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.code import CHECKED, write_notes
from simmt.pipeline.runtime.dvc_files import LOCK_FILE, PIPELINE_FILE, deps_by_stage, stage_call
from simmt.pipeline.runtime.sources import PACKAGE
from simmt.pipeline.workspace.create import installed_pipeline, run_dvc

# Giving an older `dvc.yaml` the stages for added text, and keeping its finished stages current.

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


# How release 85e7f57, unedited, appears in the lock file's deps of each stage whose results are
# those of revision 1 today. Evaluation and the report were corrected since.
RELEASED_CODE = {
    "draw": "787d620a4e9b80191a0a1a22400fa5b8",
    "train_demo": "7e60f1075ac7a14ad45a01e28b6d8cf1",
    "text": "f9351015f2737884a7d1d447479bb764",
    "sentences": "fc5d3d47e82c137af19b7f38adc97c7f",
    "vocabulary": "e1b0f05d2483e4e944a24449c88d81c8",
    "align": "2ed16a6f110737b8e8a68bc6d027dceb",
    "detected_features": "8021475d2ea33a83354e6fd0a0c9f404",
    "gold_features": "387f1ff2b6dbf834d5f0410cfa5a62ff",
    "mask": "70b63d73f3cc37671c997b460aaedfc4",
    "pretrain": "d57360ad8dc24cd34ec07fbbdb0e84ca",
    "train_text": "97c01910a92b3df7b14761282d9f61db",
    "train_image": "cf1ac051563008537731e12b3b04267e",
    "fine_tune": "1eb0c6e86009c5725c69356cad9ac945",
}
# That release gave some other image encoders and DETR models the wrong pixels or layers.
RIGHT_WEIGHTS = ("facebook/detr-resnet-50", "facebook/dinov2-small", "timm/resnet50.a1_in1k")
OUTDATED = (
    "dvc.yaml is not made for this version of simmt, so `dvc repro` would fail. Run "
    "`simmt link --pipeline`, which keeps your own stages and your finished work."
)
MARK_MODELS = "mark_models"  # it had no deps
LACKS_STAGES = (
    "dvc.yaml is too old for teachers, added text, phrase-based systems and judgements. Run "
    "`simmt link --pipeline`, which keeps your own stages and your finished work."
)
LIVE_PLOTS = str(paths.LIVE_PLOTS)
OLD_COMMENT = re.compile("# Each stage's deps are its data.*")
NEW_COMMENT = "# A stage's last dep, under data/code, names the revision of the code that it runs."


def needs_upgrade(workspace: Path) -> bool:
    if not (workspace / PIPELINE_FILE).exists():
        return True
    return _module(_stages(_load(workspace / PIPELINE_FILE)).get("code", {})) != "code"


def is_older(workspace: Path) -> bool:
    """Whether its dvc.yaml is from before the LATER_STAGES."""
    return MARK_ADDED not in _stages(_load(workspace / PIPELINE_FILE))


def lacks_stages(plan: Plan) -> bool:
    """An older dvc.yaml serves until the workspace asks for something that it cannot do."""
    is_asked = any(value_at(plan.values, key) for key in ("teachers", "added_text"))
    is_asked |= any((plan.root / paths.JUDGEMENTS).glob("[!.]*"))
    return is_asked and is_older(plan.root)


def upgrade(plan: Plan) -> list[str]:
    """Returns what the user should know about their own changes."""
    file, shipped = plan.root / PIPELINE_FILE, _yaml().load(installed_pipeline())
    pipeline = _load(file) if file.exists() else shipped
    notes = {
        _module(s): s["deps"][-1] for s in _stages(shipped).values() if _module(s) and "deps" in s
    }
    before = _dump(pipeline)
    was_older = MARK_ADDED not in _stages(pipeline)
    remarks = list(_rewrite(pipeline, shipped, notes))
    _carry_lock(plan, notes, was_older)
    text = OLD_COMMENT.sub(NEW_COMMENT, _dump(pipeline))
    is_plain = pipeline == shipped and {*_comments(text)} <= {*_comments(installed_pipeline())}
    write_text(file, installed_pipeline() if is_plain else text)
    kept = {*_comments(text), *OLD_COMMENT.findall(before)}
    remarks += [f"This comment could not be kept: {c}" for c in _comments(before) if c not in kept]
    remarks += [
        f"Your stage {name} depends on {dep}, which is gone. Mend that before `dvc repro`."
        for name, deps in deps_by_stage(plan.root).items()
        for dep in sorted(deps)
        if _is_source(dep) and _is_gone(dep)
    ]
    write_notes(plan.root / paths.CODE_NOTES)
    if (plan.root / LOCK_FILE).exists():  # `dvc pull` wants a record of every stage
        run_dvc(plan.root, "commit", "--force", "code")
        if was_older:
            run_dvc(plan.root, "repro", "--single-item", MARK_ADDED)
    return remarks


def _rewrite(pipeline: Any, shipped: Any, notes: dict[str, str]) -> Iterator[str]:
    if not any(map(_module, _stages(pipeline).values())):
        pipeline.update(shipped | pipeline | {"stages": shipped["stages"] | pipeline["stages"]})
    stages = _stages(pipeline)
    if is_released := "code" not in stages:
        pipeline["stages"].insert(0, "code", shipped["stages"]["code"])
    elif _module(stages["code"]) != "code":
        raise InputError(
            f"simmt needs the name `code` for a stage. Rename yours in {PIPELINE_FILE}."
        )
    if MARK_MODELS in stages:
        stages[MARK_MODELS].setdefault("deps", shipped["stages"][MARK_MODELS]["deps"])
    if was_older := MARK_ADDED not in stages:
        add_later_stages(pipeline, shipped)
    if isinstance(plots := pipeline.get("plots"), list) and LIVE_PLOTS not in str(plots):
        plots.extend(each for each in shipped["plots"] if LIVE_PLOTS in each)
    for name, stage in stages.items():
        sources, note = _source_deps(stage), notes.get(_module(stage))
        if is_released and note and name in shipped["stages"]:
            changes = dict.fromkeys(sources, note)
        else:  # the user chose these, so those that still exist stay
            gone = [dep for dep in sources if "$" not in dep and _is_gone(Path(dep))]
            changes = {dep: note or Path(*Path(dep).parts[:3]).as_posix() for dep in gone}
            for old, new in changes.items():
                yield f"{old} is gone, so your stage {name} now depends on {new}."
        for old, new in changes.items():
            stage["deps"].remove(old)
            if new not in stage["deps"]:
                stage["deps"].append(new)
        if was_older and _module(stage) == name:
            add_later_inputs(name, stage)
        if (ours := shipped["stages"].get(name)) is None:
            yield f"Your stage {name} is kept."
        elif keys := [key for key in {**ours, **stage} if ours.get(key) != stage.get(key)]:
            yield f"Your change to the {' and '.join(keys)} of the stage {name} is kept."
    for name in sorted(shipped["stages"].keys() - pipeline["stages"].keys()):
        yield f"simmt's stage {name} is not in your {PIPELINE_FILE}, and was not added."


def _carry_lock(plan: Plan, notes: dict[str, str], was_older: bool) -> None:
    if not (file := plan.root / LOCK_FILE).exists():
        return
    lock = _load(file)
    for name, entry in _stages(lock).items():
        if name.partition("@")[0] == MARK_MODELS:
            entry.setdefault("deps", [_first_revision(str(paths.CODE_NOTES / CHECKED))])
        code = [dep for dep in entry.get("deps", []) if _is_source(dep["path"])]
        recorded = content_key(sorted((dep["path"], dep.get("md5")) for dep in code))
        if RELEASED_CODE.get(_module(entry)) == recorded and not _may_be_corrected(plan, entry):
            deps = [dep for dep in entry["deps"] if dep not in code]
            deps.append(_first_revision(notes[_module(entry)]))
            entry["deps"] = sorted(deps, key=lambda dep: dep["path"])
    if was_older:
        record_later_inputs(_stages(lock))
    write_text(file, _dump(lock, sequence=2, offset=0))


def _first_revision(note: str) -> dict[str, object]:
    return file_record(note, f"{Path(note).name}-1\n".encode())


def _may_be_corrected(plan: Plan, entry: Any) -> bool:
    """Such a stage runs again, and its keys then decide whether anything must be computed."""
    module, arguments = stage_call(entry["cmd"])
    if module.endswith("_features") and (features := plan.features.get("".join(arguments))):
        settings = features.settings
        return (
            settings.detector in ("detr", "encoder") and settings.weights_name not in RIGHT_WEIGHTS
        )
    return module.startswith(("pretrain", "train_", "fine_tune"))


def _stages(document: Any) -> dict[str, Any]:
    return {name: stage.get("do", stage) for name, stage in document.get("stages", {}).items()}


def _module(stage: Any) -> str:
    return stage_call(stage.get("cmd", ""))[0]


def _source_deps(stage: Any) -> list[str]:
    return [dep for dep in stage.get("deps") or () if _is_source(dep)]


def _is_source(dep: object) -> bool:
    return Path(str(dep)).is_relative_to(paths.CODE_LINK)


def _is_gone(dep: Path) -> bool:
    return not (PACKAGE / dep.relative_to(paths.CODE_LINK)).exists()


def _comments(text: str) -> list[str]:
    return re.findall("#.*", text)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10_000
    return yaml


def _load(file: Path) -> Any:
    try:
        document = _yaml().load("\n".join([*read_lines(file), ""]))
    except YAMLError as error:
        raise InputError(f"{file} is not valid YAML. Mend it:\n{error}") from None
    stages = document.setdefault("stages", {}) if isinstance(document, dict) else None
    if not (isinstance(stages, dict) and all(isinstance(each, dict) for each in stages.values())):
        raise InputError(f"{file} is not a list of stages. Restore it from git, or delete it.")
    return document


def _dump(document: Any, sequence: int = 4, offset: int = 2) -> str:
    yaml, stream = _yaml(), io.StringIO()
    yaml.indent(mapping=2, sequence=sequence, offset=offset)
    yaml.dump(document, stream)
    return stream.getvalue()
