"""Thot, which some machines lack, and words as it can take them."""

import re
from importlib.util import find_spec
from urllib.parse import unquote

from simmt.common.errors import InputError

NEEDS_THOT = (
    "The library sil-thot is missing, as it has no wheel for this machine. Build it with "
    "`pip install git+https://github.com/sillsdev/thot`."
)
LONGEST_SENTENCE = 100  # in words, well within Thot's own limit of 200
# Thot's files give a meaning to |||, ({, <s>, NULL and the like, so no word may look like those.
RESERVED = re.compile(r"[%|<>{}#A-Z\x00-\x20]")


def has_thot() -> bool:
    return find_spec("thot") is not None


def require_thot() -> None:
    if not has_thot():
        raise InputError(NEEDS_THOT)


def escaped_words(line: str) -> list[str]:
    return [RESERVED.sub(lambda found: f"%{ord(found[0]):02x}", word) for word in line.split()]


def unescaped(text: str) -> str:
    return unquote(text)
