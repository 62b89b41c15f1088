import pytest

from simmt.model.text.reader import words_of
from simmt.model.text.recaser import Recaser
from simmt.pipeline.corpus.tokens import Detokeniser
from simmt.pipeline.plan import paths


@pytest.mark.parametrize(
    ("lang", "tokens", "source", "text"),
    [
        ("de", "ein hund im t @-@ shirt .", "", "Ein Hund im T-Shirt."),
        ("de", "&quot; ein hund &quot; , im hund . im hund", "", "„Ein Hund“, im Hund. Im Hund"),
        ("de", "im mcdonald im hund", "Im at McDonald Im", "Im McDonald im Hund"),
        ("fr", "l&apos; homme court !", "", "L'homme court !"),
        ("fr", "", "", ""),
    ],
)
def test_tokens_become_proper_text(lang, tokens, source, text, tmp_path):
    learnt = [words_of("Da ist ein Hund im T-Shirt.", "de")] * 5
    Recaser.learn([], learnt).save(tmp_path / paths.recaser("de"))
    assert Detokeniser(tmp_path, lang, "en").spell(tokens.split(), source) == text
