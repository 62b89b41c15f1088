"""What lower-cased tokens lose: the raw sentences, and a recaser that is learnt from them."""

from pathlib import Path

from simmt.common.textfiles import write_lines
from simmt.model.text.reader import Word, words_of
from simmt.model.text.recaser import Recaser
from simmt.pipeline.corpus.dataset import open_corpus, raw_text
from simmt.pipeline.corpus.token_signs import looks_tokenised
from simmt.pipeline.plan import TRAIN, Plan, Split, paths

MOST_SENTENCES = 100_000  # more would only slow the stage


def write_cased(plan: Plan, split: Split, lang: str, folder: Path) -> None:
    """Nothing, for a corpus that came as tokens."""
    lines = raw_text(dataset := open_corpus(plan), split, lang)
    if plan.params.corpus.tokenised or looks_tokenised(lines):
        return
    if split.name != TRAIN:
        write_lines(paths.raw_text(lang, split.name, folder), lines)
    elif lang in plan.params.langs:
        source = plan.params.corpus.source
        sources = _sample(raw_text(dataset, split, source), source)
        Recaser.learn(sources, _sample(lines, lang)).save(paths.recaser(lang, folder))


def _sample(lines: list[str], lang: str) -> list[list[Word]]:
    return [words_of(line, lang) for line in lines[:: len(lines) // MOST_SENTENCES + 1]]
