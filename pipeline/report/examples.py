"""The sentences that the page lets a reader explore, as data for its scripts."""

import base64
import json
import re
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from typing import Any

from simmt.common.textfiles import read_text
from simmt.pipeline.corpus.selection import selected_sources, selected_text
from simmt.pipeline.evaluation.outputs import INSTANCES, output_folder
from simmt.pipeline.plan import paths
from simmt.pipeline.report.results import DETECTED, GOLD, SHUFFLED, Results, System

PICTURES_A_PAGE, FEWEST, MOST = 36, 6, 12  # the last two, for a split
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

Json = dict[str, Any]


def readable(words: list[str]) -> list[str]:
    """Token by token, since delays and attention count tokens."""
    return [ESCAPE.sub(lambda match: MOSES_ESCAPES[match[0]], word) for word in words]


def differing(words: list[str], others: list[str]) -> list[int]:
    """The positions of the words that `others` lacks."""
    edits = SequenceMatcher(None, words, others, autojunk=False).get_opcodes()
    return [place for tag, start, end, *_ in edits if tag != "equal" for place in range(start, end)]


class SplitExamples:
    """Every candidate of one split in one language, translated by the first seed's models."""

    def __init__(self, results: Results, lang: str, split: str, entries: list[Json]) -> None:
        self.results, self.lang, self.split = results, lang, split
        self.seed = results.params.seeds[0]
        self.sources = selected_sources(results.plan.splits[split])
        self.references = selected_text(lang, results.plan.splits[split])
        without_pictures = [{"row": row} for row in range(min(MOST, len(self.sources)))]
        self.entries = {entry["row"]: entry for entry in entries or without_pictures}
        own = [system for system in results.systems if system in results.models]
        self.systems = list(dict.fromkeys([own[0], *results.image_systems]))
        self._logs: dict[tuple[System, str, str | None], dict[int, Json]] = {}

    def interest(self, row: int) -> int:
        """How many systems the picture led away from the baseline, at the lowest latency."""
        found = self._translations(row, self.results.main_policies[0])
        return sum(bool({*each["changed"]} & {*each["unlike"]}) for each in found)

    def example(self, row: int) -> Json:
        entry = self.entries[row]
        return {
            "image": entry.get("image"),
            "source": readable(self.sources[row]),
            "reference": readable(self.references[row]),
            "boxes": entry.get("boxes", []),
            "links": entry.get("links", []),
            "detected": entry.get("detected", {}),
            "attention": {kind: self._attention(entry, kind) for kind in (DETECTED, GOLD)},
            "translations": {p: self._translations(row, p) for p in self.results.main_policies},
        }

    def _attention(self, entry: Json, kind: str) -> list[Json]:
        panels = []
        for system in self.results.image_systems:
            weights = entry.get("attention", {}).get(system.model_name(self.seed), {}).get(kind)
            if not weights or not weights[0]:
                continue
            # Some features, such as a grid's, have no boxes to draw.
            if entry["boxes"] if kind == GOLD else system.features in entry["detected"]:
                thousandths = [[round(1000 * each) for each in word] for word in weights]
                label = self.results.label(system)
                panels.append({"label": label, "features": system.features, "weights": thousandths})
        return panels

    def _translations(self, row: int, policy: str) -> list[Json]:
        found: list[Json] = []
        for system in self.systems:
            if (instance := self._instance(system, policy, None, row)) is None:
                continue
            words = readable(instance["prediction"].split())
            other = self._instance(system, policy, SHUFFLED, row)
            shuffled = readable(other["prediction"].split()) if other else words
            found.append(
                {
                    "label": self.results.label(system),
                    "words": words,
                    "delays": instance["delays"],
                    "unlike": differing(words, found[0]["words"]) if found else [],
                    "changed": differing(words, shuffled),
                    "shuffled": " ".join(shuffled) if shuffled != words else None,
                }
            )
        return found

    def _instance(self, system: System, policy: str, regions: str | None, row: int) -> Json | None:
        key = (system, policy, regions)
        if key not in self._logs:
            self._logs[key] = {}
            condition = system.at(self.lang, self.split, policy, regions)
            if condition in self.results.conditions:
                model = self.results.folders[self.lang] / system.model_name(self.seed)
                path = output_folder(model, self.split, policy, condition.regions) / INSTANCES
                with path.open(encoding="utf-8") as log:
                    lines = enumerate(islice(log, max(self.entries) + 1))
                    self._logs[key] = {n: json.loads(s) for n, s in lines if n in self.entries}
        return self._logs[key].get(row)


def page_data(results: Results) -> Json:
    by_split: dict[str, list[SplitExamples]] = {}
    for lang in results.langs:
        entries = json.loads(read_text(results.folders[lang] / "examples.json"))
        for split in results.splits(lang):
            candidates = SplitExamples(results, lang, split, entries.get(split, []))
            by_split.setdefault(split, []).append(candidates)

    count = max(FEWEST, min(MOST, PICTURES_A_PAGE // len(by_split)))
    examples: dict[str, dict[str, list[Json]]] = {lang: {} for lang in results.langs}
    for split, languages in by_split.items():
        # The languages share their pictures, which make up most of the page's size.
        interest = [{row: each.interest(row) for row in each.entries} for each in languages]
        total = {row: sum(each.get(row, 0) for each in interest) for row in interest[0]}
        chosen = sorted(total, key=total.__getitem__, reverse=True)[:count]
        for each, own in zip(languages, interest, strict=True):
            rows = sorted(filter(own.__contains__, chosen), key=own.__getitem__, reverse=True)
            examples[each.lang][split] = [each.example(row) for row in rows]

    shown = (each for splits in examples.values() for found in splits.values() for each in found)
    images = {each["image"] for each in shown if each["image"]}
    pictures = {image: _data_url(results.plan.root / paths.picture(image)) for image in images}
    return {"examples": examples, "pictures": pictures}


def _data_url(picture: Path) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(picture.read_bytes()).decode()}"
