"""The DVC pipeline and the command line, and `load_split`, which reads what the pipeline made."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simmt.pipeline.workspace.examples import load_split

__all__ = ["load_split"]


def __getattr__(name: str) -> object:
    """Every command and stage imports this file, so it loads nothing until that is asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from simmt.pipeline.workspace import examples

    return getattr(examples, name)
