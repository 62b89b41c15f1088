import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simmt.common.moses import tokenize
from simmt.model import InputError, TextTranslator, Translator
from simmt.model.text.reader import End, Reader, may_end_sentence, words_of
from simmt.pipeline.corpus.multi30k import Multi30k
from tests.models import random_regions, shared_model
from tests.shared import SHARED, needs_shared

PARTS = [
    *"abcd ,.!?\n\r\t\"'-:€…“\xa0\0\u0301İ🐶東",
    "  ",
    ". ",
    "Mr.",
    "ft.",
    "Zoë",
    "14",
    "a b c ",
    "@b",
    *("<b>", "</b>", ".<br />", '<a x="1 2">', "{{ a }}", "(", ")", " kg", " A B"),
]


def translator(fusion="none", **options):
    return TextTranslator(Translator(shared_model(fusion, **options)))


def sentences_in(text):
    found = (source.words for source, _ in translator()._sentences(text))
    return ["".join(" " * w.spaced + w.text for w, _ in words).strip() for words in found if words]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(PARTS), max_size=14).map("".join),
    st.integers(1, 5),
    st.sampled_from([1, 3, None]),
    st.booleans(),
    st.booleans(),
)
def test_any_fragments_give_what_the_batch_gives(text, size, wait_k, subwords, copies):
    model = translator(subwords=subwords, copies=copies)
    stream = model.stream(wait_k)
    pieces = [p for at in range(0, len(text), size) for p in stream.push(text[at : at + size])]
    pieces += stream.finish()
    (whole,) = model.translate([text], wait_k)
    assert "".join(pieces) == whole.text == stream.translation.text
    assert [piece.delay for piece in pieces] == whole.delays == sorted(whole.delays)
    assert max(whole.delays, default=0) <= len(stream.source_words)
    assert whole.text.count("\n") == text.count("\n")
    assert all(whole.text.count(mark) == text.count(mark) for mark in ("<b>", "</b>", "{{ a }}"))
    assert all(rare in whole.text for rare in "🐶東ë" if rare in text and "\u0301" not in text)


def test_ordinary_text_gets_the_words_and_delays_of_its_tokens():
    (tokens,) = translator().tokenised.translate(["a b , c d ."], 2)
    (proper,) = translator().translate(["A b, c d."], 2)
    assert (proper.words, proper.delays) == (tokens.words, tokens.delays) != ([], [])
    scores = translator().tokenised.score(["a b ."], ["c ."])
    assert translator().score(["A b."], ["C."]) == scores


def test_a_word_is_read_when_its_space_arrives():
    stream = translator().stream(1)
    assert stream.push("A") == [] == stream.source_words
    assert [piece.delay for piece in stream.push(" b")] == [1]
    assert stream.source_words == ["A"]


@pytest.mark.parametrize("between", ["! ", "!\n", None])
def test_a_stream_goes_on_to_the_next_sentence(between):
    first, second = translator().translate(["A b c!", "D e f"], 1)
    stream = translator().stream(1)
    pieces = stream.push("A b c" + (between or "!")) + ([] if between else stream.finish())
    pieces += stream.push("D e f") + stream.finish()
    assert "".join(pieces) == first.text + (between or " ")[-1] + second.text
    assert stream.translation.delays[-len(second.delays) :] == [4 + n for n in second.delays]


@pytest.mark.parametrize(
    "sentences",
    [
        ["A dog runs.", "a cat sits!", "Why?", "So"],
        ["Mr. Smith of the U.S. Army is 6 ft. tall."],
        ['It says "Stop!" in red.', 'It says "Go."', "They do."],
        ["It costs 3.50.", "He is 5.", "She waits... and waits."],
        ["A dog runs .", "a cat waits . . .", "and waits"],
        ["Dr. Smith walks a dog.", "No. 5 says no.", "He has a 20 kg. bag."],
    ],
)
def test_where_sentences_end(sentences):
    assert sentences_in(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("lang", "words", "ends", "may_end"),
    [
        ("en", 'on. TV. tv. 5. 23. art. "Go." "93". it.)', True, False),
        ("en", 'U.S. B. etc. ft. no. "Stop!" so...', False, True),
        ("en", "Dr. Mrs. (Mr. dog 3.50", False, False),
        ("de", "zu. an. „Halt.“", True, False),
        ("de", "3. bzw.", False, True),
        ("cs", "5.", False, True),
    ],
)
def test_a_sentence_ends_at_the_space_unless_it_may_go_on(lang, words, ends, may_end):
    for text in (f"A {word} " for word in words.split()):
        assert (End.SENTENCE in Reader(lang).read(text)) == ends, text
        assert may_end_sentence(text, lang) == may_end, text
        assert not may_end_sentence(f"{text}\n", lang)


@needs_shared
def test_no_real_caption_waits_for_more_after_its_stop():
    lines = Multi30k(SHARED / "data/multi30k").text("test_2016_flickr", "en")
    ended = [line for line in lines if line.rstrip('"').endswith((".", "!", "?"))]
    assert len(ended) == 949
    assert [line for line in ended if list(Reader("en").read(f"{line} "))[-1] != End.SENTENCE] == []


@needs_shared
@pytest.mark.parametrize("lang", ["en", "de", "fr", "cs"])
def test_reading_word_by_word_gives_the_papers_tokens(lang):
    for line in Multi30k(SHARED / "data/multi30k").text("val", lang):
        words = words_of(line, lang)
        assert [word.token for word in words] == tokenize(line, lang)
        assert "".join(word.text for word in words) == "".join(line.split())


def test_each_source_word_has_its_attention():
    model, regions = translator("cross-modal", copies=True), random_regions(1)
    stream = model.stream(1, regions)
    stream.push("A b\nc-d 🐶 Zoë Zed e ")
    assert stream.source_words == ["A", " b", "c", "-", "d", " 🐶", " Zoë", " Zed", " e"]
    rows = stream.attention()
    assert np.allclose(rows[:2], model.attention(["A b"], [regions])[0])
    assert len(rows) == 9 and rows[5] == [0, 0, 0] != rows[6] == rows[7] != rows[8]
    assert stream.attention(3) == rows[3:]
    assert model.stream(1, []).attention() is None is translator().stream(1).attention()


def test_every_sentence_of_a_text_sees_its_picture():
    model, (one, other) = translator("cross-modal"), map(random_regions, (1, 2))
    apart = model.translate(["a b c!", "d e", "d e"], 1, [one, one, other])
    made = model.translate(["a b c! d e", "d e"], 1, [one, other])
    assert [each.text for each in made] == [f"{apart[0].text} {apart[1].text}", apart[2].text]
    with pytest.raises(InputError, match="needs an image"):
        model.stream(1)
    with pytest.raises(InputError, match="2 sentences came with 1 images"):
        model.translate(["a", "b"], 1, [one])


def test_a_stream_outlives_a_sentence_that_is_too_long():
    stream = translator().stream(1)
    with pytest.raises(InputError, match="10,000 characters"):
        stream.push("a" * 10_001)
    stream.finish()
    assert stream.push("a b ")
    with pytest.raises(InputError, match="list of texts"):
        translator().translate("A b.")


def test_importing_the_model_loads_no_tokeniser():
    script = "import sys, simmt.model; sys.exit('sacremoses' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
