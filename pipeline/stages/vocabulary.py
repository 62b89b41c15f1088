"""Each language's words in the training sentences, or pieces that spell them."""

from collections import Counter
from collections.abc import Iterable

from simmt.common.atomic import atomic_folder
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.common import paths
from simmt.pipeline.common.console import notice
from simmt.pipeline.common.params import Name, StageParams, load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.corpus.params import TRAIN, Corpus, VocabularyParams
from simmt.pipeline.corpus.selection import selected_text
from simmt.pipeline.corpus.subwords import by_falling_count, learn_pieces


class VocabularyStageParams(StageParams):
    corpus: Corpus
    langs: list[Name]
    vocabulary: VocabularyParams = VocabularyParams()


def frequent_words(sentences: Iterable[list[str]], min_count: int) -> list[str]:
    counts = Counter(word for sentence in sentences for word in sentence)
    return [word for word in by_falling_count(counts) if counts[word] >= min_count]


def learn_vocabulary(sentences: list[list[str]], params: VocabularyParams) -> Vocabulary:
    if params.subwords:
        return learn_pieces(Counter(word for each in sentences for word in each), params.subwords)
    return Vocabulary(frequent_words(sentences, params.min_count))


def main() -> None:
    params = load(VocabularyStageParams)
    langs = (params.corpus.source, *params.langs)
    with atomic_folder(paths.VOCABULARIES) as folder:
        for group in [langs] if params.vocabulary.shared else [(lang,) for lang in langs]:
            sentences = [words for lang in group for words in selected_text(lang, TRAIN)]
            vocabulary = learn_vocabulary(sentences, params.vocabulary)
            for lang in group:
                vocabulary.save(paths.vocabulary(lang, folder))
            notice(f"{', '.join(group)}: {len(vocabulary.lines()):,} {vocabulary.unit}")


if __name__ == "__main__":
    run_stage(main)
