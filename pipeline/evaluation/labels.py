"""Grounding in words (the paper's Table 8): a region's predicted label against the gold noun.

A label may list synonyms between commas (`television,tv`), and the best of them counts. Each
synonym, and the gold noun, is a name: one or more words, lower-cased and lemmatised one by one.
"""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from simmt.common.errors import InputError
from simmt.pipeline.metrics.metric import rejoin_hyphens
from simmt.pipeline.plan import paths

Lemmatiser = Callable[[str], str]
Name = tuple[str, ...]
Pair = tuple[str, str]  # a predicted label and a gold noun
Pairs = Iterable[Pair]
Vector = NDArray[np.float32]

VECTORS = paths.RESOURCES / "glove.txt"
NLTK_DATA = paths.RESOURCES / "nltk_data"
NEEDS_WORDNET = "Needs WordNet: run `simmt fetch wordnet`."
NEEDS_VECTORS = f"Needs word vectors: link a GloVe-format text file to {VECTORS}."
NEEDS_LABELS = (
    "Needs the detector's labels: run `simmt fetch labels` for BUTD's, or give `simmt import` "
    "its --labels."
)
REMEDY = "Give an unpacked GloVe text file, in which each line is a word and its numbers."


class LabelComparison:
    """Scores labels against nouns with what is installed, and remembers what is not."""

    def __init__(self, workspace: Path) -> None:
        self.vectors, self.nltk_data = workspace / VECTORS, workspace / NLTK_DATA
        self.lacking: dict[str, str] = {}  # metric -> what to supply

    def lack_labels(self) -> None:
        self.lacking = dict.fromkeys(("label_match", "label_cosine"), NEEDS_LABELS)

    def __call__(self, pairs: set[Pair]) -> dict[str, dict[Pair, float]]:
        import nltk.data

        if (folder := str(self.nltk_data.resolve())) not in nltk.data.path:
            nltk.data.path.insert(0, folder)
        lemmatise = open_lemmatiser()
        if lemmatise is None:
            also = "" if self.vectors.exists() else f" {NEEDS_VECTORS}"
            self.lacking = {"label_match": NEEDS_WORDNET, "label_cosine": NEEDS_WORDNET + also}
            return {}
        matches = {pair: exact_match([pair], lemmatise) for pair in pairs}
        if not self.vectors.exists():
            self.lacking["label_cosine"] = NEEDS_VECTORS
            return {"label_match": matches}
        vectors = read_vectors(self.vectors, words_needed(pairs, lemmatise))
        cosines = {pair: mean_cosine([pair], lemmatise, vectors) for pair in pairs}
        if all(cosine is None for cosine in cosines.values()):
            self.lacking["label_cosine"] = f"{VECTORS} has none of the words. Link English vectors."
            return {"label_match": matches}
        filled = {pair: matches[pair] / 100 if c is None else c for pair, c in cosines.items()}
        return {"label_match": matches, "label_cosine": filled}


