"""English numbers in words as digits, which need no translation."""

import re
from decimal import Decimal

ONES = "zero|one|two|three|four|five|six|seven|eight|nine"
TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000}
SCALES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12}
VALUES: dict[str, int | Decimal] = {
    **{word: n for n, word in enumerate(f"{ONES}|{TEENS}".split("|"))},
    **{word: 10 * n for n, word in enumerate(TENS.split("|"), 2)},
    **SCALES,
    "half": Decimal("0.5"),
}
WORD, SCALE = (rf"(?ai:{'|'.join(words)})\b" for words in (VALUES, SCALES))
DIGITS = r"(?<![\d.,:/])\d{1,9}(?:,\d{3}){0,2}(?:\.\d{1,9})?"
NTH = rf"(?:(?:{ONES}|{TEENS})t?h|fifth|ninth|twelfth|\w+tieth)s?\b"
WITHOUT_DIGITS = re.compile(rf"{NTH}|(?:{'|'.join(SCALES)})s")  # such as "fourth" and "hundreds"
NUMERAL = re.compile(
    rf"(?:(?P<low>{DIGITS})(?P<dash> ?[-\u2010-\u2014]\W{{0,2}})(?=\d))?"
    rf"(?P<words>(?:{DIGITS}[ -](?={SCALE})|\b){WORD}(?:[ -](?i:and |a )?{WORD})*+)"
    rf"(?!-(?i:first|second|third|{NTH}))"
)
# A number with nothing after it, and perhaps a sign or a currency before it.
BARE = re.compile(rf"(?:\D{{0,4}}(?=\d))?({DIGITS}|{WORD}(?:[ -]{WORD})?)")
# The last word of a numeral, and one that may go on with it.
PAIR = re.compile(
    rf"(?:\S*\d|{WORD}|a) {SCALE}|(?:{TENS}) (?:{ONES})|(?:{SCALE}|and) {WORD}|{SCALE} and|half a"
)


def goes_on(last: str, word: str) -> bool:
    return bool(PAIR.fullmatch(f"{last} {word.split('-')[0]}".lower()))


def may_share_scale(number: str) -> bool:
    return bool(BARE.fullmatch(number)) and not re.search(SCALE, number)


def shared_scale(low: str, high: str) -> list[str]:
    """The words that count for both ends: "million" in 5 to 10 million, but not 50 to 2 million."""
    bare, numeral = BARE.fullmatch(low), NUMERAL.search(high)
    if not (bare and numeral and (least := _value(_words(bare[1]))) is not None):
        return []
    words = _words(numeral["words"])
    for place in range(1, len(words)):
        if SCALES.keys() >= {*words[place:]} and least < (_value(words[:place]) or 0):
            return words[place:]
    return []


def in_digits(text: str) -> str:
    """Words that make no one number, such as "fifty-fifty", stay as they are."""
    return NUMERAL.sub(_respelt, text)


def _respelt(found: re.Match[str]) -> str:
    words, low = _words(found["words"]), found["low"]
    numerals = [[low, *shared_scale(low, found["words"])], words] if low else [words]
    values = [value for each in numerals if (value := _value(each)) is not None]
    if len(values) < len(numerals) or words in (["half"], ["dozen"]):
        before, joint, after = found[0].rpartition(" and ")
        return in_digits(before) + joint + in_digits(after) if joint else found[0]
    # A language may read one comma as its decimal mark.
    texts = (format(value.normalize(), ",f" if value >= 10**6 else "f") for value in values)
    return (found["dash"] or "").join(texts)


def _words(numeral: str) -> list[str]:
    return [word for word in re.split("[ -]", numeral.lower()) if word not in ("and", "a")]


def _value(words: list[str]) -> Decimal | None:
    parts: list[Decimal] = []  # such as 2000, 300, 40 and 5
    for word in words:
        value = Decimal(VALUES.get(word, word.replace(",", "")))
        if word in SCALES:
            smaller = [part for part in parts if part < value]
            parts = parts[: len(parts) - len(smaller)]
            value *= sum(smaller) if smaller else 1
        # Each part must fit into the zeros of the one before it.
        if parts and (parts[-1] < 20 or value < 1 or parts[-1] % 10 ** len(str(int(value)))):
            return None
        parts.append(value)
    return sum(parts, Decimal())
