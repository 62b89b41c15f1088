"""Each language's words in the training sentences, or subwords that spell them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from tokenizers import Tokenizer
from tokenizers.models import BPE
from tokenizers.trainers import BpeTrainer

from simmt.model.placeholders import with_placeholders
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.selection import selected_text
from simmt.pipeline.plan import TRAIN, Plan
from simmt.pipeline.plan.data import VocabularyParams

# The BPE trainer's own end-of-word option breaks ties differently in every run.
END = " "


def learn_vocabularies(plan: Plan) -> Iterator[tuple[tuple[str, ...], Vocabulary]]:
    """Each vocabulary, after the languages that use it."""
    params = plan.params
    langs = (params.corpus.source, *params.langs)
    for group in [langs] if params.vocabulary.shared else [(lang,) for lang in langs]:
        sentences = [words for lang in group for words in selected_text(lang, plan.splits[TRAIN])]
        yield group, learn_vocabulary(sentences, params.vocabulary)


def learn_pair(
    sources: list[list[str]], targets: list[list[str]], params: VocabularyParams
) -> tuple[Vocabulary, Vocabulary]:
    """For a model that has text of its own."""
    if params.shared:
        return (both := learn_vocabulary(sources + targets, params)), both
    return learn_vocabulary(sources, params), learn_vocabulary(targets, params)


def learn_vocabulary(sentences: list[list[str]], params: VocabularyParams) -> Vocabulary:
    if params.subwords:
        counts = Counter(word for each in sentences for word in each)
        learnt = learn_subwords(counts, params.subwords)
    else:
        learnt = Vocabulary(frequent_words(sentences, params.min_count))
    return with_placeholders(learnt) if params.placeholders else learnt


def frequent_words(sentences: Iterable[list[str]], min_count: int) -> list[str]:
    counts = Counter(word for sentence in sentences for word in sentence)
    return [word for word in by_falling_count(counts) if counts[word] >= min_count]


def learn_subwords(counts: Mapping[str, int], size: int) -> Vocabulary:
    """About `size`, by byte-pair encoding. Each character is one, both open and as an ending."""
    learner = Tokenizer(BPE())
    learner.train_from_iterator(
        (word + END for word, count in counts.items() for _ in range(count)),
        BpeTrainer(vocab_size=size, show_progress=False),
    )
    characters = {character for word in counts for character in word}
    subwords = learner.get_vocab().keys() - {END}
    learnt = Vocabulary(
        characters | {subword.removesuffix(END) for subword in subwords if subword.endswith(END)},
        characters | {subword for subword in subwords if not subword.endswith(END)},
    )
    # Many subwords were only steps towards longer ones, and would never be trained.
    endings, openings = (Counter(dict.fromkeys(characters, 0)) for _ in range(2))
    for word, count in counts.items():
        *opening, ending = (learnt.decode([each])[0] for each in learnt.spell(word))
        endings[ending] += count
        for subword in opening:
            openings[subword] += count
    return Vocabulary(by_falling_count(endings), by_falling_count(openings))


def by_falling_count(counts: Mapping[str, int]) -> list[str]:
    return sorted(counts, key=lambda entry: (-counts[entry], entry))
