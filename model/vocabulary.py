"""Words, or subwords, and their ids."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from simmt.common.atomic import write_text
from simmt.common.errors import InputError

PAD, BOS, EOS, UNK = range(4)
SPECIAL_SYMBOLS = ("<pad>", "<bos>", "<eos>", "<unk>")
GOES_ON = " +"  # after a subword in a file; no word has a space
# The tokeniser leaves no quotation mark, no joined mark or hyphen, and no sign of a subword.
UNSPLIT = re.compile(r"""['"“”„\u2019]|\w[,!?:)]$|^\w+;$|\(\w|[a-z0-9]-[a-z0-9]|\w@@$|^\u2581\w""")
JOINED_STOP = re.compile(r"[^.]*\w\.")  # inside a sentence, this may be an abbreviation


class Vocabulary:
    """A word is any number of `open_subwords`, then one of `words`, which may be just an ending.

    So a word's last id says that it is complete, and a stream can release it at once.
    """

    is_pretrained = False  # its pieces are those of a translator from the hub

    def __init__(self, words: Iterable[str], open_subwords: Iterable[str] = ()) -> None:
        self.words, self.open_subwords = list(words), list(open_subwords)
        self.first_open = len(SPECIAL_SYMBOLS) + len(self.words)  # a lower id ends its word
        self._symbols = [*SPECIAL_SYMBOLS, *self.words, *self.open_subwords]
        # Text that spells a special symbol is not that symbol.
        self._ids = {word: i for i, word in enumerate(self.words, start=len(SPECIAL_SYMBOLS))}
        self._open_ids = {
            each: i for i, each in enumerate(self.open_subwords, start=self.first_open)
        }
        self._longest = max(map(len, self._symbols))

    @property
    def unit(self) -> str:
        return "subwords" if self.open_subwords else "words"

    def __len__(self) -> int:
        return len(self._symbols)

    def __contains__(self, word: str) -> bool:
        return self.spell(word) != [UNK]

    def spell(self, word: str) -> list[int]:
        """The longest subwords from the left; or UNK alone, if some part of the word has none."""
        ids, start = [], 0
        while len(word) - start > self._longest or word[start:] not in self._ids:
            ends = range(min(len(word) - 1, start + self._longest), start, -1)
            end = next((end for end in ends if word[start:end] in self._open_ids), None)
            if end is None:
                return [UNK]
            ids.append(self._open_ids[word[start:end]])
            start = end
        return [*ids, self._ids[word[start:]]]

    def encode(self, words: Iterable[str]) -> list[int]:
        return [each for word in words for each in self.spell(word)]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return "".join(self._symbols[i] + " " * (i < self.first_open) for i in ids).split()

    def word_ends(self, ids: Iterable[int]) -> list[int]:
        """For each word, the number of ids up to its end."""
        return [count for count, each in enumerate(ids, start=1) if each < self.first_open]

    def last_subwords(self, ids: Iterable[int]) -> list[int]:
        """For each word, the position of the only subword that has seen all of it."""
        return [end - 1 for end in self.word_ends(ids)]

    def lines(self) -> list[str]:
        return [*self.words, *(subword + GOES_ON for subword in self.open_subwords)]

    def save(self, path: Path) -> None:
        write_text(path, "".join(f"{line}\n" for line in self.lines()))

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        lines = [*filter(None, map(str.strip, path.read_text(encoding="utf-8").splitlines()))]
        vocabulary = cls(
            (line for line in lines if not line.endswith(GOES_ON)),
            (line.removesuffix(GOES_ON) for line in lines if line.endswith(GOES_ON)),
        )
        if vocabulary.lines() != lines:
            raise ValueError(f"{path.name} has a word after its open subwords")
        return vocabulary


def raw_word(words: Sequence[str], vocabulary: Vocabulary, ended: bool = True) -> str | None:
    """The first word that the tokeniser cannot have made."""
    odd = [word for word in words if word != word.lower() or UNSPLIT.search(word)]
    odd += [word for word in words[-1:] if ended and JOINED_STOP.fullmatch(word)]
    # A word that the model was taught whole is a token, however it looks.
    return next((w for w in odd if len(ids := vocabulary.spell(w)) > 1 or ids == [UNK]), None)


def refuse_raw(words: Sequence[str], vocabulary: Vocabulary, ended: bool = True) -> None:
    """A model expects Moses tokens, and would read raw text as other words."""
    if word := raw_word(words, vocabulary, ended):
        raise InputError(
            f'{word!r} is not a lower-cased Moses token, like those of "two dogs play .". '
            "Pass raw text through `simmt tokenize`, or give it to `TextTranslator`. To have it "
            "read as it is, load the model with check_tokens=False."
        )
