"""Raw text where tokens are expected, and tokens where raw text is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simmt.common.moses import tokenize
from simmt.common.textfiles import read_lines
from simmt.model import InputError, TextTranslator, Translator
from simmt.model.text.reader import words_of
from simmt.model.vocabulary import Vocabulary, raw_word
from tests.models import shared_model
from tests.shared import SHARED, needs_shared
from tests.stores import save_model

pytestmark = pytest.mark.filterwarnings("error")
RAW = ("Two Dogs play.", "A b", "a b.", "a, b", "a's b", "a t-shirt", "a (b) c", "a; b", "a@@ b")
TOKENS = "a &apos;s b @-@ c &amp; &quot; d &quot; ."


def stream(translator, sentence):
    opened = translator.stream(1)
    for word in sentence.split():
        opened.push(word)
    opened.finish()


USES = {
    "translate": lambda translator, sentence: translator.translate(["a", sentence]),
    "score": lambda translator, sentence: translator.score([sentence.split()], ["A"]),
    "stream": stream,
    "listed": lambda translator, sentence: TextTranslator(translator).translate([sentence.split()]),
}


@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize("use", USES)
def test_raw_text_is_refused_and_tokens_are_not(use, subwords):
    translator = Translator(shared_model(subwords=subwords), check_tokens=True)
    USES[use](translator, "mr. x &apos;s 5,000 t @-@ shirts , <mask> ... in the u.s.")
    for raw in RAW:
        with pytest.raises(InputError, match="not a lower-cased Moses token"):
            USES[use](translator, raw)


def test_a_loaded_model_checks_both_sides_unless_it_is_told_not_to(tmp_path):
    folder = save_model(tmp_path / "nmt")
    with pytest.raises(InputError, match="'Hund'"):
        Translator.load(folder).score(["a"], ["Hund"])
    trusting = Translator.load(folder, check_tokens=False)
    assert trusting.translate(["A b"]) == trusting.translate(["unknown b"])


def test_a_word_of_the_vocabulary_is_a_token_but_one_spelled_in_subwords_is_not():
    vocabulary = Vocabulary(["art.", "."], ["a"])
    assert raw_word(["art."], vocabulary) is None and raw_word(["a."], vocabulary) == "a."


@given(
    st.text("aZé5 .,;:!?()-@&'\"“„\u2019\u2581İя中ก"),
    st.sampled_from(["en", "de", "fr", "cs", "tr", "zh"]),
)
def test_what_the_tokeniser_makes_is_never_refused(line, lang):
    assert raw_word(tokenize(line, lang), Vocabulary([])) is None


@needs_shared
@pytest.mark.long
def test_no_tokenised_line_of_multi30k_is_refused():
    files, empty = [*(SHARED / "data/multi30k/data/task1/raw").glob("*.gz")], Vocabulary([])
    assert len(files) > 12
    for file in files:
        lang = file.suffixes[0][1:]
        assert not [x for x in read_lines(file) if raw_word(tokenize(x, lang), empty)]


def test_a_text_translator_never_refuses_its_own_tokens():
    """The model does not see the symbol, so its sentence ends in a word with a stop."""
    translator = TextTranslator(Translator(shared_model(), check_tokens=True))
    opened = translator.stream(1)
    opened.push(text := "a b etc. c. \N{SNOWMAN}"), opened.finish()
    assert opened.translation == translator.translate([text], 1)[0]


def test_tokens_in_place_of_raw_text_are_read_as_tokens():
    translator = TextTranslator(Translator(shared_model(), check_tokens=True))
    (right,) = translator.translate([TOKENS.split()], 2)
    opened = translator.stream(2)
    [*map(opened.push, TOKENS)], opened.finish()
    assert opened.translation == translator.translate([TOKENS], 2)[0] == right
    assert translator.score([TOKENS], ["a"]) == translator.tokenised.score([TOKENS], ["x"])
    from_the_web = "Tom &amp; Jerry"
    assert [word.token for word in words_of(from_the_web, "en")] == tokenize(from_the_web, "en")


def test_subwords_in_place_of_raw_text_are_refused():
    translator = TextTranslator(Translator(shared_model(), check_tokens=True))
    for text in ("a b@@ c d", "\u2581a b \u2581c"):
        for use in (translator.stream(1).push, lambda text: translator.translate([text])):
            with pytest.raises(InputError, match="split into subwords"):
                use(text)
