"""What is copied from the source and where it goes, around decoders whose output is known."""

import re
from dataclasses import replace
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import copying as benchmark
from simmt.model import InputError, TextTranslator, Translation, Translator
from simmt.model.folder import write_model
from simmt.model.placeholders import IDS, PLACEHOLDERS, Kind, with_placeholders
from simmt.model.text.numerals import in_digits
from simmt.model.text.reader import words_of
from simmt.model.text.recaser import Recaser
from simmt.model.vocabulary import EOS, Vocabulary
from tests.models import new_model, shared_model

ENGLISH = "A dog and an Asian woman in a T-shirt runs with the dogs for a brown mark at water."
GERMAN = "Ein Hund und eine asiatische Frau in ein T-Shirt rennt mit den Hunden für ein braun "
GERMAN += "Zeichen um Wasser."
SOURCE, TARGET = words_of(ENGLISH, "en"), words_of(GERMAN, "de")
WORDS = {a.token: b.token for a, b in zip(SOURCE, TARGET, strict=True)} | {",": ",", ":": ":"}
WORDS |= {"two": "zwei", "$": "$"}
RARE = {"mark": 5, "ten": 3, "fourth": 4, "turkey": 7, "mexican": 7}  # how often in training
ANY_TOKENS = [
    *PLACEHOLDERS[::5],
    *PLACEHOLDERS[10:13],
    *PLACEHOLDERS[15:18],
    "hund",
    "&quot;",
    *".(8",
]


class Dictionary(Translator):
    """It translates word for word, and skips what it does not know."""

    def translate(self, sentences, *_, **__):
        words = WORDS | {token: token for token in PLACEHOLDERS}
        found = [[(words[w], n) for n, w in enumerate(s, 1) if w in words] for s in sentences]
        return [Translation([w for w, _ in each], [n for _, n in each]) for each in found]


@cache
def dictionary(copies=True, lang="de", has_recaser=True):
    vocabulary = with_placeholders(Vocabulary(WORDS | RARE)) if copies else Vocabulary(WORDS)
    recaser = Recaser.learn([SOURCE] * 20, [TARGET] * 20) if has_recaser else None
    model = replace(new_model(), source_vocabulary=vocabulary, recaser=recaser, target_lang=lang)
    counts = dict.fromkeys(WORDS, 20) | RARE
    return TextTranslator(Dictionary(replace(model, source_counts=counts if copies else {})))


def written(source, tokens, delays=None, translator=None):
    """What is shown if the model writes these tokens, by default after it has read everything."""

    def decode(_, sources):
        return [Translation(tokens.split(), delays or [len(sources[0])] * len(tokens.split()))]

    translator = translator or dictionary()
    return translator.translate_with(translator.read([source]), decode)[0].text


