"""A finished line of Moses tokens as people write it."""

from collections.abc import Mapping, Sequence

from simmt.common import scripts
from simmt.common.moses import without_region
from simmt.model.text.reader import ends_sentence, unescape
from simmt.model.text.recaser import Recaser
from simmt.model.text.typesetter import Typesetter


def spell(
    tokens: Sequence[str], lang: str, recaser: Recaser | None, names: Mapping[str, str] = {}
) -> str:
    """`names` gives the form of a token that the recaser does not know well."""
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
