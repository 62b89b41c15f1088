"""Training text from beyond the split train: where it comes from, and which of it is kept."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.textfiles import (
    filled_length,
    read_lines,
    read_parallel_lines,
    refuse_lost_lines,
    write_lines,
)
from simmt.pipeline.corpus.dataset import languages_of, open_corpus, raw_references, raw_text
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import TRAIN, Plan, paths
from simmt.pipeline.plan.data import DESCRIBED, AddedText, is_train

# Entities has set its punctuation and clitics apart, which Moses would not undo.
LOOSE = re.compile(r" (?=(?:'s|'re|n't|[.,;:!?)])(?: |$))|(?<=\() ")
EDGE, RARE = "<edge>", "<rare>"
DISCOUNT = 0.75


@dataclass(frozen=True)
class RawText:
    sides: dict[str, list[str]]  # by language
    images: list[str]  # the id for each sentence, or "" if it is about none

    def only(self, rows: list[int]) -> "RawText":
        sides = {lang: [lines[row] for row in rows] for lang, lines in self.sides.items()}
        return RawText(sides, [self.images[row] for row in rows])


def langs_read(plan: Plan, entry: AddedText, lang: str) -> list[str]:
    """The languages in which its sentences must be there already."""
    if entry.teacher:
        return [plan.task_of(plan.teacher(entry.teacher[0], lang)).langs[0]]
    return [plan.params.corpus.source, lang] if entry.files else [plan.params.corpus.source]


def stem_read(plan: Plan, entry: AddedText) -> str:
    """Of the corpus's files that it takes its sentences, or its images, from."""
    name = DESCRIBED + TRAIN if entry.text == "descriptions" else TRAIN
    return entry.files or plan.all_splits[name].stem


def lacking_texts(plan: Plan, dataset: Multi30k) -> Iterator[str]:
    """A language may lack an extra or added text, but some language must have it."""
    langs = plan.params.langs
    for name, split in plan.extra_text.items():
        if not any(dataset.has_text(split.stem, lang) for lang in langs):
            lacking = dataset.text_name(split.stem, langs[0])
            yield f"There is no {lacking}. Add it, or mend corpus.extra.{name}."
    for name, entry in plan.params.added_text.items():
        if entry.text in ("train", "captions"):
            continue
        stem = stem_read(plan, entry)
        needed = (
            [dataset.text_file(stem, side) for side in langs_read(plan, entry, lang)]
            for lang in langs
            if not any(plan.teacher(each, lang).is_left_out for each in entry.teacher)
        )
        absent = [[file for file in files if not file.exists()] for files in needed]
        if absent and all(absent):
            key = f"added_text.{name}.files" if entry.files else "corpus.descriptions"
            yield f"There is no {absent[0][0]}. Add it, or mend {key}."


def read_origin(plan: Plan, entry: AddedText, langs: list[str]) -> RawText | None:
    """Its sentences in each of `langs`. None if the corpus does not have them in these."""
    dataset = open_corpus(plan)
    if entry.files:
        return _of_files(dataset, entry.files, langs)
    (lang,), train = langs, plan.splits[TRAIN]
    lines, listed = Selection.load(train).lines, dataset.image_ids(train.stem)
    if entry.text == "descriptions":
        return _of_descriptions(plan, dataset, lang, {listed[line] for line in lines})
    whole = RawText({lang: raw_text(dataset, train, lang)}, listed)
    if entry.text == "train":
        return whole.only(lines)
    return _other_captions(whole.only(lines), plan.root / plan.params.inputs.entities)


def _of_files(dataset: Multi30k, stem: str, langs: list[str]) -> RawText | None:
    first, *others = files = [dataset.text_file(stem, lang) for lang in langs]
    if not all(file.exists() for file in files):
        return None
    count = max(filled_length(read_lines(file)) for file in files)
    sides = [read_parallel_lines(file, count, (*others, first)[n]) for n, file in enumerate(files)]
    refuse_lost_lines(dict(zip(map(str, files), sides, strict=True)))
    return RawText(dict(zip(langs, sides, strict=True)), [""] * count)


def _of_descriptions(plan: Plan, dataset: Multi30k, lang: str, used: set[str]) -> RawText | None:
    split = plan.descriptions[DESCRIBED + TRAIN]
    if not dataset.has_text(split.stem, lang):
        return None
    lines = [line for each in raw_references(dataset, split, lang) for line in each]
    images = dataset.image_ids(split.stem) * split.reference_count
    whole = RawText({lang: lines}, images)
    return whole.only([row for row, image in enumerate(images) if image in used])


def _other_captions(train: RawText, path: Path) -> RawText:
    ((lang, sentences),), entities = train.sides.items(), Entities(path)
    known = set(zip(train.images, map(letters_of, sentences), strict=True))
    found = [
        (image, caption)
        for image in dict.fromkeys(train.images)
        for caption in captions_of(image, entities)
        if (image, letters_of(caption)) not in known
    ]
    if not found:
        raise InputError(
            f"{path} has no further caption of a training image. Give annotations of these "
            "images, or remove the added text that takes `captions`."
        )
    return RawText({lang: [line for _, line in found]}, [image for image, _ in found])


def captions_of(image: str, entities: Entities) -> list[str]:
    joined = (" ".join(span.text for span in caption) for caption in entities.captions(image))
    return [LOOSE.sub("", " ".join(caption.split())) for caption in joined]


