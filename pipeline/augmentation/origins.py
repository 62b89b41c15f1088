"""Where the sentences of an added text come from."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from simmt.common.errors import InputError
from simmt.common.textfiles import filled_length, read_lines, read_parallel_lines
from simmt.pipeline.corpus.dataset import open_corpus, raw_references, raw_text
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import TRAIN, Plan
from simmt.pipeline.plan.added_text import AddedText
from simmt.pipeline.plan.data import DESCRIBED

# Entities has set its punctuation and clitics apart, which Moses would not undo.
LOOSE = re.compile(r" (?=(?:'s|'re|n't|[.,;:!?)])(?: |$))|(?<=\() ")


@dataclass(frozen=True)
class RawText:
    name: str  # for messages
    sides: dict[str, list[str]]  # by language
    images: list[str]  # the id for each sentence, or "" if it is about none

    def only(self, rows: list[int]) -> "RawText":
        sides = {lang: [lines[row] for row in rows] for lang, lines in self.sides.items()}
        return replace(self, sides=sides, images=[self.images[row] for row in rows])


def letters_of(sentence: str) -> str:
    """The same for a raw sentence and its tokens, whatever their case and punctuation."""
    return re.sub(r"&#?\w+;|[\W_]", "", sentence.casefold())


def captions_of(image: str, entities: Entities) -> list[str]:
    joined = (" ".join(piece.text for piece in caption) for caption in entities.captions(image))
    return [LOOSE.sub("", " ".join(caption.split())) for caption in joined]


def read_origin(plan: Plan, entry: AddedText, langs: list[str]) -> RawText | None:
    """Its sentences in each of `langs`. None if the corpus does not have them in these."""
    dataset = open_corpus(plan)
    if entry.files:
        return _of_files(dataset, entry.files, langs)
    (lang,), train = langs, plan.splits[TRAIN]
    lines, listed = Selection.load(train).lines, dataset.image_ids(train.stem)
    whole = RawText(dataset.text_name(train.stem, lang), {}, listed)
    if entry.text == "descriptions":
        return _of_descriptions(plan, dataset, lang, {listed[line] for line in lines})
    whole = replace(whole, sides={lang: raw_text(dataset, train, lang)})
    if entry.text == "train":
        return whole.only(lines)
    return _other_captions(whole.only(lines), plan.root / plan.params.inputs.entities)


def _of_files(dataset: Multi30k, stem: str, langs: list[str]) -> RawText | None:
    first, *others = files = [dataset.text_file(stem, lang) for lang in langs]
    if not all(file.exists() for file in files):
        return None
    count = max(filled_length(read_lines(file)) for file in files)
    sides = [read_parallel_lines(file, count, (*others, first)[n]) for n, file in enumerate(files)]
    return RawText(str(first), dict(zip(langs, sides, strict=True)), [""] * count)


def _of_descriptions(plan: Plan, dataset: Multi30k, lang: str, used: set[str]) -> RawText | None:
    split = plan.descriptions[DESCRIBED + TRAIN]
    if not dataset.has_text(split.stem, lang):
        return None
    lines = [line for each in raw_references(dataset, split, lang) for line in each]
    images = dataset.image_ids(split.stem) * split.reference_count
    whole = RawText(dataset.text_name(split.stem, lang), {lang: lines}, images)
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
    return RawText(str(path), {lang: [line for _, line in found]}, [image for image, _ in found])
