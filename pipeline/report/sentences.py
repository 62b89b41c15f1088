"""Every sentence of a split with all its translations, as data for the page's scripts."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.selection import Selection, selected_references, selected_sources
from simmt.pipeline.evaluation.outputs import INSTANCES, TRANSLATION
from simmt.pipeline.report.results import GOLD, SHUFFLED, Results, System

MOSES_ESCAPES = {
    "&amp;": "&",
    "&lt;": "<",
    "&gt;": ">",
    "&apos;": "'",
    "&quot;": '"',
    "&#91;": "[",
    "&#93;": "]",
    "&#124;": "|",
    "@-@": "-",
}
ESCAPE = re.compile("|".join(MOSES_ESCAPES))

# The kinds of translation beside a system's headline one, and what is added to its label.
VARIANTS = {SHUFFLED: "wrong picture", GOLD: "gold boxes"}

Json = dict[str, Any]


class Translation(NamedTuple):
    text: str
    delays: tuple[int, ...] | None


class Version(NamedTuple):
    """One way in which the whole split was translated."""

    system: System
    policy: str
    variant: str | None = None


def readable(line: str) -> str:
    """The tokens stay apart, since delays and attention count them."""
    return ESCAPE.sub(lambda match: MOSES_ESCAPES[match[0]], line)


def _read(folder: Path) -> list[Translation] | None:
    if (folder / INSTANCES).exists():
        with (folder / INSTANCES).open(encoding="utf-8") as log:
            instances = map(json.loads, log)
            return [Translation(each["prediction"], tuple(each["delays"])) for each in instances]
    if (folder / TRANSLATION).exists():
        return [Translation(line, None) for line in read_lines(folder / TRANSLATION)]
    return None


class SplitSentences:
    """One split in one language, as each system's first seed translated it."""

    def __init__(self, results: Results, lang: str, split: str) -> None:
        self.results, self.lang, self.split = results, lang, split
        planned = results.plan.splits[split]
        self.selection = Selection.load(planned)
        self.sources = selected_sources(planned)
        self.references = selected_references(lang, planned)
        self.translations = dict(self._translations())

    def number(self, row: int) -> int:
        """The sentence's line in the split's files, counted from 1."""
        return self.selection.lines[row] + 1

    def words(self, version: Version, row: int) -> set[str] | None:
        found = self.translations.get(version)
        return set(found[row].text.split()) if found else None

    def data(self) -> Json:
        """For each version, a sentence has an index into its own texts and one into all delays.

        Most translations recur, and those of one sentence are alike, so this compresses well.
        """
        delays: dict[tuple[int, ...] | None, int] = {}
        sentences = []
        for row, source in enumerate(self.sources):
            texts: dict[str, int] = {}
            made = [each[row] for each in self.translations.values()]
            sentences.append(
                {
                    "number": self.number(row),
                    "image": self.selection.images[row],
                    "source": readable(" ".join(source)),
                    "references": [readable(each[row]) for each in self.references],
                    "textOf": [texts.setdefault(each.text, len(texts)) for each in made],
                    "delaysOf": [delays.setdefault(each.delays, len(delays)) for each in made],
                    "texts": [*map(readable, texts)],
                }
            )
        versions = [*map(self._described, self.translations)]
        return {"versions": versions, "delays": list(delays), "sentences": sentences}

    def _described(self, version: Version) -> Json:
        system = self.results.label(version.system)
        label = f"{system}, {VARIANTS[version.variant]}" if version.variant else system
        return version._asdict() | {"system": system, "label": label}

    def _translations(self) -> Iterator[tuple[Version, list[Translation]]]:
        results = self.results
        for policy in results.policies:
            for system in results.all_systems:
                for variant in (None, *VARIANTS):
                    condition = system.at(self.lang, self.split, policy, variant)
                    if condition not in results.conditions:
                        continue
                    if found := _read(results.output_folder(condition)):
                        yield Version(system, policy, variant), found