@pytest.mark.parametrize("copies", [True, False])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "Angela Merkel runs in a NASA T-shirt for €3.50 at 14:30.",
            "Angela Merkel rennt in ein NASA T-Shirt für 3,50 € um 14:30.",
        ),
        ("2 dogs and 1,500 dogs for 50%.", "2 Hunden und 1.500 Hunden für 50 %."),
        (
            "A dog runs 1,500 km at 2.5 m/s in 18 °C.",
            "Ein Hund rennt 1.500 km um 2,5 m/s in 18 °C.",
        ),
        ("Python 3.11 and Jean-Luc O'Neil", "Python 3.11 und Jean-Luc O'Neil"),
        ("A dog 🐶 runs in İzmir and 東京.", "Ein Hund 🐶 rennt in İzmir und 東京."),
        ("iPhone at www.example.com/a?b=1.", "iPhone um www.example.com/a?b=1."),
        ("👨‍👩‍👧", "👨‍👩‍👧"),
        ("Dr. Brown runs.", "Dr. Brown rennt."),
        ("An Asian woman runs with Bo.", "Eine asiatische Frau rennt mit Bo."),
        ("Brown dogs", "Braun Hunden"),
        ("A BROWN DOG RUNS WITH OLGA.", "Ein braun Hund rennt mit OLGA."),
        ("A Woman With A Smartwatch Runs", "Ein Frau mit ein Smartwatch rennt"),
        ("Woman in Brown T-shirt Runs with Water", "Frau in braun T-Shirt rennt mit Wasser"),
        ("A <b>brown dog</b> runs.", "Ein <b>braun Hund</b> rennt."),
        (
            "<p>A dog runs.</p><p>A dog.<br>A woman",
            "<p>Ein Hund rennt.</p> <p>Ein Hund.<br> Ein Frau",
        ),
        ("A <b>www.example.com</b> dog", "Ein <b>www.example.com</b> Hund"),
        ("Bo's dog at McDonald's", "Bo's Hund um McDonald's"),
        ("A () dog", "Ein () Hund"),
        ('A 5" dog', 'Ein 5" Hund'),
        ('A <a href="x. Y">dog</a> runs', 'Ein <a href="x. Y">Hund</a> rennt'),
        ("{{ a.b }} runs with {0} and %s.", "{{ a.b }} rennt mit {0} und %s."),
        ('A dog in a "Pullman" (brown) T-shirt.', "Ein Hund in ein „Pullman“ (braun) T-Shirt."),
        ("A dog runs in “Brown Water” and 'Oslo'.", "Ein Hund rennt in „braun Wasser“ und „Oslo“."),
        ('"A dog runs. A woman runs."', "„Ein Hund rennt. Ein Frau rennt.“"),
        ("1, 2, 3, 4, 5, 6, 7", "1, 2, 3, 4, 5, 6, 7"),
        ("Ten dogs and twenty-five dogs", "10 Hunden und 25 Hunden"),
        ("two hundred and five dogs", "205 Hunden"),
        ("two thousand and a dog runs ten km", "2000 und ein Hund rennt 10 km"),
        ("for $2 billion and 2.5 million dogs", "Für 2.000.000.000 $ und 2.500.000 Hunden"),
        ("for $5 or $6 billion", "Für 5.000.000.000 $ 6.000.000.000 $"),
        ("A dog runs... and a woman runs", "Ein Hund rennt... und ein Frau rennt"),
        ("A dog…runs with a (brown!) dog", "Ein Hund… rennt mit ein (braun!) Hund"),
        ('A dog at "Route 66".', "Ein Hund um „Route 66“."),
        ("A dog at “Route 66”, a dog at 5'10\".", "Ein Hund um „Route 66“, ein Hund um 5'10\"."),
        ("5\u201310 km at \u22125 °C", "5\u201310 km um \u22125 °C"),
        ("for $ 5.50 and US$5 and $5-$10", "Für 5,50 $ und 5 US$ und $5-$10"),
        ("<5 kg and > 10 kg and 2 + 2 = 4", "<5 kg und > 10 kg und 2 + 2 = 4"),
        ("with Bo 2.5 kg and Bo 1.125", "Mit Bo 2,5 kg und Bo 1,125"),
        ("A '90s dog runs with 'em in '99.", "Ein '90s Hund rennt mit 'em in '99."),
        ("A 'brown dog runs", "Ein „braun Hund rennt“"),
        ("A 5-year-old dog with No. 5.", "Ein 5-year-old Hund mit No. 5."),
    ],
)
def test_what_must_be_copied_is_copied_in_its_place(source, expected, copies):
    (made,) = dictionary(copies).translate([source])
    assert made.text == expected and made.delays == sorted(made.delays)


