"""Data for the page's scripts: each split's sentences and translations, and a pictured sample."""

import base64
import json
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from sacremoses import MosesDetokenizer

from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.selection import Selection, selected_references, selected_sources
from simmt.pipeline.metrics.metric import present
from simmt.pipeline.plan import paths
from simmt.pipeline.report.results import Results
from simmt.pipeline.systems.outputs import (
    DETECTED,
    GOLD,
    INSTANCES,
    SHUFFLED,
    TRANSLATION,
    SystemKey,
)

# The kinds of translation beside a system's headline one, and what is added to its label.
VARIANTS = {SHUFFLED: "wrong picture", GOLD: "gold boxes"}
PICTURES_A_PAGE, FEWEST, MOST = 36, 6, 12  # in the sample; the last two are for a split

Json = dict[str, Any]


class Written(NamedTuple):
    text: str
    delays: tuple[int, ...] | None


class Version(NamedTuple):
    """One way in which the whole split was translated."""

    system: SystemKey
    policy: str
    variant: str | None = None


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_url(root: Path, image: str) -> str:
    return data_url("image/jpeg", (root / paths.picture(image)).read_bytes())


def readable(line: str) -> str:
    """The tokens stay apart, since delays and attention count them."""
    return str(MosesDetokenizer().unescape_xml(line)).replace("@-@", "-")


def _reads(delays: tuple[int, ...] | None) -> list[int] | None:
    """The words that are read before each written one. They are mostly 0 or 1, so pack well."""
    return None if delays is None else [now - last for last, now in pairwise((0, *delays))]


def _read(folder: Path) -> list[Written] | None:
    if (folder / INSTANCES).exists():
        with (folder / INSTANCES).open(encoding="utf-8") as log:
            instances = map(json.loads, log)
            return [Written(each["prediction"], tuple(each["delays"])) for each in instances]
    if (folder / TRANSLATION).exists():
        return [Written(line, None) for line in read_lines(folder / TRANSLATION)]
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
        """For each version, a sentence has an index into its own texts and one into its reads.

        Most translations recur, and those of one sentence are alike, so this compresses well.
        """
        sentences = []
        for row, source in enumerate(self.sources):
            texts: dict[str, int] = {}
            delays: dict[tuple[int, ...] | None, int] = {}
            made = [each[row] for each in self.translations.values()]
            sentences.append(
                {
                    "number": self.number(row),
                    "image": self.selection.images[row],
                    "source": readable(" ".join(source)),
                    "references": [*map(readable, present(each[row] for each in self.references))],
                    "textOf": [texts.setdefault(each.text, len(texts)) for each in made],
                    "readsOf": [delays.setdefault(each.delays, len(delays)) for each in made],
                    "texts": [*map(readable, texts)],
                    "reads": [*map(_reads, delays)],
                }
            )
        versions = [*map(self._described, self.translations)]
        return {"versions": versions, "sentences": sentences}

    def _described(self, version: Version) -> Json:
        system = self.results.label(version.system)
        label = f"{system}, {VARIANTS[version.variant]}" if version.variant else system
        return version._asdict() | {"system": system, "label": label}

    def _translations(self) -> Iterator[tuple[Version, list[Written]]]:
        results = self.results
        for policy in results.policies:
            for system in results.all_systems:
                for variant in (None, *VARIANTS):
                    condition = system.at(self.lang, self.split, policy, variant)
                    if condition not in results.conditions:
                        continue
                    if found := _read(results.output_folder(condition)):
                        yield Version(system, policy, variant), found


class Sample:
    """The sentences whose pictures and attention the page holds.

    The languages share them, so a reader can follow one from language to language.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self._candidates: dict[tuple[str, str], dict[int, Json]] = {}
        self._interest: dict[str, Counter[int]] = {}

    def consider(self, sentences: SplitSentences) -> None:
        without_pictures = [{"row": row} for row in range(min(MOST, len(sentences.sources)))]
        entries = self.results.examples[sentences.lang].get(sentences.split) or without_pictures
        numbered = {sentences.number(entry["row"]): entry for entry in entries}
        self._candidates[sentences.lang, sentences.split] = numbered
        interest = {number: self._led_away(sentences, e["row"]) for number, e in numbered.items()}
        self._interest.setdefault(sentences.split, Counter()).update(interest)

    def data(self) -> Json:
        count = max(FEWEST, min(MOST, PICTURES_A_PAGE // len(self._interest)))
        examples: dict[str, dict[str, list[Json]]] = {lang: {} for lang in self.results.langs}
        images: set[str] = set()
        for (lang, split), entries in self._candidates.items():
            chosen = [n for n, _ in self._interest[split].most_common(count) if n in entries]
            examples[lang][split] = [self._example(number, entries[number]) for number in chosen]
            images |= {each["image"] for each in examples[lang][split] if each["image"]}
        pictures = {image: picture_url(self.results.plan.root, image) for image in images}
        return {"examples": examples, "pictures": pictures}

    def _led_away(self, sentences: SplitSentences, row: int) -> int:
        """How many systems write a word that the wrong picture and the baseline both lack."""
        policy, count = self.results.main_policies[0], 0
        baseline = sentences.words(Version(self.results.systems[0], policy), row) or set()
        for system in self.results.image_systems:
            right = sentences.words(Version(system, policy), row)
            wrong = sentences.words(Version(system, policy, SHUFFLED), row)
            count += bool(right and wrong is not None and right - wrong - baseline)
        return count

    def _example(self, number: int, entry: Json) -> Json:
        return {
            "number": number,
            "image": entry.get("image"),
            "boxes": entry.get("boxes", []),
            "links": entry.get("links", []),
            "detected": entry.get("detected", {}),
            "attention": {kind: self._attention(entry, kind) for kind in (DETECTED, GOLD)},
        }

    def _attention(self, entry: Json, kind: str) -> list[Json]:
        panels, seed = [], self.results.params.seeds[0]
        for system in self.results.image_systems:
            weights = entry.get("attention", {}).get(system.model_name(seed), {}).get(kind)
            if not weights or not weights[0]:
                continue
            # Some features, such as a grid's, have no boxes to draw.
            if entry["boxes"] if kind == GOLD else system.features in entry["detected"]:
                thousandths = [[round(1000 * each) for each in word] for word in weights]
                label = self.results.label(system)
                panels.append({"label": label, "features": system.features, "weights": thousandths})
        return panels
