"""What Moses, made for European languages, gets wrong in other writing."""

import re
import unicodedata
from functools import cache

DOTLESS_I = ("az", "tr")
# These put no spaces between words, so each character is a token.
UNSPACED = ("ja", "km", "lo", "my", "th", "yue", "zh")
UNSPACED_CHARACTER = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff01-\uff0f\uff1a-\uff20\uff5b-\uff9f\U00020000-\U0003ffff]"
)


@cache
def joining() -> str:
    """A pattern for what belongs to the letter before it: accents, tone marks and joiners."""
    marks = (each for each in map(chr, range(0x10000)) if unicodedata.category(each)[0] == "M")
    return f"[{''.join(marks)}\u200c\u200d]"


def lower(line: str, lang: str) -> str:
    if lang in DOTLESS_I:
        line = line.replace("İ", "i").replace("I", "\N{LATIN SMALL LETTER DOTLESS I}")
    return line.lower()


def capitalise(line: str, lang: str) -> str:
    first = line[:1].replace("i", "İ") if lang in DOTLESS_I else line[:1]
    return first.upper() + line[1:]


def add_spaces(line: str, lang: str) -> str:
    if lang not in UNSPACED:
        return line
    return re.sub(f"{UNSPACED_CHARACTER}{joining()}*", r" \g<0> ", line)


def remove_spaces(line: str, lang: str) -> str:
    if lang not in UNSPACED:
        return line
    return re.sub(f"(?<={UNSPACED_CHARACTER}) | (?={UNSPACED_CHARACTER})", "", line)
