"""The sample of sentences whose pictures and attention the page holds."""

import json
from collections import Counter

from simmt.common.textfiles import read_text
from simmt.pipeline.report.embedding import picture_url
from simmt.pipeline.report.results import DETECTED, GOLD, SHUFFLED, Results
from simmt.pipeline.report.sentences import Json, SplitSentences, Version

PICTURES_A_PAGE, FEWEST, MOST = 36, 6, 12  # the last two, for a split


class Sample:
    """The languages share their examples, so a reader can follow one from language to language."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self._entries = {
            lang: json.loads(read_text(folder / "examples.json"))
            for lang, folder in results.folders.items()
        }
        self._candidates: dict[tuple[str, str], dict[int, Json]] = {}
        self._interest: dict[str, Counter[int]] = {}

    def consider(self, sentences: SplitSentences) -> None:
        without_pictures = [{"row": row} for row in range(min(MOST, len(sentences.sources)))]
        entries = self._entries[sentences.lang].get(sentences.split) or without_pictures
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
