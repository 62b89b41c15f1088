"""Words and their ids."""

from collections.abc import Iterable
from pathlib import Path

from simmt.common.atomic import write_text

PAD, BOS, EOS, UNK = range(4)
SPECIAL_SYMBOLS = ("<pad>", "<bos>", "<eos>", "<unk>")


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(words)
        self._symbols = [*SPECIAL_SYMBOLS, *self.words]
        # Text that spells a special symbol is an unknown word, not that symbol.
        self._ids = {word: i for i, word in enumerate(self.words, start=len(SPECIAL_SYMBOLS))}

    def __len__(self) -> int:
        return len(self._symbols)

    def __contains__(self, word: str) -> bool:
        return word in self._ids

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNK) for word in words]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self._symbols[i] for i in ids]

    def save(self, path: Path) -> None:
        write_text(path, "".join(f"{word}\n" for word in self.words))

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        return cls(path.read_text(encoding="utf-8").split())
