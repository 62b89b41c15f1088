"""That the code which is running is the code on disk, which DVC and the work cache hash."""

import filecmp
import time
from collections.abc import Iterable
from pathlib import Path

import simmt
from simmt.common.errors import InputError
from simmt.pipeline.common.watch import edited_error, files_in

PACKAGE = Path(simmt.__file__).parent
CODE_LINK = Path("src/simmt")


def check_unedited(files: Iterable[Path]) -> None:
    now = time.time()  # a time beyond this is a file server's clock, not an edit
    if edited := [str(file) for file in files if simmt.IMPORTED_AT < file.stat().st_mtime <= now]:
        raise edited_error(edited)


def check_code_deps(deps: Iterable[Path]) -> None:
    files = [file for dep in deps if dep.is_relative_to(CODE_LINK) for file in files_in(dep)]
    for file in files:
        running = PACKAGE / file.relative_to(CODE_LINK)
        if not (file.exists() and running.exists() and filecmp.cmp(file, running, shallow=False)):
            raise InputError(
                f"DVC watches {file}, but {running} would run. Run `simmt link --pipeline`, or in "
                "a clone of simmt use its own ./run."
            )
    check_unedited(files)
