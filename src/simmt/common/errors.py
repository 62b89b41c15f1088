"""The one error that users are meant to see."""

from collections.abc import Sequence


class InputError(ValueError):
    """Bad input. The message names the place and the remedy, so no traceback is needed."""


def name_some(names: Sequence[str], most: int = 10) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def first_line(error: Exception) -> str:
    """What a library's error says, short enough to stand inside a message of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
