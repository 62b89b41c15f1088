"""Words, or pieces of words, and their ids."""

from collections.abc import Iterable
from pathlib import Path

from simmt.common.atomic import write_text

PAD, BOS, EOS, UNK = range(4)
SPECIAL_SYMBOLS = ("<pad>", "<bos>", "<eos>", "<unk>")
GOES_ON = " +"  # after a piece in a file; no word has a space


class Vocabulary:
    """A word is any number of `open_pieces`, then one of `words`, which may be just an ending.

    So a word's last id says that it is complete, and a stream can release it at once.
    """

    def __init__(self, words: Iterable[str], open_pieces: Iterable[str] = ()) -> None:
        self.words, self.open_pieces = list(words), list(open_pieces)
        self.first_open = len(SPECIAL_SYMBOLS) + len(self.words)  # a lower id ends its word
        self._symbols = [*SPECIAL_SYMBOLS, *self.words, *self.open_pieces]
        # Text that spells a special symbol is not that symbol.
        self._ids = {word: i for i, word in enumerate(self.words, start=len(SPECIAL_SYMBOLS))}
        self._open_ids = {each: i for i, each in enumerate(self.open_pieces, start=self.first_open)}
        self._longest = max(map(len, self._symbols))

    @property
    def unit(self) -> str:
        return "pieces of words" if self.open_pieces else "words"

    def __len__(self) -> int:
        return len(self._symbols)

    def __contains__(self, word: str) -> bool:
        return self.spell(word) != [UNK]

    def spell(self, word: str) -> list[int]:
        """The longest pieces from the left; or UNK alone, if some part of the word has none."""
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

    def last_pieces(self, ids: Iterable[int]) -> list[int]:
        """For each word, the position of the only piece that has seen all of it."""
        return [end - 1 for end in self.word_ends(ids)]

    def lines(self) -> list[str]:
        return [*self.words, *(piece + GOES_ON for piece in self.open_pieces)]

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
            raise ValueError(f"{path.name} has a word after its open pieces")
        return vocabulary
