"""Refusing a sentence that is too long for a model, before anything is trained."""

from collections.abc import Mapping

from simmt.common.errors import InputError, name_some
from simmt.model.stream import MAX_WORDS
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.masks import masked_sources
from simmt.pipeline.corpus.selection import Selection, selected_text
from simmt.pipeline.plan import TRAIN, Plan, Split


def check_piece_limit(
    plan: Plan, lang: str, vocabularies: Mapping[str, Vocabulary], mask: str | None = None
) -> None:
    """Of all that a model into `lang` will read: the sources, and the targets that it is given."""
    source, problems = plan.params.corpus.source, []
    for split in (plan.splits[TRAIN], *plan.scored_splits(lang)):
        texts = {source: masked_sources(split, mask)}
        if split.name in (TRAIN, *plan.params.probes.contrastive):
            texts[lang] = selected_text(lang, split)
        for side, sentences in texts.items():
            vocabulary = vocabularies[side]
            if rows := [n for n, words in enumerate(sentences) if _is_long(words, vocabulary)]:
                lines = Selection.load(split).lines
                problems.append(
                    f"{_file_name(plan, split, side)}, "
                    f"{name_some([f'line {lines[row] + 1}' for row in rows])} has over "
                    f"{MAX_WORDS:,} {vocabulary.unit}, which is the limit. Split it."
                )
    if problems:
        raise InputError("\n".join(problems))


def _is_long(words: list[str], vocabulary: Vocabulary) -> bool:
    """A piece has at least one character, so most sentences need not be spelt."""
    return sum(map(len, words)) > MAX_WORDS and len(vocabulary.encode(words)) > MAX_WORDS


def _file_name(plan: Plan, split: Split, lang: str) -> str:
    """From the params alone, since a colleague who trains may not have the corpus."""
    if (table := plan.params.corpus.table) and lang in table.columns:
        return f"the column {table.columns[lang]} of {split.stem}{table.ending}"
    return f"{split.stem}.{lang}"
