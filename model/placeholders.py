"""Numbered words that stand for what must be copied (after Luong et al. 2015).

A model that has them was taught to write each one once, where its meaning belongs. They come first
in both vocabularies, so each has the same id on both sides. A pretrained translator has no ids for
them, so it reads and writes stand-ins: words of the same kind, which it knows how to carry across.
"""

from enum import Enum

from simmt.model.vocabulary import SPECIAL_SYMBOLS, Vocabulary


class Kind(Enum):
    NAME = "name"
    NUMBER = "number"
    OPEN = "open"  # a quotation mark, a bracket or a tag
    CLOSE = "close"  # it has the number of the one that it closes


EACH = 5  # a sentence with more of one kind uses the numbers again
OF_KIND = {kind: [f"<{kind.value}{n + 1}>" for n in range(EACH)] for kind in Kind}
PLACEHOLDERS = [token for tokens in OF_KIND.values() for token in tokens]
IDS = slice(len(SPECIAL_SYMBOLS), len(SPECIAL_SYMBOLS) + len(PLACEHOLDERS))
# No translator spells these numbers out, and the names suit a person, a place or a firm.
_STAND_INS = "Taylor Kelly Logan Austin Morgan 47 53 39 43 37" + " (" * EACH + " )" * EACH
STAND_INS = dict(zip(PLACEHOLDERS, _STAND_INS.split(), strict=True))


def has_placeholders(vocabulary: Vocabulary) -> bool:
    return vocabulary.words[: len(PLACEHOLDERS)] == PLACEHOLDERS


def with_placeholders(vocabulary: Vocabulary) -> Vocabulary:
    return Vocabulary(dict.fromkeys([*PLACEHOLDERS, *vocabulary.words]), vocabulary.open_subwords)
