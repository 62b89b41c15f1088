"""Making one added text for one language, which teachers of any kind may translate."""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from simmt.common.atomic import write_json
from simmt.common.console import notice, progress
from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.common.textfiles import read_text
from simmt.model.folder import CONFIG, FILES, POLICY, read_model
from simmt.model.policies import plain_k
from simmt.model.stream import MAX_WORDS
from simmt.model.translator import Translator
from simmt.pipeline.corpus.added import Added
from simmt.pipeline.corpus.aligner import align
from simmt.pipeline.corpus.alignment import Alignment
from simmt.pipeline.corpus.dataset import open_corpus, raw_text
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.origins import (
    HeldOut,
    RawText,
    lacking_texts,
    langs_read,
    most_alike,
    read_origin,
    stem_read,
)
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.corpus.tokens import tokenize_lines
from simmt.pipeline.plan import TRAIN, Plan, Run
from simmt.pipeline.plan.data import AddedText
from simmt.pipeline.runtime.cache import content_key, files_key
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.hub import Hub
from simmt.pipeline.systems.hub.untuned import HubTranslator

CHUNK = 2000  # sentences in one cache entry


class Teaching:
    """The teachers of one added text, in one language."""

    def __init__(self, plan: Plan, entry: AddedText, lang: str, machine: Machine) -> None:
        self.entry, self.machine, self.root = entry, machine, plan.root
        self.members: list[Run] = [plan.teacher(name, lang) for name in entry.teacher]
        self.reads, self.writes = plan.task_of(self.members[0]).langs
        first = self.members[0].system
        self.hub = first.model if isinstance(first, Hub) else None

    @property
    def is_left_out(self) -> bool:
        return any(member.is_left_out for member in self.members)

    @property
    def is_unconstrained(self) -> bool:
        """Nothing is known of the data of a model from elsewhere."""
        if not all(member.system.recipe for member in self.members):
            return True
        configs = (json.loads(read_text(member.folder / CONFIG)) for member in self.members)
        return any(config["training"].get("unconstrained") for config in configs)

    def translate(self, raw: Sequence[str], tokenised: Sequence[str], label: str) -> list[str]:
        """Into Moses tokens. A job of a cluster does only its share, and leaves the rest out."""
        code, identity, translate = self._of_hub() if self.hub else self._of_ours()
        lines, cache = raw if self.hub else tokenised, self.machine.cache
        chunks = [lines[start : start + CHUNK] for start in range(0, len(lines), CHUNK)]
        made = []
        for chunk in progress(cache.shard.take(chunks) if cache.shard else chunks, label, "chunk"):
            given = identity, self.entry.policy, self.entry.beam, chunk
            keys = [content_key(each, *given) for each in code_keys(code)]
            files = {key: f"taught/{key[:2]}/{key}.json" for key in keys}
            read, make = partial(_read, len(chunk)), partial(_make, translate, chunk)
            made += cache.obtain(f"a chunk of {label}", files, read, make).value
        return made

    def _of_ours(self) -> tuple[str, str, Callable[[Sequence[str]], list[str]]]:
        folders, entry = [member.folder for member in self.members], self.entry

        @cache
        def translator() -> Translator:
            return Translator(*(read_model(f, self.machine.device, self.root) for f in folders))

        def translate(lines: Sequence[str]) -> list[str]:
            made = translator().translate(lines, policy=entry.policy, beam=entry.beam)
            return [each.text for each in made]

        files = (folder / name for folder in folders for name in (*FILES, POLICY))
        return "translations", files_key(filter(Path.exists, files)), translate

    def _of_hub(self) -> tuple[str, str, Callable[[Sequence[str]], list[str]]]:
        assert self.hub
        hub = HubTranslator(self.hub, (self.reads, self.writes), self.root, self.machine.device)
        wait_k = plain_k(self.entry.policy)

        def translate(lines: Sequence[str]) -> list[str]:
            return [" ".join(each.tokens) for each in hub.translate(lines, wait_k, self.entry.beam)]

        return "hub", hub.key, translate


