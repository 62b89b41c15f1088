import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simmt.common import moses
from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.tokens import readable, tokenize_lines
from simmt.pipeline.corpus.vocabularies import frequent_words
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
        made[stem] = [line.split() for line in tokenize_lines(dataset.text(stem, lang), lang, stem)]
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
        ("en", "a\tb\u2028c\x85d", "a b c d"),
        ("fr-CA", "L'eau", "l&apos; eau"),
    ],
)
def test_examples(lang, line, tokens):
    assert tokenize(line, lang) == tokens.split()


@settings(max_examples=300)
@given(
    st.from_regex(moses.PLAIN_LINE, fullmatch=True),
    st.sampled_from(["en", "de", "fr", "cs", "it", "fi", "tr", "ko", "ja"]),
)
def test_the_short_way_for_plain_lines_equals_the_rules(line, lang):
    assert tokenize(line, lang) == moses._tokenize_by_rules(moses.scripts.lower(line, lang), lang)


def test_tokens_become_readable():
    line = "Un cœur au-dessus d'une croix, <unk>."
    assert readable([*tokenize(line[:-7], "fr"), "<unk>", "."], "fr") == line


def test_vocabulary_order_and_cut_off():
    sentences = [["c", "b", "z"], ["z", "b", "z", "a"]]
    assert frequent_words(sentences, 1) == ["z", "b", "a", "c"]
    assert frequent_words(sentences, 2) == ["z", "b"]


@pytest.mark.parametrize(
    ("lang", "line", "tokens"),
    [
        ("tr", "İki kedi.", "iki kedi ."),
        ("tr", "Irmak.", "\u0131rmak ."),
        ("ja", "犬が3匹、走る。", "犬 が 3 匹 、 走 る 。"),
        ("zh_CN", "一只狗。", "一 只 狗 。"),
        ("th", "วิ่งไป", "วิ่ ง ไ ป"),
        ("fa", "می\u200cرود.", "می\u200cرود ."),
    ],
)
def test_other_writing_keeps_its_letters_whole(lang, line, tokens):
    assert tokenize(line, lang) == tokens.split()
    assert readable(tokens.split(), lang) == line


@needs_shared
@pytest.mark.parametrize("lang", VOCABULARY_SIZES)
def test_tokenised_text_stays_as_it_is_or_is_refused(lang):
    lines = read_lines(SHARED / f"reference/moses/val.{lang}.gz")
    assert tokenize_lines(lines, lang, "val") == lines
    bare = [line.replace("&apos;", "'").replace("&quot;", '"') for line in lines]
    if lang in ("en", "fr"):
        with pytest.raises(InputError, match="val looks tokenised"):
            tokenize_lines(bare, lang, "val")


@needs_shared
@pytest.mark.parametrize("lang", VOCABULARY_SIZES)
def test_text_that_is_said_to_be_tokenised_stays_as_it_is(lang, capsys):
    lines = read_lines(SHARED / f"reference/moses/val.{lang}.gz")
    assert tokenize_lines(lines, lang, "val", tokenised=True) == lines
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "raw", "tokenised"),
    [
        ("B &amp; B .", "b &amp; amp ; b .", "b &amp; b ."),
        ("b &amp; b .", "b &amp; b .", "b &amp; b ."),
        ("A man &apos;s hat .", "a man &apos;s hat .", "a man &apos;s hat ."),
        ("a man 's hat .", "a man &apos; s hat .", "a man &apos;s hat ."),
        ("l&apos; art.", "l &amp; apos ; art .", "l&apos; art."),
        ("it&apos;s", "it &amp; apos ; s", "it&apos;s"),
        ("say &quot;a&quot;", "say &amp; quot ; a &amp; quot ;", "say &quot;a&quot;"),
    ],
)
def test_only_the_line_and_the_user_decide_its_tokens(line, raw, tokenised):
    among_raw, among_tokens = [line, *["A cook, tired."] * 30], [line, *["a t @-@ shirt ."] * 30]
    assert tokenize_lines(among_raw, "en", "a")[0] == raw
    for lines in (among_raw, among_tokens):
        assert tokenize_lines(lines, "en", "a", tokenised=True)[0] == tokenised
    if raw == tokenised:
        assert tokenize_lines(among_tokens, "en", "a")[0] == tokenised
    else:
        with pytest.raises(InputError, match="a looks tokenised already, and line 1 would"):
            tokenize_lines(among_tokens, "en", "a")


def test_undeclared_tokens_are_refused_in_a_later_part_of_a_file_too():
    with pytest.raises(InputError, match=r"a\.fr looks .* line 12 .*L' enfant.*--tokenised"):
        tokenize_lines(["Un chien court .", "L' enfant joue ."], "fr", "a.fr", first=11)


def test_raw_text_with_a_space_before_its_stops_is_still_raw():
    lines = ["L'enfant joue .", 'Il dit "oui" et court .']
    tokens = ["l&apos; enfant joue .", "il dit &quot; oui &quot; et court ."]
    assert tokenize_lines(lines, "fr", "a.fr") == tokens


def test_tokens_without_split_hyphens_gain_them():
    lines = ["a man &apos;s t-shirt .", "A T-shirt ."]
    assert tokenize_lines(lines, "en", "a") == ["a man &apos;s t @-@ shirt .", "a t @-@ shirt ."]


def test_one_odd_line_does_not_make_a_file_tokenised(capsys):
    lines = tokenize_lines(["A dog.", "A cat.", "B &amp; B ."], "en", "a")
    assert (lines[2], capsys.readouterr().err) == ("b &amp; amp ; b .", "")


@pytest.mark.parametrize(
    ("line", "message"),
    [("a do@@ g .", "subwords"), ("\u2581a \u2581do g", "subwords"), ("(" * 1001, "too long")],
    ids=["bpe", "sentencepiece", "long once tokenised"],
)
def test_lines_that_are_refused(line, message):
    with pytest.raises(InputError, match=f"a.en, line 2.*{message}"):
        tokenize_lines(["a", line], "en", "a.en")
