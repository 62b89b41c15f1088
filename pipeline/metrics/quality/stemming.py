"""Snowball stems as Meteor 1.5 has them. They are for comparing, not for showing."""

from collections.abc import Callable
from functools import cache

Stemmer = Callable[[str], str]

PRIVATE_USE = 0xF0000


@cache
def open_snowball(language: str) -> Stemmer:
    from nltk.stem.snowball import SnowballStemmer  # Slow to import, and Czech needs none.

    stem: Stemmer = SnowballStemmer(language).stem
    return stem


def stem_keeping_case(word: str, language: str, markers: str) -> str:
    """NLTK lower-cases a word first, and the jar does not, so capitals are hidden from it.

    Snowball uses the capitals in `markers` for its own ends, and lower-cases them when done.
    """
    hidden = "".join(chr(PRIVATE_USE + ord(char)) if char.isupper() else char for char in word)
    lowered = {PRIVATE_USE + ord(marker): marker.lower() for marker in markers}
    return open_snowball(language)(hidden).translate(lowered)


@cache
def stem_german(word: str) -> str:
    stem = stem_keeping_case(word, "german", markers="UY")
    # NLTK cuts `-nisse` down to `-nis`, a rule that the jar's Snowball lacks.
    if stem.endswith("nis") and word.replace("ß", "ss").endswith(("nisse", "nissen", "nisses")):
        return stem + "s"
    return stem


@cache
def stem_french(word: str) -> str:
    return stem_keeping_case(word, "french", markers="IUY")
