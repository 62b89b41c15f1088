"""Opening the corpus that `params.yaml` describes, and writing a split's tokens and raw text."""

from pathlib import Path

from simmt.common.textfiles import refuse_lost_lines, write_lines
from simmt.model.text.reader import Word, words_of
from simmt.model.text.recaser import Recaser
from simmt.pipeline.corpus.description_files import read_descriptions, refuse_copies
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.tokens import check_lang, looks_tokenised, tokenize_lines
from simmt.pipeline.plan import TRAIN, VAL, Plan, Split, paths
from simmt.pipeline.plan.data import is_train, is_val

MOST_SENTENCES = 100_000  # for the recaser; more would only slow the stage


def open_corpus(plan: Plan) -> Multi30k:
    folder, table = plan.root / plan.params.inputs.multi30k, plan.params.corpus.table
    if not table:
        return Multi30k(folder, workspace=plan.root)
    from simmt.pipeline.corpus.tables import Tables  # pandas is slow to import

    return Tables(folder, table, plan.root)


def languages_of(plan: Plan, dataset: Multi30k, split: Split) -> list[str]:
    """Not every language has every test set, or descriptions."""
    source, langs = plan.params.corpus.source, plan.params.langs
    if split.source_lang is None:
        is_needed = is_train(split.name) or is_val(split.name)
        is_needed &= any(system.describes == "target" for system in plan.systems)
        return [lang for lang in langs if is_needed or dataset.has_text(split.stem, lang)]
    return [
        lang
        for lang in dict.fromkeys((source, *langs))
        if split.name in (TRAIN, VAL) or lang == source or dataset.has_text(split.stem, lang)
    ]


def raw_text(dataset: Multi30k, split: Split, lang: str) -> list[str]:
    check_lang(lang)
    return dataset.text(split.stem, lang)


def raw_references(dataset: Multi30k, split: Split, lang: str) -> list[list[str]]:
    """The lines of each of the split's files in that language. A source has just one."""
    further = split.stems[1:] if lang != split.source_lang else []
    first = raw_text(dataset, split, lang)
    return [first, *(dataset.lines_beside(stem, lang, split.stem) for stem in further)]


def check_in_step(plan: Plan, dataset: Multi30k, split: Split) -> None:
    """Refuse a language's file that has lost a line."""
    langs = languages_of(plan, dataset, split)
    refuse_lost_lines(
        {dataset.text_name(split.stem, each): raw_text(dataset, split, each) for each in langs}
    )


def check_descriptions(plan: Plan, dataset: Multi30k) -> None:
    """Refuse a file of descriptions that gives away the sentences, in any language."""
    for file in plan.description_files:
        descriptions = read_descriptions(plan.root / file)
        for split in plan.splits.values():
            images = dataset.image_ids(split.stem)
            for lang in languages_of(plan, dataset, split):
                lines, name = raw_text(dataset, split, lang), dataset.text_name(split.stem, lang)
                refuse_copies(descriptions, file, images, lines, name)


def write_tokenised(plan: Plan, split: Split, lang: str, out: Path) -> None:
    """Any further references go beside `out`."""
    dataset, tokenised = open_corpus(plan), plan.params.corpus.is_tokenised(split.stem, lang)
    files = [out, *(out.with_name(file.name) for file in split.references(lang)[1:])]
    for lines, stem, file in zip(
        raw_references(dataset, split, lang), split.stems, files, strict=False
    ):
        name = dataset.text_name(stem, lang)
        write_lines(file, tokenize_lines(lines, lang, name, tokenised=tokenised))
    if incorrect := dataset.incorrect_text(split.stem, lang):
        name = str(dataset.incorrect_file(split.stem, lang))
        tokens = tokenize_lines(incorrect, lang, name, tokenised=tokenised)
        write_lines(paths.incorrect_text(out), tokens)


def write_cased(plan: Plan, split: Split, lang: str, folder: Path) -> None:
    """What tokens lose: the raw sentences, or train's recaser. Nothing, for a corpus of tokens."""
    lines = raw_text(dataset := open_corpus(plan), split, lang)
    if plan.params.corpus.is_tokenised(split.stem, lang) or looks_tokenised(lines):
        return
    if split.name != TRAIN:
        write_lines(paths.raw_text(lang, split.name, folder), lines)
    elif lang in plan.params.langs:
        source = plan.params.corpus.source
        sources = _sample(raw_text(dataset, split, source), source)
        Recaser.learn(sources, _sample(lines, lang)).save(paths.recaser(lang, folder))


def _sample(lines: list[str], lang: str) -> list[list[Word]]:
    return [words_of(line, lang) for line in lines[:: len(lines) // MOST_SENTENCES + 1]]
