import pytest

from simmt.model import Translator
from simmt.model.vocabulary import Vocabulary, warn_if_raw
from tests.models import shared_model

pytestmark = pytest.mark.filterwarnings("error")


def stream(translator, sentence):
    opened = translator.stream(1)
    for word in sentence.split():
        opened.push(word)
    opened.finish()


USES = {
    "translate": lambda translator, sentence: translator.translate(["a", sentence]),
    "score": lambda translator, sentence: translator.score([sentence.split()], ["A"]),
    "stream": stream,
}


@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize("use", USES)
def test_raw_text_draws_a_warning_and_tokens_draw_none(use, subwords):
    translator = Translator(shared_model(subwords=subwords))
    USES[use](translator, "mr. x &apos;s 5,000 t @-@ shirts , <mask> ...")
    for raw in ("Two Dogs play.", "A b", "a b.", "a, b", "a's b"):
        with pytest.warns(UserWarning, match="looks like raw text"):
            USES[use](translator, raw)


def test_a_word_of_the_vocabulary_is_a_token_but_one_spelled_in_pieces_is_not():
    vocabulary = Vocabulary(["art.", "."], ["a"])
    warn_if_raw([["art."]], vocabulary)
    with pytest.warns(UserWarning):
        warn_if_raw([["a."]], vocabulary)
