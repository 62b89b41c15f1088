"""One source sentence, parted into what the model reads and what is copied as it is.

A model of captions loses the rest of a sentence over a word that it does not know. So it reads a
placeholder instead, and writes that where the copy belongs. A model that was not taught
placeholders reads nothing there, and the copy keeps its position.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from simmt.common.moses import without_region
from simmt.model.folder import Model
from simmt.model.placeholders import EACH, OF_KIND, Kind, has_placeholders
from simmt.model.text import numerals
from simmt.model.text.reader import ELISION, MARKUP, TAG, TEMPLATE, Word, unescape
from simmt.model.text.recaser import COMMON
from simmt.model.text.typesetter import CURRENCY

DASH, NUMBER_SIGN = r"[-\u2010-\u2014\u2212]", r"N[Oo]\.|no\."
SIGN = re.compile(rf"{DASH}|[+±\xd7÷=<>≤≥≈~*/^]|[A-Z]{{0,3}}{CURRENCY}")
NUMBER = (
    rf"(?:{DASH}|[+#]|{NUMBER_SIGN})?(?:[A-Z]{{0,3}}{CURRENCY})?"
    rf"\d(?:\w|(?:[.,:/'\u2019]|{DASH}{CURRENCY}?)(?=\d))*"
    rf"(?:%|°[CF]?|/[hs]\b|{CURRENCY})?(?:-\w+)*"
)
NUMERAL = re.compile(rf"{numerals.WORD}(?:-\w+)*|{NUMBER_SIGN}")  # it may begin a number
MEASURE = re.compile(  # after a number
    rf"%|{CURRENCY}|°[CF]?|[kcmµ]?[gl]|[kcm]?m[²³]?(?:/[hs])?|[kMG]?(?:Wh?|Hz|B)|TB|[Vh]|ms|min"
    r"|mph|kph|rpm|dB|kcal|mAh|ft|lbs?|oz|[ap]\.?m\.?|[AP]M|[\"']"
)
ADDRESS = r"(?:https?://|www\.)\S*[\w/]|(?<!\w)(?:\w[\w.+-]{0,63})?@\w[\w.-]*\w|#[^\W\d]\w*"
JOINED_NAME = r"(?<!\w)[^\W\d_a-z]\w*(?:[-'\u2019&][^\W_a-z]\w*)+"  # such as O'Neil or AT&T
UNIT = re.compile(
    rf"(?P<address>{TEMPLATE}|{ADDRESS})|{JOINED_NAME}|(?<!\w)(?P<number>{NUMBER})"
    rf"|(?P<elision>{ELISION})|{NUMERAL.pattern}|[A-Z]{{1,3}}{CURRENCY}|°[CF]|k?m/[hs]\b|\w+"
)
EMPTY_TAG = re.compile(r"<(?:br|hr|img)\b.*>|<.*/>")
# By their tokens. Moses makes every kind of quotation mark straight.
QUOTES, OPENERS = ("&quot;", "&apos;"), {")": "(", "&#93;": "&#91;"}
# Title Case leaves these without a capital.
SMALL_WORDS = re.compile("an?|and|as|at|but|by|for|from|in|into|of|on|or|the|to|with")
# The endings of words such as "Mexican", which have a capital and are no names.
NATIONALITY = re.compile(r"\w+(?:an|ish|ese|ic|ern|[nt]ch)s?")
HEADING = 3  # so many words with capitals after the first are no name
FAINT, SHAKY = 2, 5  # from so many sightings, a model may translate a word, and mostly does


@dataclass(eq=False)
class Copied:
    text: str
    kind: Kind | None  # None for a symbol, such as an emoji or a tag that encloses nothing
    place: int  # how many tokens the model has read before it
    placeholder: str | None
    number: int  # among its sentence's copies
    within: "Copied | None"  # the innermost mark that is open here
    opener: "Copied | None" = None  # the mark that it closes
    closer: "Copied | None" = None


class Knowledge:
    """What a model can be left to translate."""

    def __init__(self, model: Model) -> None:
        self.vocabulary = model.source_vocabulary
        self.copies = has_placeholders(self.vocabulary) or self.vocabulary.is_pretrained
        self._counts, recaser = model.source_counts, model.recaser
        self._ordinary = frozenset(recaser.source_words) if recaser else None
        self._target_words = recaser.words if recaser else {}
        self._nouns_have_capitals = model.source_lang.startswith("de")
        self.is_english = without_region(model.source_lang) == "en"

    @cached_property
    def _characters(self) -> frozenset[str]:
        return frozenset("".join(self.vocabulary.lines()))

    def translates(self, word: Word) -> bool:
        token = word.token
        if not (token.isascii() or self._characters.issuperset(token)):
            return False
        if self.is_english and numerals.WITHOUT_DIGITS.fullmatch(token):
            return self._seen(token) >= COMMON
        if word.has_capitals and not self._nouns_have_capitals:
            return self._seen(token) >= SHAKY  # a lost name costs more than an untranslated word
        if self.vocabulary.is_pretrained:  # it knows far more words than it was tuned on
            return token in self.vocabulary
        # With no placeholder to keep its place, a new word is better guessed at than hidden.
        is_judged = word.has_capitals or (self.copies and token.isalpha())
        return not is_judged or self._seen(token) >= FAINT

    def knows_well(self, word: Word) -> bool:
        """So well that a capital does not make it a name: "Asian", unlike "Mark" or "Apple"."""
        # One that translators keep as it is loses nothing by being copied.
        is_adjective = NATIONALITY.fullmatch(word.token) and word.token not in self._target_words
        enough = SHAKY + 1 if is_adjective else COMMON
        return self._nouns_have_capitals or self._seen(word.token) >= enough

    def can_count(self, words: Sequence[Word]) -> bool:
        """A model takes a rare number for another. Most compounds of "one" hold no number."""
        if words[0].token == "one" and not any(w.token in numerals.SCALES for w in words):
            words = [word for word in words if word.spaced or not self.translates(word)]
        return all(w.token in ("@-@", ".") or self._seen(w.token) >= COMMON for w in words)

    def reads_sign(self, word: Word) -> bool:
        """That its subwords can spell "$" or "<" does not mean that it has learnt them.

        A model has learnt to end at a stop, so it would drop what follows one inside a sentence.
        """
        if word.is_pause or _is_ellipsis(word):
            return not word.is_pause
        is_symbol = any(c in "%/*" or unicodedata.category(c)[0] == "S" for c in word.text)
        return word.text in ".,!?" or (not is_symbol and word.token in self.vocabulary)

    def _seen(self, token: str) -> int:
        """How often in training. If the model has no record, its subwords give a hint."""
        if token not in self.vocabulary:
            return 0
        if self._counts:
            return self._counts.get(token, 0)
        if self._ordinary is not None and token not in self._ordinary:
            return 0
        return {1: COMMON, 2: SHAKY}.get(len(self.vocabulary.spell(token)), FAINT)


class Source:
    """A name or a number waits for the word after it, which may belong to it."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._is_prose: bool | None = None  # and no heading; None until a word shows which
        self._is_first = True  # of the sentence or of a quotation
        self._unsure: list[list[Word]] = []  # from a word whose capital may tell or not
        self._waiting: list[Word] = []
        self._kind: Kind | None = None  # of the waiting words
        self._name_length = 0  # in words, if a number waits as the end of a name
        self._joint = 0  # the place among the waiting words of the "to" in "5 to 10", if any
        self._open: list[tuple[str, Copied]] = []  # each after the name that its closer will have
        self._used = Counter[Kind]()
        self.count = 0  # of the words that have arrived
        self.tokens: list[str] = []  # that the model reads
        self.counts: list[int] = []  # of the words that had arrived when it got each token
        self.words: list[tuple[Word, int | None]] = []  # each with the place of its token
        self.copied: list[Copied] = []
        self.forms: dict[str, tuple[str, int]] = {}  # tokens with capitals, as typed, and where
        self.ellipses: dict[int, str] = {}  # those that the model reads as a full stop, by place

    def read(self, chunk: Sequence[Word]) -> None:
        units = [*_units(chunk)]
        worded = [n for n, words in enumerate(units) if words[0].text[:1].isalnum()]
        for place, words in enumerate(units):
            self.count += len(words)
            follows, precedes = (
                (worded[0] < place, place < worded[-1]) if worded else (False, False)
            )
            if not worded and len(units) > 1:  # as in ,"
                follows = place > 0
            last = units[place - 1][-1].text if place else ""
            if len(words) == 1 and (mark := self._mark(words[0], last, follows, precedes)):
                self.close()
                self._copy_mark(words, *mark)
                continue
            self._unsure.append(words)
            self._note_case(words[0])
            if self._is_prose is not None or not self._may_be_name(self._unsure[0]):
                self._settle()

    def close(self) -> None:
        """No more belongs to what waits."""
        self._settle()
        self._copy_waiting()

    def _may_be_name(self, words: list[Word]) -> bool:
        """Like "Mark", or "Brown" after "Dr.", if its capital tells anything."""
        is_surname = self._kind is Kind.NAME and any(w.has_capitals for w in self._waiting[-1:])
        is_surname &= words[0].text.istitle() and len(words[0].text) > 1
        is_rare = any(w.has_capitals and not self._knowledge.knows_well(w) for w in words)
        return not self._is_first and (is_surname or is_rare)

    def _note_case(self, word: Word) -> None:
        is_small = SMALL_WORDS.fullmatch(word.token)
        if word.text.isalpha() and word.text.islower():
            if word.spaced and not (is_small or MEASURE.fullmatch(word.text)):
                self._is_prose = True
        elif self._is_prose is None and word.has_capitals and not self._is_first:
            is_heading = is_small or sum(each[0].has_capitals for each in self._unsure) == HEADING
            self._is_prose = False if is_heading else None

    def _settle(self) -> None:
        units, self._unsure = self._unsure, []
        for words in units:
            text = "".join(word.text for word in words)
            kind, is_word = self._kind_of(words, text), any(map(str.isalnum, text))
            is_copied = bool(kind) or not (is_word or self._knowledge.reads_sign(words[0]))
            if self._waiting and self._joins_range(words[0]):
                self._joint = len(self._waiting)
                self._waiting += words
            elif self._waiting and self._extends_number(kind, words[0], text):
                if self._name_length:  # "Peter 2.5 kg" is no name, unlike "Python 2.5"
                    number = self._waiting[self._name_length :]
                    del self._waiting[self._name_length :]
                    self._copy_waiting()
                    self._waiting, self._kind = number, Kind.NUMBER
                self._waiting, self._kind = self._waiting + words, self._kind or kind
            elif self._waiting and self._goes_on(kind, is_copied, words[0], text):
                self._name_length = len(self._waiting) if kind is Kind.NUMBER else 0
                self._waiting += words
            else:
                self._copy_waiting()
                if is_copied:
                    self._waiting, self._kind = words, kind
                for word in () if is_copied else words:
                    if word.has_capitals and self._is_prose and not self._is_first:
                        self.forms.setdefault(word.token, (word.text, len(self.tokens)))
                    if _is_ellipsis(word):
                        self.ellipses[len(self.tokens)] = word.text
                    self._give([word], "." if _is_ellipsis(word) else word.token)
            self._is_first = text == ":" or (self._is_first and not is_word)

    def _kind_of(self, words: list[Word], text: str) -> Kind | None:
        if (unit := UNIT.fullmatch(text)) and unit.lastgroup:
            return Kind.NUMBER if unit["number"] else Kind.NAME
        if self._knowledge.is_english and NUMERAL.fullmatch(text):
            is_name = self._is_prose and self._may_be_name(words) and not text.endswith(".")
            return Kind.NAME if is_name else Kind.NUMBER  # as in "Formula One"
        if re.fullmatch(rf"[A-Z]+{CURRENCY}", text):
            return Kind.NUMBER
        if re.search(r"\d|\w&\w", text):  # such as A380 or AT&T
            return Kind.NAME
        is_new = not all(self._knowledge.translates(w) for w in words if re.search(r"\w", w.text))
        return Kind.NAME if is_new or (self._is_prose and self._may_be_name(words)) else None

    def _joins_range(self, word: Word) -> bool:
        """The 5 of "5 to 10 million" must wait, as only the last word says what it is worth."""
        if self._joint or self._kind is not Kind.NUMBER or not self._knowledge.is_english:
            return False
        is_between = any(before.token == "between" for before, _ in self.words[-1:])
        is_joint = word.token in ("to", "or") or (word.token == "and" and is_between)
        return is_joint and word.spaced and numerals.may_share_scale(_typed(self._waiting))

    def _extends_number(self, kind: Kind | None, word: Word, text: str) -> bool:
        """With its unit, its next word, or the signs around it, as in "< 5" and "2 + 2"."""
        if self._joint == len(self._waiting) - 1 > 0:
            return kind is Kind.NUMBER
        last = self._waiting[-1].text
        is_measure = MEASURE.fullmatch(text) or (len(text) > 1 and MEASURE.fullmatch(text.lower()))
        if self._knowledge.is_english and numerals.goes_on(last, text):
            return self._kind is Kind.NUMBER or last[-1:].isdigit()
        if last[-1:].isdigit():
            return bool(is_measure or (self._kind is Kind.NUMBER and SIGN.fullmatch(text)))
        if self._kind is Kind.NAME:
            return False
        if kind is Kind.NUMBER and re.search(r"\d", text):
            return bool(SIGN.fullmatch(last) or re.fullmatch(NUMBER_SIGN, _typed(self._waiting)))
        return bool(is_measure and text[0].isalpha() and last.lower() in numerals.VALUES)

    def _goes_on(self, kind: Kind | None, is_copied: bool, word: Word, text: str) -> bool:
        if self._kind is not Kind.NAME:
            return is_copied and kind is self._kind is None
        if kind is Kind.NUMBER:  # such as Boeing 747
            is_version = re.fullmatch(r"(?!\d+\.\d{3}$)\d[\w.]*", text)  # 1.125 would be misread
            return self._waiting[-1].has_capitals and bool(is_version)
        # Captions have too few possessives to teach whose a thing is.
        return text in ("'s", "\u2019s") or (is_copied and (kind is Kind.NAME or not word.spaced))

    def _copy_waiting(self) -> None:
        words, self._waiting, self._name_length = self._waiting, [], 0
        joint, self._joint = self._joint, 0
        if joint:
            low, words, between = words[:joint], words[joint + 1 :], words[joint]
            is_copied = words and not self._is_left_to_model(words)
            scale = numerals.shared_scale(_typed(low), _typed(words)) if is_copied else []
            self._copy_number(low, scale)
            self._give([between], between.token)
        if words and self._kind is Kind.NUMBER:
            self._copy_number(words)
        elif words:
            self._copy(words, _typed(words) or words[0].token, self._kind)

    def _copy_number(self, words: list[Word], scale: Sequence[str] = ()) -> None:
        plain: list[Word] = []  # they waited for a number that did not come
        if words[-1].token in ("and", "a") and words[-1].spaced:
            plain.append(words.pop())
        if not scale and self._is_left_to_model(words):
            words, plain = [], words + plain
        if words:
            text = " ".join([_typed(words) or words[0].token, *scale])
            is_english = self._knowledge.is_english
            self._copy(words, numerals.in_digits(text) if is_english else text, Kind.NUMBER)
        for word in plain:
            self._give([word], word.token)

    def _is_left_to_model(self, words: list[Word]) -> bool:
        text = _typed(words)
        if re.search(r"\d", text):
            return False
        if re.fullmatch(rf"{NUMBER_SIGN}|(?i:half(?:-\w+)*)", text):
            return all(map(self._knowledge.translates, words))
        return self._knowledge.can_count(words)

    def _mark(
        self, word: Word, last: str, follows: bool, precedes: bool
    ) -> tuple[str, Kind | None] | None:
        """The name and the side of a tag, a bracket or a quotation mark.

        The rest is about its chunk: the text before it, and whether it follows or precedes a word.
        """
        if EMPTY_TAG.fullmatch(word.text):
            return "", None
        if re.fullmatch(TAG, word.text):
            name = re.split(r"[ />]", word.text.lstrip("</").lower())[0]
            return f"<{name}", Kind.CLOSE if word.text.startswith("</") else Kind.OPEN
        if word.token in (*OPENERS, *OPENERS.values()):
            return OPENERS.get(
                word.token, word.token
            ), Kind.CLOSE if word.token in OPENERS else Kind.OPEN
        if word.token not in QUOTES:
            return None
        is_open = any(name == word.token for name, _ in self._open)
        if word.token == "&apos;" and (is_open == precedes or (follows and precedes)):
            return None  # an apostrophe
        if last[-1:].isdigit() and not is_open:
            return None  # inches
        opens = precedes if follows != precedes else not is_open
        return word.token, Kind.OPEN if opens else Kind.CLOSE

    def _copy_mark(self, words: list[Word], name: str, kind: Kind | None) -> None:
        text = unescape(name) if name in QUOTES else words[0].text
        if kind is Kind.OPEN:
            self._open.append((name, self._copy(words, text, kind)))
            if name in QUOTES:  # it may be a sentence, or a heading
                self._is_prose, self._is_first = None, True
            return
        found = next((each for each in reversed(self._open) if each[0] == name), None)
        if found:
            self._open.remove(found)
        self._copy(words, text, kind, found[1] if found else None)

    def _copy(
        self, words: list[Word], text: str, kind: Kind | None, opener: Copied | None = None
    ) -> Copied:
        placeholder = None
        if opener and opener.placeholder:
            placeholder = OF_KIND[Kind.CLOSE][OF_KIND[Kind.OPEN].index(opener.placeholder)]
        elif self._knowledge.copies and kind and kind is not Kind.CLOSE:
            placeholder = OF_KIND[kind][self._used[kind] % EACH]
            self._used[kind] += 1
        within = self._open[-1][1] if self._open else None
        copied = Copied(text, kind, len(self.tokens), placeholder, len(self.copied), within, opener)
        self.copied.append(copied)
        if opener:
            opener.closer = copied
        if placeholder:
            self._give(words, placeholder)
        else:
            self.words += [(word, None) for word in words]
        return copied

    def _give(self, words: Sequence[Word], token: str) -> None:
        self.words += [(word, len(self.tokens)) for word in words]
        self.tokens.append(token)
        self.counts.append(self.count)


def _is_ellipsis(word: Word) -> bool:
    return word.token.startswith("..")


def _typed(words: Sequence[Word]) -> str:
    return "".join(" " * word.spaced + word.text for word in words).lstrip()


def _units(chunk: Sequence[Word]) -> Iterator[list[Word]]:
    """The tokens of one number, address or joined name together, and all others alone."""
    if len(chunk) == 1:
        yield list(chunk)
        return
    # Markup is a word of its own already.
    texts = [" " if MARKUP.fullmatch(word.text) else word.text for word in chunk]
    unit_at = {
        offset: match.start()
        for match in UNIT.finditer("".join(texts))
        for offset in range(*match.span())
    }
    # A token with no text of its own, such as the dot of a lower-cased İ, is part of the last.
    starts = [
        end - max(len(t), 1) for t, end in zip(texts, accumulate(map(len, texts)), strict=True)
    ]
    keyed = zip((unit_at.get(start, start) for start in starts), chunk, strict=True)
    for _, group in groupby(keyed, lambda pair: pair[0]):
        yield [word for _, word in group]