def _read(count: int, file: Path) -> list[str]:
    if len(lines := json.loads(file.read_bytes())) != count:
        raise ValueError("It has lost lines.")
    return [*map(str, lines)]


def _make(
    translate: Callable[[Sequence[str]], list[str]], lines: Sequence[str], file: Path, _: object
) -> list[str]:
    write_json(file, made := translate(lines))
    return made


def make_added(plan: Plan, name: str, lang: str, machine: Machine) -> Added | None:
    """None in a job of a cluster, which only fills the work cache."""
    entry, label = plan.params.added_text[name], f"added_text.{name} for {lang}"
    teaching = Teaching(plan, entry, lang, machine) if entry.teacher else None
    if teaching and teaching.is_left_out:
        return Added({})
    if (text := read_origin(plan, entry, langs := langs_read(plan, entry, lang))) is None:
        if lacking := [*lacking_texts(plan, open_corpus(plan))]:
            raise InputError("\n".join(lacking))
        notice(f"{label} is empty, as the corpus does not have it in {' and '.join(langs)}.")
        return Added({})
    held_out, found = HeldOut(plan, lang), len(text.images)
    text = _usable(text, held_out)
    if entry.select:
        train = {each: raw_text(open_corpus(plan), plan.splits[TRAIN], each) for each in langs}
        text = text.only(most_alike(text.sides, train, entry.select))
    sides = {side: _tokenised(plan, entry, text, side) for side in langs}
    if teaching:
        sides[teaching.writes] = teaching.translate(text.sides[langs[0]], sides[langs[0]], label)
    if machine.cache.shard:
        return None

    # A teacher may hit on a sentence of a test set, or may have been trained on one.
    rows = [
        row
        for row in range(len(text.images))
        if all(lines[row] and not held_out.has(lines[row], side) for side, lines in sides.items())
    ]
    notice(f"{label}: {len(rows):,} of its {found:,} sentences are kept.")
    present = set(Selection.load(plan.splits[TRAIN]).images)
    images = [text.images[row] if text.images[row] in present else None for row in rows]
    words = {side: [lines[row].split() for row in rows] for side, lines in sides.items()}
    source = plan.params.corpus.source
    has_boxes = plan.params.align and entry.text in ("train", "captions") and langs == [source]
    return Added(
        words,
        images,
        _alignments(plan, images, words[source]) if has_boxes else {},
        entry.text != "train" or bool(teaching and teaching.is_unconstrained),
    )


def _usable(text: RawText, held_out: HeldOut) -> RawText:
    def is_usable(line: str, lang: str) -> bool:
        # A subword has at least one character, so no vocabulary makes such a line too long.
        return 0 < len("".join(line.split())) <= MAX_WORDS // 2 and not held_out.has(line, lang)

    return text.only(
        [
            row
            for row, image in enumerate(text.images)
            if image not in held_out.images
            if all(is_usable(lines[row], lang) for lang, lines in text.sides.items())
        ]
    )


def _tokenised(plan: Plan, entry: AddedText, text: RawText, lang: str) -> list[str]:
    if entry.text == "captions":  # which are raw even beside a tokenised corpus
        return [" ".join(tokenize(line, lang)) for line in text.sides[lang]]
    tokenised = plan.params.corpus.is_tokenised(stem := stem_read(plan, entry), lang)
    name = f"What is kept of {open_corpus(plan).text_name(stem, lang)}"
    return tokenize_lines(text.sides[lang], lang, name, tokenised=tokenised)


def _alignments(
    plan: Plan, images: list[str | None], sentences: list[list[str]]
) -> dict[int, Alignment]:
    entities = Entities(plan.root / plan.params.inputs.entities)
    pictured = [(row, image) for row, image in enumerate(images) if image]
    made = (
        (n, align(i, sentences[n], entities)) for n, i in progress(pictured, "aligning", "line")
    )
    return {row: alignment for row, alignment in made if alignment.boxes}
