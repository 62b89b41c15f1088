import gzip

import pytest

from simmt.pipeline.corpus.moses import readable, tokenize
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.stages.vocabulary import frequent_words
from tests.shared import SHARED, needs_shared

VOCABULARY_SIZES = {"en": 9_793, "de": 18_042, "fr": 11_044, "cs": 22_226}


@needs_shared
@pytest.mark.parametrize("lang", VOCABULARY_SIZES)
def test_every_line_equals_the_perl_scripts(lang):
    dataset = Multi30k(SHARED / "data/multi30k")
    references = sorted((SHARED / "reference/moses").glob(f"*.{lang}.gz"))
    assert len(references) == (3 if lang == "cs" else 5)
    made = {}
    for reference in references:
        stem = reference.name.split(".")[0]
        lines = gzip.decompress(reference.read_bytes()).decode().split("\n")[:-1]
        made[stem] = [tokenize(line, lang) for line in dataset.text(stem, lang)]
        assert made[stem] == [line.split() for line in lines]
    assert len(frequent_words(made["train"], 1)) == VOCABULARY_SIZES[lang]


@pytest.mark.parametrize(
    ("lang", "line", "tokens"),
    [
        ("en", "A man's T-shirt <b>", "a man &apos;s t @-@ shirt &lt; b &gt;"),
        ("fr", "Une œuvre d'art.", "une œuvre d&apos; art ."),
        ("de", "Er ist der 10.", "er ist der 10 ."),
        ("en", "Wait...", "wait ..."),
        ("en", " ", ""),
    ],
)
def test_examples(lang, line, tokens):
    assert tokenize(line, lang) == tokens.split()


def test_tokens_become_readable():
    line = "Un cœur au-dessus d'une croix, <unk>."
    assert readable([*tokenize(line[:-7], "fr"), "<unk>", "."], "fr") == line


def test_vocabulary_order_and_cut_off():
    sentences = [["c", "b", "z"], ["z", "b", "z", "a"]]
    assert frequent_words(sentences, 1) == ["z", "b", "a", "c"]
    assert frequent_words(sentences, 2) == ["z", "b"]
