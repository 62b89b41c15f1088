"""Starting a stage."""

import sys
from collections.abc import Callable

from simmt.pipeline.common import machine
from simmt.pipeline.common.console import plain_errors


def run_stage(main: Callable[..., None]) -> None:
    """Call `main` with the arguments of the stage's command."""
    machine.reuse_freed_memory()
    with plain_errors():
        main(*sys.argv[1:])
