"""Running a stage so that DVC never records an output against inputs that did not make it."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from simmt.common.atomic import remove, remove_leftovers
from simmt.common.console import notice, plain_errors
from simmt.common.errors import InputError
from simmt.common.plugins import file_digest
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.parsing import PARAMS_FILE, read_params, value_at
from simmt.pipeline.runtime.code import check_unedited, code_units
from simmt.pipeline.runtime.dvc_files import (
    LOCK_FILE,
    STAGE_VARIABLE,
    Declaration,
    declaration_of,
    pull_missing,
)
from simmt.pipeline.runtime.machine import Machine, reuse_freed_memory, stop_with_parent
from simmt.pipeline.runtime.reads import Reads, recorded_reads
from simmt.pipeline.runtime.watch import Watch, edited_error, unwatched_links
from simmt.pipeline.systems import read_plan


def run_stage(
    main: Callable[..., None],
    also_reads: Callable[..., Sequence[Path] | None] = lambda *_: (),
    read: Callable[[Path], Plan] = read_plan,
) -> None:
    """Call `main` with the plan, the machine, and the arguments of the stage's command.

    `also_reads` takes the plan and the arguments. It gives the outputs that are read but are no
    deps, because not every workspace has them, or None if the stage reads nothing at all.
    """
    reuse_freed_memory(os.environ)
    with plain_errors():
        plan, machine = read(Path()), Machine.from_environment(os.environ)
        if (undeclared := also_reads(plan, *sys.argv[1:])) is None:
            main(plan, machine, *sys.argv[1:])
            return
        declared = _declaration()
        code_files = _noted_code(declared.deps)
        if machine.cache.shard:
            # What a job leaves is named by its inputs' content, so no edit can make it stale.
            main(plan, machine, *sys.argv[1:])
            return
        for out in declared.outs:
            remove_leftovers(out)
        pull_missing(plan.root, inputs := [*declared.deps, *undeclared])
        watch = Watch([*inputs, *_noted_plugins(declared.deps), *code_files])
        for warning in unwatched_links(inputs):
            notice(warning)
        with recorded_reads(plan.root) as reads:
            main(plan, machine, *sys.argv[1:])
        # DVC hashes deps after the command, so it would take one edited meanwhile for the one used.
        try:
            watch.check()
            before, after = plan.values, read_params()
            if keys := [k for k in declared.params if value_at(before, k) != value_at(after, k)]:
                raise edited_error(f"{key} in {PARAMS_FILE}" for key in keys)
            if declared.deps:
                _check_reads(reads, declared, machine)
        except InputError:
            for out in declared.outs:
                remove(out)
            raise


def _declaration() -> Declaration:
    """Empty for a stage that is run by hand, of which DVC records nothing."""
    if not (stage := os.environ.get(STAGE_VARIABLE)):
        return Declaration()
    stop_with_parent()  # DVC passes no signal on, so `kill` would leave its stage running
    if not (declared := declaration_of(stage, Path())):
        notice(f"dvc.yaml here has no stage {stage}, so edits during this run will go unnoticed.")
    return declared or Declaration()


def _check_reads(reads: Reads, declared: Declaration, machine: Machine) -> None:
    # What stages make follows from watched inputs, and the two caches are keyed by content.
    made = [paths.DERIVED, paths.RESULTS, *declared.outs, machine.cache.folder, Path(".dvc")]
    refusals, warnings = reads.unwatched(declared.deps, [*made, PARAMS_FILE, LOCK_FILE])
    for warning in warnings:
        notice(warning)
    if refusals:
        raise InputError("\n".join(refusals))


def _noted_code(deps: Sequence[Path]) -> list[Path]:
    """A stage depends on a note of its code's revision. Returns the files that it really runs."""
    files = []
    for name, code in code_units("parts").items():
        if (note := paths.CODE_NOTES / name) in deps and note.exists():
            if note.read_text().strip() != code.identity():
                raise InputError(
                    f"simmt's code has changed since DVC last noted its revision in {note}. Run "
                    "`dvc repro code`, and then this command again."
                )
            files += code.files()
    check_unedited(files)
    return files


def _noted_plugins(deps: Sequence[Path]) -> list[Path]:
    """The same for the user's own code."""
    notes = [dep for dep in deps if dep.parent == paths.PLUGIN_USES and dep.exists()]
    noted = {file: digest for n in notes for file, digest in json.loads(n.read_bytes()).items()}
    if edited := [file for file, digest in noted.items() if file_digest(Path(file)) != digest]:
        raise edited_error(edited)
    return [*map(Path, noted)]
