"""Each language's words in the training sentences, or pieces that spell them."""

from collections import Counter
from collections.abc import Iterable, Iterator

from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.selection import selected_text
from simmt.pipeline.corpus.subwords import by_falling_count, learn_pieces
from simmt.pipeline.plan import TRAIN, Plan
from simmt.pipeline.plan.data import VocabularyParams


def frequent_words(sentences: Iterable[list[str]], min_count: int) -> list[str]:
    counts = Counter(word for sentence in sentences for word in sentence)
    return [word for word in by_falling_count(counts) if counts[word] >= min_count]


def learn_vocabulary(sentences: list[list[str]], params: VocabularyParams) -> Vocabulary:
    if params.subwords:
        return learn_pieces(Counter(word for each in sentences for word in each), params.subwords)
    return Vocabulary(frequent_words(sentences, params.min_count))


def learn_pair(
    sources: list[list[str]], targets: list[list[str]], params: VocabularyParams
) -> tuple[Vocabulary, Vocabulary]:
    """For a model that has text of its own."""
    if params.shared:
        return (both := learn_vocabulary(sources + targets, params)), both
    return learn_vocabulary(sources, params), learn_vocabulary(targets, params)


def learn_vocabularies(plan: Plan) -> Iterator[tuple[tuple[str, ...], Vocabulary]]:
    """Each vocabulary, after the languages that use it."""
    params = plan.params
    langs = (params.corpus.source, *params.langs)
    for group in [langs] if params.vocabulary.shared else [(lang,) for lang in langs]:
        sentences = [words for lang in group for words in selected_text(lang, plan.splits[TRAIN])]
        yield group, learn_vocabulary(sentences, params.vocabulary)
