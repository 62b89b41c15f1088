"""That the code which is running is the code on disk, which DVC and the work cache hash."""

import filecmp
from collections.abc import Iterable
from pathlib import Path

from simmt.common.errors import InputError
from simmt.pipeline.common.watch import files_in
from simmt.pipeline.runtime.code import PACKAGE, check_unedited

CODE_LINK = Path("src/simmt")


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
