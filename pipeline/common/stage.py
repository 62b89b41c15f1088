"""Running a stage so that DVC never records an output against inputs that did not make it."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from simmt.common.atomic import remove, remove_leftovers
from simmt.common.errors import InputError
from simmt.common.plugins import file_digest
from simmt.pipeline.common import machine, paths, role
from simmt.pipeline.common.console import notice, plain_errors
from simmt.pipeline.common.declaration import declaration_of, value_at
from simmt.pipeline.common.loaded_code import check_code_deps
from simmt.pipeline.common.params import PARAMS_FILE, read_params
from simmt.pipeline.common.recorded import pull_missing
from simmt.pipeline.common.watch import Watch, edited_error, unwatched_links


def run_stage(main: Callable[..., None], also_reads: Sequence[Path] = ()) -> None:
    """Call `main` with the arguments of the stage's command.

    `also_reads` are outputs that are no deps, because not every workspace has them.
    """
    machine.reuse_freed_memory()
    machine.stop_with_dvc()
    with plain_errors():
        _run_guarded(main, sys.argv[1:], also_reads)


def _run_guarded(
    main: Callable[..., None], arguments: list[str], also_reads: Sequence[Path]
) -> None:
    """DVC hashes deps after the command, so it would take one edited meanwhile for the one used."""
    spec = sys.modules[main.__module__].__spec__
    before = read_params()
    declared = declaration_of(spec.name if spec else "", arguments, before)
    if role.job_shard():
        # What a job leaves is named by its inputs' content, so no edit can make it stale.
        check_code_deps(declared.deps)
        main(*arguments)
        return
    for out in declared.outs:
        remove_leftovers(out)
    pull_missing(inputs := [*declared.deps, *also_reads])
    plugins = _noted_plugins(declared.deps)
    watch = Watch([*inputs, *map(Path, plugins)])
    if edited := [file for file, digest in plugins.items() if file_digest(file) != digest]:
        raise edited_error(edited)
    check_code_deps(declared.deps)
    for warning in unwatched_links(inputs):
        notice(warning)
    main(*arguments)
    try:
        watch.check()
        after = read_params()
        if keys := [k for k in declared.params if value_at(before, k) != value_at(after, k)]:
            raise edited_error(f"{key} in {PARAMS_FILE}" for key in keys)
    except InputError:
        for out in declared.outs:
            remove(out)
        raise


def _noted_plugins(deps: Sequence[Path]) -> dict[str, str]:
    """A stage depends on a note of its plugins' digests, but it runs the files themselves."""
    notes = [dep for dep in deps if dep.parent == paths.PLUGIN_USES and dep.exists()]
    return {
        file: digest for note in notes for file, digest in json.loads(note.read_bytes()).items()
    }