def open_lemmatiser() -> Lemmatiser | None:
    """WordNet's noun lemma of a lower-cased word, or None where NLTK finds no WordNet."""
    import nltk.data  # Slow to import.
    from nltk.corpus.reader.wordnet import WordNetError
    from nltk.stem import WordNetLemmatizer

    names = ("wordnet", "wordnet.zip")
    places = (Path(folder, "corpora", name) for folder in nltk.data.path for name in names)
    if not (place := next(filter(Path.exists, places), None)):
        return None
    wordnet = WordNetLemmatizer()

    @cache
    def lemmatise(word: str) -> str:
        return str(wordnet.lemmatize(word.lower(), pos="n"))

    try:
        with _plain_copy(place):
            lemmatise("words")  # NLTK loads all that lemmas need on first use.
    except (
        OSError,
        LookupError,
        ValueError,
        WordNetError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = "" if isinstance(error, LookupError) else f" ({error})"  # that one is a whole page
        raise InputError(
            f"The WordNet at {place} is incomplete or damaged{cause}. "
            "Remove it, and run `simmt fetch wordnet`."
        ) from None
    return lemmatise


@contextmanager
def _plain_copy(corpus: Path) -> Iterator[None]:
    """Let NLTK see a copy of the corpus, since it reads no links, whether symbolic or hard."""
    import nltk.data

    searched = list(nltk.data.path)
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "corpora", corpus.name)).parent.mkdir()
        if corpus.is_dir():
            shutil.copytree(corpus, copy, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(corpus, copy)
        nltk.data.path[:] = [folder]
        try:
            yield
        finally:
            nltk.data.path[:] = searched


def read_vectors(path: Path, words: Collection[str]) -> dict[str, Vector]:
    """The vectors of those `words` that the file has; of a repeated word, the first.

    Every row's width is checked, but only the wanted rows' numbers, which keeps it quick.
    """
    wanted = {word.encode(): word for word in words}
    vectors = {}
    try:
        for line, word, numbers in read_rows(path):
            if word in wanted:
                vectors[wanted.pop(word)] = parse_vector(numbers, path, line)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {REMEDY}") from None
    return vectors


def read_rows(path: Path) -> Iterator[tuple[int, bytes, bytes]]:
    """The line number, word and unparsed numbers of each row."""
    width = 0
    with path.open("rb") as file:
        for line, text in enumerate(file, start=1):
            word, _, numbers = text.removeprefix(b"\xef\xbb\xbf").rstrip().partition(b" ")
            is_header = line == 1 and word.isdigit() and numbers.isdigit()  # word2vec, fastText
            if is_header or not (word or numbers):
                continue
            width = width or len(parse_vector(numbers, path, line))
            found = numbers.count(b" ") + 1 if numbers else 0
            if found == width:
                yield line, word, numbers
            # glove.840B has a few words with spaces in them, such as `. . .`, which no name needs.
            elif found < width or is_number(numbers.partition(b" ")[0]):
                raise InputError(
                    f"{path}, line {line}: {found} numbers, but earlier rows have {width}. {REMEDY}"
                )
    if not width:
        raise InputError(f"{path} holds no vectors. {REMEDY}")


def is_number(text: bytes) -> bool:
    try:
        return abs(float(text)) <= float(np.finfo(np.float32).max)  # False for NaN too.
    except ValueError:
        return False


def parse_vector(numbers: bytes, path: Path, line: int) -> Vector:
    fields = numbers.split(b" ")
    if not all(map(is_number, fields)):
        raise InputError(f"{path}, line {line}: not a word and finite numbers. {REMEDY}")
    return np.array([float(field) for field in fields], dtype=np.float32)


def parse_pairs(pairs: Pairs, lemmatise: Lemmatiser) -> list[tuple[list[Name], Name]]:
    """The synonyms of each label, with the gold name."""

    def parse(text: str) -> Name:
        return tuple(lemmatise(word) for word in rejoin_hyphens(text).lower().split())

    return [
        ([name for name in map(parse, label.split(",")) if name], parse(gold))
        for label, gold in pairs
    ]


def words_needed(pairs: Pairs, lemmatise: Lemmatiser) -> set[str]:
    """The words whose vectors `mean_cosine` will look up."""
    parsed = parse_pairs(pairs, lemmatise)
    return {word for synonyms, gold in parsed for name in (*synonyms, gold) for word in name}


def exact_match(pairs: Pairs, lemmatise: Lemmatiser) -> float:
    """The percentage of pairs in which a whole synonym is the gold name.

    So `hot dog` is not `dog`, nor is `tennis player` `player`: the cosine gives part credit.
    """
    parsed = parse_pairs(pairs, lemmatise)
    if not parsed:
        raise InputError("There are no labels to compare with gold nouns. Give some.")
    return 100 * fmean(gold in synonyms for synonyms, gold in parsed)


def mean_cosine(pairs: Pairs, lemmatise: Lemmatiser, vectors: Mapping[str, Vector]) -> float | None:
    """The mean cosine, from -1 to 1, between the gold name and the label's nearest synonym.

    A name's vector is the mean over those of its words that have one. A pair with no vector on
    one side counts 1 if it is an exact match and 0 otherwise; leaving it out would average each
    system over different words. None if no pair has vectors on both sides.
    """

    @cache
    def direction(name: Name) -> Vector | None:
        total = np.sum([vectors[word] for word in name if word in vectors], axis=0)
        length = np.linalg.norm(total)
        return np.asarray(total / length, dtype=np.float32) if length else None

    scores, any_measured = [], False
    for synonyms, gold in parse_pairs(pairs, lemmatise):
        target = direction(gold)
        cosines = [
            float(vector @ target)
            for vector in map(direction, synonyms)
            if vector is not None and target is not None
        ]
        any_measured |= bool(cosines)
        scores.append(1.0 if gold in synonyms else max(cosines, default=0.0))
    return fmean(scores) if any_measured else None
