"""The one error that users are meant to see."""

from collections.abc import Sequence


class InputError(ValueError):
    """Bad input. The message names the place and the remedy, so no traceback is needed."""


def name_some(names: Sequence[str], most: int = 10) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
