"""Which words of a language have capitals, judged from each word and the two before it.

Most words always had one form in training. An averaged perceptron decides the others: German
"beim Essen" against "sie essen", and words that are rare or new.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from simmt.common import scripts
from simmt.common.atomic import write_text
from simmt.common.errors import InputError
from simmt.model.text.reader import Word, unescape

EPOCHS, MARGIN = 4, 5
LONGEST_PART = 20
SURE = 5  # a word that had one form so many times always gets it
COMMON = 20  # a model learns a name that it sees so often

Sentences = Sequence[Sequence[Word]]


@dataclass(frozen=True)
class Recaser:
    # For each token of training: how often it was lower-case, how often not, and that other form.
    # A sentence's first word is listed, but not counted.
    words: dict[str, tuple[int, int, str]]
    weights: dict[str, int]  # above 0 for capitals
    source_words: list[str]  # those of training that are no names, or that the model learns well

    def knows_well(self, token: str) -> bool:
        return sum(self._counts(token)) >= SURE

    def form(self, token: str, before: Sequence[str], lang: str) -> str:
        """A token as it is written inside a sentence, after the tokens `before`."""
        lower, upper = self._counts(token)
        if _is_sure(lower, upper):
            is_upper = upper > 0
        else:
            features = self._features(token, before, lower, upper)
            is_upper = sum(self.weights.get(each, 0) for each in features) > 0
        if not is_upper:
            return unescape(token)
        return self.words[token][2] if upper else scripts.capitalise(unescape(token), lang)

    @classmethod
    def learn(cls, sources: Sentences, sentences: Sentences) -> "Recaser":
        """From the two sides of the training text."""
        forms = {word.token: Counter[str]() for words in sentences for word in words}
        places = [(words, place) for words in sentences for place in _inner_places(words)]
        for words, place in places:
            word = words[place]
            forms[word.token][word.text if word.has_capitals else ""] += 1
        counted = {
            token: (seen.pop("", 0), seen.total(), max(seen, key=seen.__getitem__, default=""))
            for token, seen in forms.items()
        }
        counter, examples = cls(counted, {}, []), []
        for words, place in places:
            token, is_upper = words[place].token, words[place].has_capitals
            lower, upper = counter._counts(token)
            # Leaving the example itself out lets rare words stand for new ones.
            lower, upper = lower - (not is_upper), upper - is_upper
            if not _is_sure(lower, upper):
                before = [word.token for word in words[max(place - 2, 0) : place]]
                examples.append((counter._features(token, before, lower, upper), is_upper))
        return cls(counted, _perceptron(examples), _ordinary(sources, counted))

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(vars(self), ensure_ascii=False, separators=(",", ":")) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Recaser":
        try:
            stored = json.loads(path.read_bytes())
            words = {
                token: (int(a), int(b), str(c)) for token, (a, b, c) in stored["words"].items()
            }
            weights = {name: int(each) for name, each in stored["weights"].items()}
            return cls(words, weights, [*map(str, stored["source_words"])])
        except (OSError, ValueError, KeyError, TypeError, AttributeError, OverflowError):
            raise InputError(f"{path} is missing or damaged. Pull or make it again.") from None

    def _counts(self, token: str) -> tuple[int, int]:
        return self.words.get(token, (0, 0, ""))[:2]

    def _usual(self, token: str) -> str:
        lower, upper = self._counts(token)
        return "upper" if upper > lower else "lower" if lower else "new"

    def _features(self, token: str, before: Sequence[str], lower: int, upper: int) -> list[str]:
        second, last = ["", "", *before[-2:]][-2:]
        seen, after = lower + upper, self._usual(last)
        share = f"{round(6 * upper / seen)} {min(seen, 2)}" if seen else "new"
        features = [
            *(f"share {share}", f"after-share {after} {share}"),
            *(f"last {last}", f"last-two {second} {last}", f"last-end {last} {token[-2:]}"),
            *(f"start {token[:3]}", f"ends {after} {last[-2:]} {token[-2:]}"),
            *(f"end {token[-size:]}" for size in range(1, min(len(token), 6))),
        ]
        if seen:
            features += [f"word {token}", f"after-word {after} {token}"]
            features += [f"pair {last} {token}", f"end-word {last[-2:]} {token}"]
            features += [f"three {second} {last} {token}"]
        if seen < SURE:  # a compound is cased like its last part, and an inflection like its stem
            parts = (token[-size:] for size in range(min(len(token) - 2, LONGEST_PART), 3, -1))
            head = next((part for part in parts if part in self.words), "")
            features += [f"head {self._usual(head)} {min(len(head), 7)}"]
            features += [f"stem {self._usual(token[:-1])} {self._usual(token[:-2])}"]
        return features


def _ordinary(sources: Sentences, target_words: Container[str]) -> list[str]:
    """All but the rare names, which have capitals and turn up in the target language too."""
    counts = Counter(word.token for words in sources for word in words)
    lower = {word.token for words in sources for word in words if not word.has_capitals}
    return sorted(
        t for t, n in counts.items() if n >= COMMON or t in lower or t not in target_words
    )


def _inner_places(words: Sequence[Word]) -> list[int]:
    """Those of the words with letters, but the first, whose capital says nothing."""
    return [place for place, word in enumerate(words) if any(map(str.isalpha, word.text))][1:]


def _is_sure(lower: int, upper: int) -> bool:
    return not (lower and upper) and lower + upper >= SURE


def _perceptron(examples: Sequence[tuple[list[str], bool]]) -> dict[str, int]:
    """Each weight's mean over all the steps, in hundredths."""
    weights: dict[str, int] = defaultdict(int)
    sums: dict[str, int] = defaultdict(int)
    steps = EPOCHS * len(examples)
    for step in range(steps):
        features, is_upper = examples[step % len(examples)]
        sign = 1 if is_upper else -1
        if sign * sum(weights[each] for each in features) <= MARGIN:
            for each in features:
                weights[each] += sign
                sums[each] += sign * (steps - step)
    return {name: mean for name, total in sums.items() if (mean := round(100 * total / steps))}
