"""Which source word each word of a translation stands for, by aligners that know no system."""

from collections.abc import Sequence

Text = Sequence[Sequence[str]]


class WordLinks:
    def __init__(self, sources: Text, targets: Text) -> None:
        pass

    def __call__(self, sources: Text, lines: Sequence[str]) -> list[list[int]]:
        return [[1] * len(line.split()) for line in lines]
