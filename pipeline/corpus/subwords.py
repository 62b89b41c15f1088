"""Choosing the pieces that spell a language's words, by byte-pair encoding."""

from collections import Counter
from collections.abc import Mapping

from tokenizers import Tokenizer
from tokenizers.models import BPE
from tokenizers.trainers import BpeTrainer

from simmt.model.vocabulary import Vocabulary

# The trainer's own end-of-word option breaks ties differently in every run.
END = " "


def learn_pieces(counts: Mapping[str, int], size: int) -> Vocabulary:
    """About `size` entries. Each character is one, both open and as an ending, whatever `size`."""
    learner = Tokenizer(BPE())
    learner.train_from_iterator(
        (word + END for word, count in counts.items() for _ in range(count)),
        BpeTrainer(vocab_size=size, show_progress=False),
    )
    characters = {character for word in counts for character in word}
    pieces = learner.get_vocab().keys() - {END}
    learnt = Vocabulary(
        characters | {piece.removesuffix(END) for piece in pieces if piece.endswith(END)},
        characters | {piece for piece in pieces if not piece.endswith(END)},
    )
    # Many pieces were only steps towards longer ones, and would never be trained.
    endings, openings = (Counter(dict.fromkeys(characters, 0)) for _ in range(2))
    for word, count in counts.items():
        *opening, ending = (learnt.decode([each])[0] for each in learnt.spell(word))
        endings[ending] += count
        for piece in opening:
            openings[piece] += count
    return Vocabulary(by_falling_count(endings), by_falling_count(openings))


def by_falling_count(counts: Mapping[str, int]) -> list[str]:
    return sorted(counts, key=lambda entry: (-counts[entry], entry))
