"""One module a stage of `dvc.yaml`."""

import sys
from collections.abc import Callable

from simmt.pipeline import machine
from simmt.pipeline.console import plain_errors


def run(stage: Callable[..., None]) -> None:
    """Call a stage with the arguments of its command."""
    machine.reuse_freed_memory()
    with plain_errors():
        stage(*sys.argv[1:])
