"""Bringing a workspace's `dvc.yaml` and `dvc.lock` up to date, with the user's edits kept."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from simmt.common.atomic import write_text
from simmt.pipeline.plan import data, paths
from simmt.pipeline.plan.parsing import PARAMS_FILE, read_params
from simmt.pipeline.runtime.code import code_units, write_notes
from simmt.pipeline.runtime.dvc_files import LOCK_FILE, PIPELINE_FILE, needs_upgrade, read_stages
from simmt.pipeline.workspace.create import installed_pipeline, run_dvc
from simmt.pipeline.workspace.migrations.merge import (
    Pipeline,
    comments,
    dump,
    round_trip,
    simmts_pipeline,
)
from simmt.pipeline.workspace.migrations.releases import (
    RELEASES,
    SOURCES,
    Stages,
    carry_inputs,
    module_of,
    present_command,
)


def upgrade(workspace: Path) -> list[str]:
    """Returns what the user should know about their own changes."""
    file, lock_file = workspace / PIPELINE_FILE, workspace / LOCK_FILE
    before, stages = read_stages(file) if file.exists() else ("", {})
    lock = round_trip().load(read_stages(lock_file)[0]) if lock_file.exists() else None
    began_as = installed_pipeline()
    if needs_upgrade(workspace):
        began_as = next((each.pipeline() for each in RELEASES[::-1] if each.fits(stages)), "")
    pipeline = Pipeline(before)
    released, shipped = simmts_pipeline(began_as), simmts_pipeline(installed_pipeline())

    remarks = list(pipeline.merge(released, shipped))
    for name, stage in pipeline.stages.items():
        stage = stage.get("do", stage)
        if (command := present_command(stage.get("cmd"))) != stage.get("cmd"):
            stage["cmd"] = command
        remarks += _replace_source_deps(name, stage, shipped.stages, workspace)
    text = pipeline.text(released, shipped)
    kept = {*comments(text), *comments(began_as)}
    remarks += [f"This comment could not be kept: {c}" for c in comments(before) if c not in kept]

    if lock:
        _carry_lock(lock, shipped.stages, workspace)
    write_text(file, text)
    remarks += _remove_link(workspace / SOURCES, pipeline.values)
    write_notes(workspace / paths.CODE_NOTES)
    if lock:  # `dvc pull` wants a record of every stage
        write_text(workspace / paths.MASKS_MARK, "masks\n")
        run_dvc(workspace, "commit", "--force", "code")
    return remarks


def _replace_source_deps(name: str, stage: Any, shipped: Stages, workspace: Path) -> Iterator[str]:
    """Only simmt's own checkout still has the source files."""
    folder, is_link = str(stage.get("wdir", ".")), (workspace / SOURCES).is_symlink()
    for dep in list(stage.get("deps") or ()):
        path = Path(os.path.normpath(Path(folder, str(dep))))
        if path.is_relative_to(SOURCES) and (is_link or not (workspace / path).exists()):
            version_file = _version_file(path, module_of(stage), shipped)
            stage["deps"].remove(dep)
            if (new := os.path.relpath(version_file, folder)) not in stage["deps"]:
                stage["deps"].append(new)
            yield f"The stage {name} now depends on the version file {new}, in place of {dep}."


def _version_file(source: Path, module: str, shipped: Stages) -> Path:
    """That of the stage which it runs, or of the smallest part that has the source, or else all."""
    for stage in shipped.values():
        if module and module_of(stage) == module and "deps" in stage:
            return Path(stage["deps"][-1])
    parts = code_units("parts").values()
    files = {f for part in parts for f in part.sources if (SOURCES / f).is_relative_to(source)}
    having = [part for part in parts if files and files <= set(part.sources)]
    if not having:
        return paths.CODE_NOTES
    return paths.CODE_NOTES / min(having, key=lambda part: len(part.sources)).name


def _carry_lock(lock: Any, shipped: Stages, workspace: Path) -> None:
    records = lock.setdefault("stages", {})
    for release in RELEASES:
        release.carry_lock(records, shipped)
    file = workspace / PARAMS_FILE
    given = read_params(file).get("inputs") if file.exists() else None
    places = vars(data.Inputs()) | (given if isinstance(given, dict) else {})
    carry_inputs(records, shipped, places | {folder.name: folder for folder in paths.INPUT_FOLDERS})
    write_text(workspace / LOCK_FILE, dump(lock, sequence=2, offset=0))
    for name, record in records.items():
        outs = [workspace / out["path"] for out in record.get("outs", [])]
        # A clone that has pulled nothing stays so, or DVC would take its folders for changed.
        if name.startswith("mark@") and any(out.exists() for out in outs):
            for mark in (out for out in outs if out.name == paths.MARK):
                write_text(mark, f"{mark.parent.name}\n")


def _remove_link(link: Path, pipeline: Any) -> Iterator[str]:
    if link.is_symlink() and str(SOURCES) in str(pipeline):
        yield (
            f"{PIPELINE_FILE} still names {SOURCES}, so that link stays. simmt no longer makes it, "
            "so a new clone will lack it."
        )
    elif link.is_symlink():
        link.unlink()
        if not any(link.parent.iterdir()):
            link.parent.rmdir()
