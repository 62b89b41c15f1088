"""Each language's words in the training sentences, by falling count."""

from collections import Counter
from collections.abc import Iterable

from simmt.common.atomic import atomic_folder
from simmt.pipeline.common import paths
from simmt.pipeline.common.console import notice
from simmt.pipeline.common.params import Name, StageParams, load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.common.textfiles import write_lines
from simmt.pipeline.corpus.params import TRAIN, Corpus, VocabularyParams
from simmt.pipeline.corpus.selection import selected_text


class VocabularyStageParams(StageParams):
    corpus: Corpus
    langs: list[Name]
    vocabulary: VocabularyParams = VocabularyParams()


def frequent_words(sentences: Iterable[list[str]], min_count: int) -> list[str]:
    counts = Counter(word for sentence in sentences for word in sentence)
    kept = (word for word, count in counts.items() if count >= min_count)
    return sorted(kept, key=lambda word: (-counts[word], word))


def main() -> None:
    params = load(VocabularyStageParams)
    with atomic_folder(paths.VOCABULARIES) as folder:
        for lang in (params.corpus.source, *params.langs):
            words = frequent_words(selected_text(lang, TRAIN), params.vocabulary.min_count)
            write_lines(paths.vocabulary(lang, folder), words)
            notice(f"{lang}: {len(words):,} words")


if __name__ == "__main__":
    run_stage(main)
