"""Each language's words in the training sentences, or pieces that spell them."""

from collections import Counter
from collections.abc import Iterable

from simmt.common.atomic import atomic_folder
from simmt.common.console import notice
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.selection import selected_text
from simmt.pipeline.corpus.subwords import by_falling_count, learn_pieces
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import TRAIN, VocabularyParams
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def frequent_words(sentences: Iterable[list[str]], min_count: int) -> list[str]:
    counts = Counter(word for sentence in sentences for word in sentence)
    return [word for word in by_falling_count(counts) if counts[word] >= min_count]


def learn_vocabulary(sentences: list[list[str]], params: VocabularyParams) -> Vocabulary:
    if params.subwords:
        return learn_pieces(Counter(word for each in sentences for word in each), params.subwords)
    return Vocabulary(frequent_words(sentences, params.min_count))


def main(plan: Plan, machine: Machine) -> None:
    params = plan.params
    langs = (params.corpus.source, *params.langs)
    with atomic_folder(paths.VOCABULARIES) as folder:
        for group in [langs] if params.vocabulary.shared else [(lang,) for lang in langs]:
            sentences = [
                words for lang in group for words in selected_text(lang, plan.splits[TRAIN])
            ]
            vocabulary = learn_vocabulary(sentences, params.vocabulary)
            for lang in group:
                vocabulary.save(paths.vocabulary(lang, folder))
            notice(f"{', '.join(group)}: {len(vocabulary.lines()):,} {vocabulary.unit}")


if __name__ == "__main__":
    run_stage(main)