def letters_of(sentence: str) -> str:
    """The same for a raw sentence and its tokens, whatever their case and punctuation."""
    return re.sub(r"&#?\w+;|[\W_]", "", sentence.casefold())


class HeldOut:
    """What extra and added text must not hold: the images and sentences of val and the test sets.

    That includes all else that the inputs say about those images.
    """

    def __init__(self, plan: Plan, lang: str) -> None:
        dataset, source = open_corpus(plan), plan.params.corpus.source
        self.images: set[str] = set()
        self._sentences: dict[str, set[str]] = defaultdict(set)
        for split in (each for each in plan.all_splits.values() if not is_train(each.name)):
            self.images.update(filter(None, dataset.image_ids(split.stem)))
            for side in (each for each in (source, lang) if dataset.has_text(split.stem, each)):
                for lines in raw_references(dataset, split, side):
                    self._sentences[side].update(map(letters_of, lines))
        path = plan.root / plan.params.inputs.entities
        if path.is_file() or any(path.glob("[!.]*")):
            entities = Entities(path)
            for image in self.images:
                self._sentences[source].update(map(letters_of, captions_of(image, entities)))

    def has(self, sentence: str, lang: str) -> bool:
        return letters_of(sentence) in self._sentences[lang]


def withhold_from_extra(plan: Plan, folder: Path) -> None:
    """Empty the held-out lines of each tokenised extra text in `folder`, so that no pair has them.

    The lines keep their places, so what one language holds out takes nothing from another.
    """
    dataset, source = open_corpus(plan), plan.params.corpus.source
    held_out = {lang: HeldOut(plan, lang) for lang in (source, *plan.params.langs)}
    for name, split in plan.extra_text.items():
        images, has_pairs = dataset.image_ids(split.stem), False
        for lang in languages_of(plan, dataset, split):  # the source comes first
            guard, file = held_out[lang], paths.text(lang, name, folder)
            written, given = raw_text(dataset, split, lang), read_lines(file)
            kept = [
                "" if image in guard.images or guard.has(raw, lang) else line
                for image, raw, line in zip(images, written, given, strict=True)
            ]
            if count := kept.count("") - given.count(""):
                notice(
                    f"corpus.extra.{name}: {count:,} sentences in {lang} belong to val or to a "
                    "test set, so they are left out."
                )
                write_lines(file, kept)
            if lang == source:
                sources = kept
            else:
                has_pairs |= any(map(all, zip(sources, kept, strict=True)))
        if not has_pairs:
            raise InputError(
                f"corpus.extra.{name} has no pair that is not in val or in a test set. Name other "
                "text there."
            )


def most_alike(
    candidates: Mapping[str, Sequence[str]], train: Mapping[str, Sequence[str]], count: int
) -> list[int]:
    """The rows of the best `count` distinct candidates, in their order. Both are by language.

    The score is Moore and Lewis's (2010): a sentence's cross-entropy under a model of the
    candidates, less that under a model of train. Two sides' scores are added (Axelrod et al. 2011).
    """
    rows = list(
        {each: row for row, each in enumerate(zip(*candidates.values(), strict=True))}.values()
    )
    scores, mixed = dict.fromkeys(rows, 0.0), random.Random(0).sample(rows, len(rows))
    halves = mixed[::2], mixed[1::2]
    for lang, lines in candidates.items():
        counts = Counter(word for sentence in train[lang] for word in _words(sentence))
        known = {word for word, times in counts.items() if times > 1}
        ours = _Bigrams(train[lang], known)
        # Each half is scored by a model of the other, which cannot know a sentence by heart.
        for half, other in (halves, halves[::-1]):
            general = _Bigrams([lines[row] for row in other[: len(train[lang])]], known)
            for row in half:
                scores[row] += general.cross_entropy(lines[row]) - ours.cross_entropy(lines[row])
    return sorted(sorted(rows, key=lambda row: -scores[row])[:count])


class _Bigrams:
    """With absolute discounting. A word outside `known` is RARE."""

    def __init__(self, sentences: Sequence[str], known: set[str]) -> None:
        self._known = known
        self._pairs = Counter(pair for each in sentences for pair in self._pairs_of(each))
        self._counts, self._followers = Counter[str](), Counter[str]()
        for (first, _), count in self._pairs.items():
            self._counts[first] += count
            self._followers[first] += 1
        self._total = self._counts.total() + len(known) + 2

    def _pairs_of(self, sentence: str) -> list[tuple[str, str]]:
        words = (word if word in self._known else RARE for word in _words(sentence))
        return [*pairwise([EDGE, *words, EDGE])]

    def cross_entropy(self, sentence: str) -> float:
        pairs = self._pairs_of(sentence)
        return -sum(math.log(self._probability(*pair)) for pair in pairs) / len(pairs)

    def _probability(self, first: str, second: str) -> float:
        alone = (self._counts[second] + 1) / self._total
        if not self._counts[first]:
            return alone
        seen = max(self._pairs[first, second] - DISCOUNT, 0)
        return (seen + DISCOUNT * self._followers[first] * alone) / self._counts[first]


def _words(sentence: str) -> list[str]:
    """Moses would take hours on millions of lines."""
    return re.findall(r"\w+|[^\w\s]", sentence.casefold())
