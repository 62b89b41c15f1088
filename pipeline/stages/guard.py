"""Running a stage so that DVC never records an output against inputs that did not make it."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from simmt.common.atomic import remove, remove_leftovers, write_json
from simmt.common.console import notice, plain_errors
from simmt.common.errors import InputError
from simmt.common.plugins import file_digest
from simmt.features import hub
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.inputs import SELDOM_READ, Inputs
from simmt.pipeline.plan.parsing import PARAMS_FILE, read_params, value_at
from simmt.pipeline.runtime.code import check_unedited, code_units
from simmt.pipeline.runtime.dvc_files import (
    FINGERPRINTS,
    LOCK_FILE,
    STAGE_VARIABLE,
    Declaration,
    add_to_cache,
    declaration_of,
    pull_missing,
)
from simmt.pipeline.runtime.machine import (
    Machine,
    freeze_imports,
    reuse_freed_memory,
    stop_with_parent,
)
from simmt.pipeline.runtime.reads import recorded_reads
from simmt.pipeline.runtime.watch import Watch, edited_error
from simmt.pipeline.systems import read_plan

MADE = (paths.DERIVED, paths.RESULTS, Path(".dvc"))
LIBRARY_FOLDERS = ("HF_HOME", "HF_HUB_CACHE", "TORCH_HOME", "XDG_CACHE_HOME", "NLTK_DATA")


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
    freeze_imports()
    with plain_errors():
        plan, machine = read(Path()), Machine.from_environment(os.environ)
        run = partial(main, plan, machine, *sys.argv[1:])
        if (undeclared := also_reads(plan, *sys.argv[1:])) is None:
            run()
            return
        declared = _declaration()
        is_noted = declared.inputs and FINGERPRINTS.exists()
        noted = json.loads(FINGERPRINTS.read_bytes()) if is_noted else {}
        inputs = Inputs(plan, noted)
        hub.PINS.update(inputs.pins())
        with _keeping_outputs(inputs, declared, machine):
            code_files = _noted_code(declared.deps)
            if machine.cache.shard:
                # What a job leaves is named by its inputs' content, so no edit can make it stale.
                with recorded_reads(plan.root, _for_plugins(inputs), inputs.named_by_plugins()):
                    run()
                return
            for out in declared.outs:
                remove_leftovers(out)
            pull_missing(plan.root, made := [*declared.deps, *undeclared])
            watched = [*made, *_noted_plugins(declared.deps), *code_files]
            _run_watched(run, inputs, declared, machine, watched)


def _run_watched(
    run: Callable[[], None],
    inputs: Inputs,
    declared: Declaration,
    machine: Machine,
    watched: list[Path],
) -> None:
    """DVC reads deps and params after the command, and takes them for those that were used."""
    plan, places = inputs.plan, inputs.places_of(declared.inputs) if declared.inputs else []
    watch = Watch([*watched, *places])
    limits = (_for_plugins(inputs), inputs.named_by_plugins()) if declared.deps else (None, [])
    with recorded_reads(plan.root, *limits) as reads:
        run()
    try:
        # An input may have changed since the stage `code`, or a model come from the hub.
        now = inputs.fingerprints(machine.cache.digests, declared.inputs) if declared.inputs else {}
        watch.check()
        before, after = plan.values, read_params()
        if keys := [k for k in declared.params if value_at(before, k) != value_at(after, k)]:
            raise edited_error(f"{key} in {PARAMS_FILE}" for key in keys)
        if declared.deps:
            # What stages make follows from watched inputs, and the caches are keyed by content.
            made = [*MADE, *declared.outs, machine.cache.folder, PARAMS_FILE, LOCK_FILE]
            reads.check(declared.deps, [*places, *made])
    except InputError:
        for out in declared.outs:
            remove(out)
        raise
    if (fingerprints := {**inputs.recorded, **now}) != inputs.recorded:
        write_json(FINGERPRINTS, fingerprints)
        add_to_cache(plan.root, FINGERPRINTS)


@contextmanager
def _keeping_outputs(inputs: Inputs, declared: Declaration, machine: Machine) -> Iterator[None]:
    """DVC has removed the outputs by now. Where they cannot be made again, they are put back."""
    lacking = inputs.absent() if declared.inputs else {}  # the stage `code` has no checked plan
    absent = {key: place for key, place in lacking.items() if key in declared.inputs}
    unscored = inputs.left_behind() if lacking else {}
    if remedies := [remedy for key, remedy in unscored.items() if key in declared.inputs]:
        outcome = "The stage's outputs are kept."
        try:
            pull_missing(inputs.plan.root, [] if machine.cache.shard else declared.outs)
        except InputError as failure:
            outcome = str(failure)
        raise InputError(f"{' '.join(remedies)} Then run this command again. {outcome}")
    try:
        if absent.keys() - {SELDOM_READ}:
            raise InputError("This stage is out of date, but cannot run.")
        yield
    except InputError as error:
        if not absent:
            raise
        lack = f"This workspace lacks {' and '.join(map(str, absent.values()))}"
        try:
            pull_missing(inputs.plan.root, [] if machine.cache.shard else declared.outs)
        except InputError as failure:
            raise InputError(f"{lack}, which this stage needs. {failure}") from None
        raise InputError(
            f"{error} {lack}, which the recorded run had. The stage's outputs are kept. Link the "
            "same inputs there, or undo the change that "
            f"`dvc status {os.environ[STAGE_VARIABLE]}` shows."
        ) from None


def _for_plugins(inputs: Inputs) -> list[Path]:
    downloads = [Path(os.environ[name]) for name in LIBRARY_FOLDERS if os.environ.get(name)]
    made = [each for each in MADE if each != paths.RESULTS]  # no key holds a model that it loads
    return [*made, *downloads, *(inputs.plan.root / file for file in inputs.of_plugins())]


def _declaration() -> Declaration:
    """Empty for a stage that is run by hand, of which DVC records nothing."""
    if not (stage := os.environ.get(STAGE_VARIABLE)):
        return Declaration()
    stop_with_parent()  # DVC passes no signal on, so `kill` would leave its stage running
    if not (declared := declaration_of(stage, Path())):
        notice(f"dvc.yaml here has no stage {stage}, so edits during this run will go unnoticed.")
    return declared or Declaration()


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
