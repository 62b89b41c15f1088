"""The paper's figures, for the splits whose text is Multi30k's."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from ruamel.yaml import YAML

from simmt.common.textfiles import read_lines
from simmt.pipeline.report.results import Results

TEST2016 = "test2016"


@cache
def paper() -> dict[str, Any]:
    """Numbers stay text, as they were printed."""
    text = files("simmt.pipeline.report").joinpath("published.yaml").read_text("utf-8")
    return dict(YAML(typ="base", pure=True).load(text))


def digest(lines: Iterable[str]) -> str:
    text = "\n".join(" ".join(line.split()) for line in lines)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def figure(table: str, row: str, column: str) -> str:
    """Empty where the paper has none."""
    found = paper()["tables"][table]
    if row not in found["rows"] or column not in found["columns"]:
        return ""
    value = str(found["rows"][row][found["columns"].index(column)])
    return "" if value == "null" else value


class Published:
    def __init__(self, results: Results) -> None:
        self.source = results.params.corpus.source
        known = {
            (lang, code): split
            for split, codes in paper()["digests"].items()
            for lang, code in codes.items()
        }
        self.recognised: dict[tuple[str, str], str] = {}  # (lang, our split) -> the paper's split
        for lang in (self.source, *results.langs):
            for split in results.plan.splits.values():
                path = split.text(lang)
                if path.exists() and (name := known.get((lang, digest(read_lines(path))))):
                    self.recognised[lang, split.name] = name

    def split(self, lang: str, split: str) -> str:
        """The paper's name for a split, if both its sides are Multi30k's; otherwise empty."""
        name = self.recognised.get((lang, split), "")
        return name if self.source == "en" and self.recognised.get(("en", split)) == name else ""

    def meteor(self, table: str, row: str, lang: str, split: str) -> str:
        """From a table with a column for each language and split."""
        return figure(table, row, f"{lang} {self.split(lang, split)}")

    def on_test2016(self, table: str, row: str, lang: str, split: str, metric: str) -> str:
        """From a table with a column for each language and metric."""
        return figure(table, row, f"{lang} {metric}") if self.split(lang, split) == TEST2016 else ""
