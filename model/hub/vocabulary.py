"""Our words, spelt in the pieces of a pretrained translator's tokeniser."""

import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from simmt.common.atomic import write_text
from simmt.common.errors import InputError, first_line
from simmt.model.placeholders import STAND_INS
from simmt.model.text.reader import unescape
from simmt.model.vocabulary import SPECIAL_SYMBOLS, UNK, Vocabulary

WORD_END, FIRST_PIECE = UNK + 1, UNK + 2  # the tokeniser's own ids follow ours
WORD_START = "\N{LOWER ONE EIGHTH BLOCK}"  # SentencePiece's mark
DASH = "\N{EN DASH}"  # Moses leaves none, so it can stand for the hyphen that joins no words
ESCAPES = {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;"}
ESCAPES |= {"[": "&#91;", "]": "&#93;"}
LIGATURES = str.maketrans({"œ": "oe", "Œ": "Oe", "æ": "ae", "Æ": "Ae"})
REMEMBERED = 2**17  # spellings


class HubVocabulary(Vocabulary):
    """A word is its pieces and then WORD_END, since the tokeniser marks only where words start.

    The model knows cased text, so a token is spelt in its usual form, if `forms` has one.
    """

    is_pretrained = True

    def __init__(
        self, tokenizer: Any, size: int, forms: Mapping[str, str] = {}, is_target: bool = False
    ) -> None:
        """`size` counts the rows of the network's table, which may have some to spare."""
        known = tokenizer.convert_ids_to_tokens(range(min(size - FIRST_PIECE, len(tokenizer))))
        special = {*tokenizer.all_special_tokens, None}
        pieces = ["" if piece in special else piece for piece in known]
        super().__init__([""], pieces + [""] * (size - FIRST_PIECE - len(pieces)))
        self.tokenizer, self.forms = tokenizer, dict(forms)
        self._tokens = {form: token for token, form in forms.items()}
        # Only Marian cuts the two languages differently, and others would want their codes.
        self._side = "text_target" if is_target and hasattr(tokenizer, "spm_target") else "text"
        self.pieces_of = lru_cache(REMEMBERED)(self._pieces_of)

    def add_forms(self, usual: Mapping[str, str]) -> None:
        """Spell each token in its usual form, or else in a like one that no other token has.

        T5 lacks Ä, ï and œ, so it learns "ärzte", "Mais" and "coeur" for Ärzte, maïs and cœur.
        """
        taken = set(usual.values())
        for token, form in usual.items():
            if self._lacks(form):
                plain = "".join(_plain(each) if self._lacks(each) else each for each in form)
                others = unescape(token), plain, plain.capitalize(), plain.upper()
                form = next((x for x in others if x not in taken and not self._lacks(x)), form)
                taken.add(form)
            if form != unescape(token):
                self.forms[token], self._tokens[form] = form, token

    def __contains__(self, word: str) -> bool:
        return FIRST_PIECE + self.tokenizer.unk_token_id not in self.spell(word)

    def spell(self, word: str) -> list[int]:
        """Never UNK: the tokeniser has a piece of its own for a character that it lacks."""
        return [*(self._spelling(word) or [FIRST_PIECE + self.tokenizer.unk_token_id]), WORD_END]

    def decode(self, ids: Iterable[int]) -> list[str]:
        words, text = [], ""
        for each in ids:
            if each >= FIRST_PIECE:
                text += self._symbols[each]
            else:
                words.append(self._word("".join(text.replace(WORD_START, "").split())))
                text = ""
        return words

    def lines(self) -> list[str]:
        return [*self.open_subwords, *self.forms.values()]

    def save(self, path: Path) -> None:
        """The pieces are the tokeniser's to save, so the first line is only their digest."""
        lines = [self._digest(), *map(" ".join, self.forms.items())]
        write_text(path, "".join(f"{line}\n" for line in lines))

    @classmethod
    def beside(cls, tokenizer: Any, size: int, path: Path, is_target: bool) -> "HubVocabulary":
        digest, *lines = path.read_text(encoding="utf-8").splitlines()
        vocabulary = cls(tokenizer, size, dict(line.split(" ", 1) for line in lines), is_target)
        if vocabulary._digest() != digest:
            raise ValueError("its tokeniser is not the one that it was trained with")
        return vocabulary

    def _digest(self) -> str:
        return sha256("\n".join(self.open_subwords).encode()).hexdigest()

    def _pieces_of(self, text: str) -> list[int]:
        found = self.tokenizer(**{self._side: text}, add_special_tokens=False)["input_ids"]
        return [FIRST_PIECE + each for each in found]

    def _lacks(self, text: str) -> bool:
        return FIRST_PIECE + self.tokenizer.unk_token_id in self.pieces_of(text)

    def _spelling(self, word: str) -> list[int]:
        form = STAND_INS.get(word) or self.forms.get(word) or unescape(word)
        return self.pieces_of(DASH if word == "-" else form)

    def _word(self, text: str) -> str:
        if text in self._tokens:
            return self._tokens[text]
        token = text.lower().translate(str.maketrans(ESCAPES))
        return {"-": "@-@", DASH: "-", "": SPECIAL_SYMBOLS[UNK]}.get(token, token)


def _plain(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0].translate(LIGATURES)


def load_tokenizer(folder: Path) -> Any:
    try:
        import transformers

        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except ImportError as error:
        raise InputError(
            f"The tokeniser in {folder} needs `pip install transformers sentencepiece`, which is "
            "simmt-model's extra `transformers`."
        ) from error
    except Exception as error:  # its errors share no base
        raise ValueError(f"its tokeniser does not load: {first_line(error)}") from None
