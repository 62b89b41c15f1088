"""The names that an organiser gives to assessors."""

import unicodedata
from collections.abc import Iterable

from simmt.common.errors import InputError

LONGEST_NAME = 80
MOST_ASSESSORS = 1000


def assessor_names(given: str) -> list[str]:
    """From names between commas, or from a number of assessors."""
    if not given.strip().isdecimal():
        return new_names(given.strip(", ").split(","))
    if not 1 <= (count := int(given)) <= MOST_ASSESSORS:
        raise InputError(f"Give --assessors a number from 1 to {MOST_ASSESSORS:,}, or their names.")
    return [f"assessor-{number:0{len(str(count))}}" for number in range(1, count + 1)]


def new_names(given: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    names, seen = [], {name.casefold() for name in taken}
    for name in map(normal_name, given):
        if not (name.isprintable() and 0 < len(name) <= LONGEST_NAME):
            raise InputError(
                f"{name[: LONGEST_NAME + 1]!r} cannot be an assessor's name. "
                f"Give one of 1 to {LONGEST_NAME} visible characters."
            )
        if name.casefold() in seen:
            raise InputError(f"Two assessors would be called {name}. Give each their own name.")
        seen.add(name.casefold())
        names.append(name)
    return names


def normal_name(name: str) -> str:
    """As it will be read back from an export."""
    return " ".join(unicodedata.normalize("NFC", name).split())
