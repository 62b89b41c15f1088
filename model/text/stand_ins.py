"""Common words that take the place of names and numbers while a model translates.

A model that was trained on captions cannot copy what it never saw, and loses the rest of the
sentence in trying. It does translate "five", and that shows where "1987" belongs.
"""

from collections import Counter
from typing import NamedTuple

from simmt.common.moses import without_region
from simmt.model.translator import Translator

# Candidates, and sentences in which to try them. Most nouns of these need no article.
NAMES = (
    "baseball basketball clown football frisbee graffiti hockey karate laptop music tennis water",
    (
        "{} wears a red hat .",
        "a man in a {} shirt is running .",
        "two women walk through {} at night .",
        "a boy hugs {} .",
        "a woman and {} are sitting on a bench .",
    ),
)
NUMBERS = (
    "five six seven eight",
    (
        "{} people stand in a line .",
        "a player with the number {} runs .",
        "a man buys a hat for {} .",
        "a girl looks at {} dogs .",
    ),
)
KEPT = 4


class StandIn(NamedTuple):
    token: str
    translation: str

    def shows_in(self, token: str) -> bool:
        """Also if it is inflected, or starts a compound."""
        stem = self.translation[:-1] if len(self.translation) > 5 else self.translation
        return token.startswith(stem) if len(stem) > 2 else token == stem


def find_stand_ins(translator: Translator, for_numbers: bool) -> list[StandIn]:
    """Those that this model translates most steadily, the best first. They are English."""
    listed, frames = NUMBERS if for_numbers else NAMES
    words = [word for word in listed.split() if word in translator.model.source_vocabulary.words]
    if without_region(translator.source_lang) != "en" or len(words) < 2:
        return []
    sentences = [frame.format(word).split() for word in words for frame in frames]
    made = iter(translator.translate(sentences, None, [None] * len(sentences)))
    outputs = {word: [next(made).words for _ in frames] for word in words}
    seen = {word: Counter(t for tokens in outputs[word] for t in tokens) for word in words}
    ranked = []
    for word in words:
        others = {token for other in words if other != word for token in seen[other]}
        own = [token for token in seen[word] if token not in others and token.isalpha()]
        # The translation is the word that only this candidate brings into most of the sentences.
        hits = {
            each: sum(sum(map(each.shows_in, tokens)) == 1 for tokens in outputs[word])
            for each in (StandIn(word, token) for token in own)
        }
        if hits and 2 * hits[best := max(hits, key=hits.__getitem__)] > len(frames):
            # Each further word is an article or a guess that a name would be left with.
            ranked.append((seen[word].total() - 2 * hits[best], best))
    return [stand_in for _, stand_in in sorted(ranked)[:KEPT]]