@pytest.mark.parametrize(
    ("source", "tokens"),
    [
        ("Dr. Smith runs 5 km with a Boeing 747", "<name1> runs <number1> with a <name2>"),
        ("Brown dogs with Mark and a mark", "brown dogs with <name1> and a mark"),
        ("A Mark in the Water", "a mark in the water"),
        ("5 KG AT AT&T", "<number1> at <name1>"),
        ("a woman with a smartwatch", "a woman with a <name1>"),
        ("a <i>dog (Rex)</i>", "a <open1> dog <open2> <name1> <close2> <close1>"),
        ('a dog... runs "at!" water a dog?a…', "a dog runs <open1> at <close1> water a dog a ."),
        ("two to two dogs", "two to two dogs"),
        ("the dogs' water", "the dogs water"),
        ("ten dogs and two dogs for $ 5 and $", "<number1> dogs and two dogs for <number2> and"),
        ("a mexican turkey and a fourth", "a mexican turkey and a <name1>"),
        ("a Mexican dog in Turkey", "a mexican dog in <name1>"),
    ],
)
def test_the_model_reads_placeholders(source, tokens):
    ((found, _),) = dictionary()._sentences(source)
    assert found.tokens == tokens.split()


@pytest.mark.parametrize(
    ("words", "digits"),
    [
        ("Twelve hundred", "1200"),
        ("two million three hundred thousand and forty-one", "2,300,041"),
        ("one hundred and two hundred", "100 and 200"),
        ("half a billion", "500,000,000"),
        ("two dozen", "24"),
        ("5-10 million", "5,000,000-10,000,000"),
        ("5 - 10 million", "5,000,000 - 10,000,000"),
        ("500,000-2 million", "500000-2,000,000"),
        ("$5-million", "$5,000,000"),
        ("ten-year-old", "10-year-old"),
        *((same, same) for same in ("fifty-fifty", "twenty-first", "two-thirds", "ten five")),
    ],
)
def test_a_number_in_words_keeps_its_value(words, digits):
    assert in_digits(words) == digits


@pytest.mark.parametrize(
    ("source", "copies"),
    [
        ("5 to 10 million dogs", "5,000,000 10,000,000"),
        ("dogs between $1.5 and $2 billion", "$1,500,000,000 $2,000,000,000"),
        ("two or three hundred thousand km", "200000 300000 km"),
        ("fifty to two hundred thousand", "50000 200000"),
        ("50 to 2 million", "50 2,000,000"),
        ("1 thousand to 2 million", "1000 2,000,000"),
        ("a dog at 5 and 10 million dogs", "5 10,000,000"),
        ("14:30 to 20 million", "14:30 20,000,000"),
        ("5 to 10 dogs with 6 to a dog", "5 10 6"),
    ],
)
def test_both_ends_of_a_range_have_its_scale(source, copies):
    ((found, _),) = dictionary()._sentences(source)
    assert " ".join(each.text for each in found.copied if each.kind is Kind.NUMBER) == copies


def test_a_stop_that_the_model_does_not_read_is_written_where_it_belongs():
    assert written("A dog runs…", "ein hund rennt .") == "Ein Hund rennt…"
    made = written('A "dog!" runs.', "ein braun <open1> hund <close1> rennt .")
    assert made == "Ein braun „Hund!“ rennt."


def test_a_copy_follows_its_placeholder():
    made = written("Ann runs 5 km with Bo.", "mit <name2> rennt <name1> <number1> .")
    assert made == "Mit Bo rennt Ann 5 km."
    french = dictionary(lang="fr")
    made = written('a "Zed" for 1,500.25', "<number1> <open1> <name1> <close1>", None, french)
    assert made == "1\xa0500,25 « Zed »"


def test_what_the_model_drops_or_has_not_read_comes_before_the_stop():
    assert written("A dog runs with Zorro.", "ein hund .") == "Ein Hund Zorro."
    assert written("A dog runs with Zorro.", "ein hund .", [1, 2, 3]) == "Ein Hund Zorro."
    assert written('A "Pullman" dog.', "ein <open1> <name1> hund .") == "Ein „Pullman Hund“."
    assert written('A "brown" dog.', "ein <open1> <close1> hund .") == "Ein Hund."
    assert written('A dog "runs."', "ein hund <open1> . <close1>") == "Ein Hund."
    assert written("A Zed T-shirt", "t @-@ shirt", None, dictionary(False)) == "T-Shirt Zed"


