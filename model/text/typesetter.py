"""Spaces, quotation marks and dashes, as each language sets them."""

import re
import unicodedata

from simmt.common import scripts

QUOTES = {
    **dict.fromkeys(("bg", "cs", "de", "et", "lt", "sk", "sl"), ("„", "“")),
    **dict.fromkeys(("hu", "pl", "ro"), ("„", "”")),
    **dict.fromkeys(("es", "it", "ru", "uk"), ("«", "»")),
    "fr": ("« ", " »"),
}
LONG_DASH = ("cs", "de")
# These write "3,50 €" and "5 %".
SPACED_UNITS = ("cs", "de", "es", "fi", "fr", "ru", "sk", "sv")
CLOSING = re.compile(r"[,.!?:;)\]}°\u060c\u061f\u0964]+$")
OPENING, JOINING = frozenset("([{¿¡#"), frozenset("/_@\\")
ENDING = re.compile(r"'\w")  # such as 's
ELIDED = re.compile(r"\w+'$")  # such as l'
LONE_ENDINGS = ("s", "t", "n", "m", "d", "ll", "re", "ve")  # Moses leaves "it ' s" in German


class Typesetter:
    """Sets one sentence. A space goes with the word after it, so no word waits for the next."""

    def __init__(self, lang: str) -> None:
        self._lang = lang
        self._last = self._second_last = ""
        self._joins_next = True
        self._is_quoting = False

    def set(self, text: str, is_joined: bool = False) -> str:
        """`text`, with any space before it. `is_joined` overrules the language."""
        shown, left, right = text, self._joins_left(text), text in OPENING | JOINING
        if text == '"':
            shown = QUOTES.get(self._lang, ('"', '"'))[self._is_quoting]
            left, right = self._is_quoting, not self._is_quoting
            self._is_quoting = not self._is_quoting
        elif text == "-":
            right = is_joined
            shown = "\N{EN DASH}" if self._lang in LONG_DASH and not is_joined else text
        elif ELIDED.match(text) or (_is_currency(text) and not self._after_number):
            right = bool(ELIDED.match(text)) or self._lang not in SPACED_UNITS
        space = "" if is_joined or left or self._joins_next else " "
        self._second_last, self._last, self._joins_next = self._last, text, right
        return space + shown

    @property
    def _after_number(self) -> bool:
        return self._last[-1:].isdigit()

    def _joins_left(self, text: str) -> bool:
        last, lang = self._last, self._lang
        if lang in scripts.UNSPACED and re.search(scripts.UNSPACED_CHARACTER, last[-1:] + text[0]):
            return True
        if lang == "fr" and text in "!?:;":
            return last in "!?" or (text == ":" and self._after_number)
        if text == "%" or _is_currency(text):
            return self._after_number and lang not in SPACED_UNITS and text == "%"
        if last == ":":  # a time or a score
            return self._second_last[-1:].isdigit() and text[0].isdigit()
        if last == "'" and text.lower() in LONE_ENDINGS:
            return True
        if text.startswith("-") and text != "-":
            return last == '"'
        return bool(CLOSING.match(text) or ENDING.match(text)) or text in (*JOINING, "'")


def _is_currency(text: str) -> bool:
    return len(text) == 1 and unicodedata.category(text) == "Sc"
