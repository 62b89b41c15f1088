"""Spaces, quotation marks and dashes, as each language sets them."""

import re
from collections.abc import Mapping, Sequence

from simmt.common import scripts
from simmt.common.moses import without_region
from simmt.model.text.reader import ELISION, ends_sentence, unescape
from simmt.model.text.recaser import Recaser

QUOTES = {
    **dict.fromkeys(("bg", "cs", "de", "et", "lt", "sk", "sl"), ("„", "“")),
    **dict.fromkeys(("hu", "pl", "ro"), ("„", "”")),
    **dict.fromkeys(("es", "it", "ru", "uk"), ("«", "»")),
    "fr": ("« ", " »"),
}
LONG_DASH = ("cs", "de")
# These write "3,50 €" and "5 %" for "€3.50" and "5%".
SPACED_UNITS = ("cs", "de", "es", "fi", "fr", "ru", "sk", "sv")
CURRENCY = "[$£¥\u20a0-\u20c0]"
DECIMAL = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![.,]?\d)")
AMOUNT = re.compile(rf"([A-Z]{{0,3}}{CURRENCY})? ?([-\u2212]?[\d.,\xa0]+) ?(%|{CURRENCY})?")
CLOSING = re.compile(r"[,.…!?:;)\]}°\u060c\u061f\u0964]+$")
OPENING, JOINING = frozenset("([{¿¡#"), frozenset("/_@\\")
ENDING = re.compile(rf"(?!{ELISION})'\w")  # such as 's
ELIDED = re.compile(r"\w+'$")  # such as l'
LONE_ENDINGS = ("s", "t", "n", "m", "d", "ll", "re", "ve")  # Moses leaves "it ' s" in German


class Typesetter:
    """Sets one sentence. A space goes with the word after it, so no word waits for the next."""

    def __init__(self, lang: str) -> None:
        self._lang = lang
        self._last = self._second_last = ""
        self._joins_next = True
        self._is_quoting = False

    def set(self, text: str, is_hyphen: bool = False) -> str:
        """`text`, with any space before it."""
        shown, left, right = text, self._joins_left(text), text in OPENING | JOINING
        if text == '"':
            shown = QUOTES.get(self._lang, ('"', '"'))[self._is_quoting]
            left, right = self._is_quoting, not self._is_quoting
            self._is_quoting = not self._is_quoting
        elif text == "-":
            left = right = is_hyphen
            shown = "\N{EN DASH}" if self._lang in LONG_DASH and not is_hyphen else text
        elif ELIDED.match(text) or (re.fullmatch(CURRENCY, text) and not self._after_number):
            right = True
        space = "" if left or self._joins_next else " "
        self._second_last, self._last, self._joins_next = self._last, text, right
        return space + shown

    def mark(self, text: str, opens: bool) -> str:
        """A tag, a bracket or a quotation mark, which clings to what it encloses."""
        shown = QUOTES.get(self._lang, ('"', '"'))[not opens] if text in ('"', "'") else text
        space = " " * (opens and not self._joins_next and self._lang not in scripts.UNSPACED)
        self._last, self._joins_next = text, opens or (self._joins_next and not self._last)
        return space + shown

    @property
    def _after_number(self) -> bool:
        return self._last[-1:].isdigit()

    def _joins_left(self, text: str) -> bool:
        last, lang = self._last, self._lang
        if lang in scripts.UNSPACED and re.search(scripts.UNSPACED_CHARACTER, last[-1:] + text[0]):
            return True
        if lang == "fr" and text in ("!", "?", ":", ";"):
            return last in ("!", "?") or (text == ":" and self._after_number)
        if text == "%":
            return lang not in SPACED_UNITS
        if last == ":":  # a time or a score
            return self._second_last[-1:].isdigit() and text[0].isdigit()
        if last == "'" and text.lower() in LONE_ENDINGS:
            return True
        if text.startswith("-") and text != "-":
            return last == '"'
        return bool(CLOSING.match(text) or ENDING.match(text)) or text in (*JOINING, "'")


def local_number(text: str, source_lang: str, lang: str) -> str:
    """English amounts as the language writes them. A date or a time stays as it is."""
    if source_lang != "en" or lang not in SPACED_UNITS:
        return text
    separators = {ord(","): "." if lang in ("de", "es") else "\xa0", ord("."): ","}
    text = DECIMAL.sub(lambda found: found[0].translate(separators), text)
    match = AMOUNT.fullmatch(text)
    return " ".join(filter(None, (match[2], match[1], match[3]))) if match else text


def spell(
    tokens: Sequence[str], lang: str, recaser: Recaser | None, names: Mapping[str, str] = {}
) -> str:
    """A finished line of Moses tokens as people write it.

    `names` gives the form of a token that the recaser does not know well.
    """
    lang = without_region(lang)
    typesetter, text, wants_capital = Typesetter(lang), "", True
    for place, token in enumerate(tokens):
        if token in names and not (recaser and recaser.knows_well(token)):
            word = names[token]
        else:
            word = (
                recaser.form(token, tokens[:place], lang) if recaser else unescape(token)
            ) or token
        if wants_capital and word == word.lower():
            word = scripts.capitalise(word, lang)
        wants_capital &= not any(map(str.isalnum, word))
        wants_capital |= bool(ends_sentence(word, "X", lang))
        text += typesetter.set(word, is_hyphen=token == "@-@")
    return text