@given(st.lists(st.sampled_from(ANY_TOKENS), max_size=12), st.booleans())
def test_whatever_a_model_writes_each_copy_comes_once_and_marks_are_balanced(tokens, copies):
    source = 'A <b>dog "Rex"</b> runs (with 23 dogs).'
    made = written(source, " ".join(tokens), None, dictionary(copies))
    assert made.count("Rex") == 1 and re.findall(r"\d+", made) == ["23"]
    assert benchmark.is_balanced(source, made) and made.count("„") == made.count("(") == 1


def test_a_language_that_writes_two_as_a_digit_may_do_so_unless_a_number_is_copied():
    model = replace(dictionary().tokenised.model, target_vocabulary=Vocabulary(["2"]))
    translator = TextTranslator(Translator(model))
    assert written("dogs", "2 hund", None, translator) == "2 Hund"
    assert written("7 dogs", "2 <number1> hund", None, translator) == "7 Hund"


def test_a_folder_without_a_recaser_still_copies_names_and_starts_with_a_capital():
    (made,) = dictionary(False, has_recaser=False).translate(
        ["A dog runs in a T-shirt for Angela."]
    )
    assert made.text == "Ein hund rennt in ein T-shirt für Angela."


def test_an_unknown_token_gives_way_to_the_unknown_word():
    made = written("A giraffe.", "ein <unk> <unk> .", None, dictionary(False, has_recaser=False))
    assert made == "Ein giraffe <unk>."


@pytest.mark.parametrize("options", [{"wait_k": 1}, {}, {"beam": 3}])
def test_a_placeholder_is_written_only_when_it_is_owed(options):
    model = new_model(subwords=True, copies=True)
    with torch.no_grad():
        model.network.output_bias[IDS], model.network.output_bias[EOS] = 50, -50
    sources = [["a", "b", "<name2>", "c", "<number1>", "<name2>"], ["a", "b"]]
    made, plain = Translator(model).translate(sources, **options)
    copied = [(w, n) for w, n in zip(made.words, made.delays, strict=True) if "<" in w]
    assert sorted(word for word, _ in copied) == ["<name2>", "<name2>", "<number1>"]
    assert all(word in sources[0][:delay] for word, delay in copied) and "<" not in plain.text


def test_a_folder_keeps_the_counts_of_its_words(tmp_path):
    write_model(replace(new_model(copies=True), source_counts={"a": 9, "b": 1}), tmp_path)
    ((source, _),) = TextTranslator.load(tmp_path)._sentences("a b a")
    assert source.tokens == ["a", "<name1>", "a"]
    (tmp_path / "counts.json").write_text("[1]")
    with pytest.raises(InputError, match="is damaged"):
        TextTranslator.load(tmp_path)


def test_a_model_without_placeholders_reads_no_number():
    ((source, _),) = TextTranslator(Translator(shared_model()))._sentences("a 2 b 1987")
    assert source.tokens == ["a", "b"]


def test_the_benchmark_sees_each_fault():
    lines = benchmark.marked_sentences("test")
    assert len(set(lines)) == 200 and not set(lines) & set(benchmark.marked_sentences("val"))
    assert benchmark.is_copied("$1,200.50", "Es kostet 1.200,50 $.")
    assert not benchmark.is_copied("$2 billion|$2,000,000,000", "Es kostet $2 Billion.")
    assert benchmark.is_copied("Prague|Prag", "Dr. Li mag Prags Brücken.")
    for made in ("Er läuft.", "Er läuft 15 km.", "Er läuft 5 Kommi.", "5 km, 5 km", "Los. 5 km"):
        assert not benchmark.is_copied("5 km", made)
    assert benchmark.changed_numbers("1,500 at 14:30", "1.500, 1,500 und 14:30 oder 14") == 2
    for made in ("<b>a", "</b>a<b>", "<b>„a</b>“", "a", "<b>„a</b>"):
        assert not benchmark.is_balanced("<b>a</b>", made)
