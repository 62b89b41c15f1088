"""Words, or subwords, and their ids."""

import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from simmt.common.atomic import write_text

PAD, BOS, EOS, UNK = range(4)
SPECIAL_SYMBOLS = ("<pad>", "<bos>", "<eos>", "<unk>")
GOES_ON = " +"  # after a subword in a file; no word has a space
ATTACHED_PUNCTUATION = re.compile(r"""['"]|\w[,!?]$""")
ATTACHED_STOP = re.compile(r"\w\.$")  # inside a sentence, this may be an abbreviation


class Vocabulary:
    """A word is any number of `open_subwords`, then one of `words`, which may be just an ending.

    So a word's last id says that it is complete, and a stream can release it at once.
    """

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


def warn_if_raw(
    sentences: Iterable[Sequence[str]], vocabulary: Vocabulary, ended: bool = True
) -> None:
    """A model expects Moses tokens, and would make nonsense of raw text."""
    for words in sentences:
        odd = [word for word in words if word != word.lower() or ATTACHED_PUNCTUATION.search(word)]
        odd += [word for word in words[-1:] if ended and ATTACHED_STOP.search(word)]
        # A word that the model was taught whole is a token, however it looks.
        if any(len(ids) > 1 or ids == [UNK] for ids in map(vocabulary.spell, odd)):
            # The words are always the same, so that Python shows them once and not for each line.
            warnings.warn(
                "This looks like raw text, with capitals or with punctuation joined to a word, but "
                'the model reads lower-cased Moses tokens, such as "two dogs play .". '
                "Pass the text through `simmt tokenize` first.",
                stacklevel=2,
            )
            return
