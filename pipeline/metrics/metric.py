"""A quality metric as counts that add up over sentences, and a formula on their totals."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.pipeline.metrics import METRICS

Floats = NDArray[np.float64]

# Enough for every output of a language's grid, yet bounded over a long training run.
REMEMBERED_PAIRS = 2**18
SPLIT_HYPHEN = re.compile(r"\s*@-@\s*")


class Metric(ABC):
    """Keep one open across outputs: it remembers the sentence pairs that it has counted."""

    name: str
    width: int
    """S, the number of statistics a sentence."""

    def __init__(self, signature: str, raw_lang: str | None = None) -> None:
        """With `raw_lang`, lines are raw text in that language, and are tokenised as ours are."""
        self.signature, self._raw_lang = signature, raw_lang
        self._remembered = lru_cache(REMEMBERED_PAIRS)(self._count_lines)

    @property
    def higher_is_better(self) -> bool:
        return not METRICS[self.name].lower_is_better

    def signature_with(self, *references: Sequence[str]) -> str:
        """`signature` is that of one reference. `var` is sacreBLEU's word for unequal numbers."""
        counts = {len(present(lines)) for lines in zip(*references, strict=True)} or {1}
        count = "var" if len(counts) > 1 else counts.pop()
        return self.signature.replace("nrefs:1|", f"nrefs:{count}|")

    @abstractmethod
    def _count(self, hypothesis: str, *references: str) -> Sequence[float]:
        """The S statistics of one sentence whose hyphens are joined."""

    @abstractmethod
    def from_totals(self, totals: Floats) -> Floats:
        """Corpus scores [...] in percent, from statistics summed over sentences [..., S]."""

    def statistics(self, hypotheses: Sequence[str], *references: Sequence[str]) -> Floats:
        """[sentences, S], from tokenised lines. Each reference has a line a hypothesis."""
        for reference in references:
            check_parallel(hypotheses, reference)
        rows = list(map(self._remembered, hypotheses, *references))
        return np.array(rows, dtype=np.float64).reshape(len(rows), self.width)

    def score(self, hypotheses: Sequence[str], *references: Sequence[str]) -> float:
        """The corpus score of tokenised lines, which is not the mean of sentence scores."""
        statistics = self.statistics(hypotheses, *references)
        if not len(statistics):
            raise InputError(f"There are no sentences to score with {self.name}. Give some.")
        return float(self.from_totals(statistics.sum(axis=0)))

    def _count_lines(self, hypothesis: str, *references: str) -> Sequence[float]:
        return self._count(*map(self._prepared, (hypothesis, *present(references))))

    def _prepared(self, line: str) -> str:
        return rejoin_hyphens(" ".join(tokenize(line, self._raw_lang)) if self._raw_lang else line)


def present(references: Iterable[str]) -> list[str]:
    """Those of one sentence. Blanks pad the files where a sentence has fewer than others.

    A sentence that has only blanks is an empty one.
    """
    return [line for line in references if line.strip()] or [""]


def blanks_last(references: Sequence[Sequence[str]]) -> list[list[str]]:
    """The lines of each reference, moved up so that the first has every sentence."""
    rows = [sorted(row, key=lambda line: not line.strip()) for row in zip(*references, strict=True)]
    return [[row[number] for row in rows] for number in range(len(references))]


def rejoin_hyphens(line: str) -> str:
    """`t @-@ shirt` becomes `t-shirt`, which published scores count as one word.

    A model may also leave `@-@` at either end of a line.
    """
    return SPLIT_HYPHEN.sub("-", line)


def check_parallel(hypotheses: Sequence[str], references: Sequence[str]) -> None:
    if len(hypotheses) != len(references):
        raise InputError(
            f"There are {len(hypotheses):,} translations but {len(references):,} references. "
            "They must match line by line."
        )


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, and 0 where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.inf)
