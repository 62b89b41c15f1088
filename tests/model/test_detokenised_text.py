"""Case, punctuation and what is carried over, around decoders whose output is known."""

import json
from dataclasses import replace

import pytest
import sacrebleu
import torch

from simmt.common.moses import tokenize
from simmt.model import InputError, TextTranslator, Translation, Translator
from simmt.model.folder import read_model, write_model
from simmt.model.text.reader import words_of
from simmt.model.text.recaser import Recaser
from simmt.model.vocabulary import Vocabulary
from simmt.pipeline.corpus.multi30k import Multi30k
from tests.models import new_model
from tests.shared import SHARED, needs_shared

GERMAN = {
    "a": "ein",
    "wears": "trägt",
    "t": "t",
    "@-@": "@-@",
    "shirt": "shirt",
    "for": "für",
    "at": "um",
    "dog": "hund",
    "dogs": "hunde",
    "in": "in",
    "runs": "rennt",
    ".": ".",
    "water": "wasser",
    "music": "musik",
    "five": "fünf",
    "six": "sechs",
    "2": "zwei",
    "&apos;s": "s",
    "and": "und",
}
TRAINING = [
    ("A dog wears a T-shirt for 2 dogs.", "Ein Hund trägt ein T-Shirt für zwei Hunde."),
    ("Dogs and water.", "Die Hunde essen beim Essen Wasser."),
]


def learnt(pairs, lang):
    sources = [words_of(source, "en") for source, _ in pairs]
    return Recaser.learn(sources, [words_of(target, lang) for _, target in pairs])


class Dictionary(Translator):
    """It translates word for word, and skips what it does not know."""

    def translate(self, sentences, *_, **__):
        found = [[(GERMAN[w], n) for n, w in enumerate(s, 1) if GERMAN.get(w)] for s in sentences]
        return [Translation([w for w, _ in each], [n for _, n in each]) for each in found]


def dictionary(lang="de", recaser=None, source_lang="en"):
    model = replace(new_model(), source_vocabulary=Vocabulary(GERMAN), recaser=recaser)
    return TextTranslator(Dictionary(replace(model, source_lang=source_lang, target_lang=lang)))


def restored(lines, lang, recaser=None, source="a"):
    made = [Translation(words, [1] * len(words)) for words in (tokenize(s, lang) for s in lines)]
    found = dictionary(lang, recaser).translate_with([source] * len(lines), lambda *_: made)
    return [each.text for each in found]


@pytest.mark.parametrize(
    ("lang", "line"),
    [
        ("de", "Angela Merkel trägt ein T-Shirt der NASA für 3,50 € um 14:30 Uhr."),
        ("de", "Ein „Open“-Schild (rot) \N{EN DASH} bei McDonald's, 5 % Obst- und Brot/Käse!"),
        ("de", "„Halt“, ruft er. Dann geht er."),
        ("fr", "L'homme dit : « c'est l'été » ; va-t-il à Paris à 14:30 ?!"),
        ("cs", "Muž s nápisem „Praha“ má 3 psy: hnědé."),
        ("en", "The dogs' owner doesn't pay $3.50, or 5%, for a \"big\" T-shirt..."),
        ("es", "¿Corre el perro?"),
        ("tr", "İki kedi."),
        ("ja", "犬が3匹、走る。"),
    ],
)
def test_tokens_become_what_a_native_writes(lang, line):
    assert restored([line], lang, learnt([("", line)] * 5, lang)) == [line]


def test_the_word_before_decides_a_word_of_both_cases():
    pairs = [("", "Sie sind beim Essen."), ("", "Sie wollen essen.")] * 5
    lines = ["Ein mann will beim Essen nicht.", "Wir wollen essen."]
    assert [line.split()[-2:] for line in restored(lines, "de", learnt(pairs, "de"))] == [
        ["Essen", "nicht."],
        ["wollen", "essen."],
    ]


@needs_shared
@pytest.mark.parametrize("lang", ["de", "fr", "cs"])
def test_references_survive_the_round_trip(lang):
    dataset = Multi30k(SHARED / "data/multi30k")
    recaser = learnt([("", line) for line in dataset.text("train", lang)[::4]], lang)
    references = dataset.text("val", lang)
    assert sacrebleu.corpus_bleu(restored(references, lang, recaser), [references]).score > 97.5


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "Angela Merkel wears a NASA T-shirt for €3.50 at 14:30.",
            "Angela Merkel trägt ein NASA T-Shirt für 3,50 € um 14:30.",
        ),
        ("2 dogs and 1,500 dogs for 50%.", "Zwei Hunde und 1.500 Hunde für 50 %."),
        ("Python 3.11 and Jean-Luc O'Neil", "Python 3.11 und Jean-Luc O'Neil"),
        ("A dog 🐶 runs in İzmir and 東京.", "Ein Hund 🐶 rennt in İzmir und 東京."),
        ("Zoë and water and music", "Zoë und Wasser und musik"),
        ("iPhone at www.example.com/a?b=1.", "iPhone um www.example.com/a?b=1."),
        ("A DOG RUNS.", "Ein Hund rennt."),
        ("👨‍👩‍👧", "👨‍👩‍👧"),
    ],
)
def test_names_numbers_and_new_characters_are_carried_over(source, expected):
    pairs = [*TRAINING, ("It runs in music at.", "Es rennt in musik um und.")] * 5
    (made,) = dictionary(recaser=learnt(pairs, "de")).translate([source])
    assert made.text == expected
    assert made.delays == sorted(made.delays) and made.delays[-1] <= len(tokenize(source, "en"))


def test_a_folder_without_a_recaser_still_carries_names_and_starts_with_a_capital():
    (made,) = dictionary().translate(["A dog wears a T-shirt for Angela Merkel."])
    assert made.text == "Ein hund trägt ein T-shirt für Angela Merkel."


def test_what_the_model_drops_is_written_before_the_stop():
    (made,) = dictionary(source_lang="fr").translate(["a dog Zorro runs."])  # no stand-ins
    assert made.text == "Ein hund rennt Zorro."


def test_an_unknown_token_gives_way_to_the_unknown_word():
    made = [Translation(["ein", "<unk>", "<unk>", "."], [3] * 4)]
    assert (
        dictionary().translate_with(["A giraffe."], lambda *_: made)[0].text == "Ein giraffe <unk>."
    )


def test_the_folder_keeps_the_recaser_and_names_a_damaged_one(tmp_path):
    recaser = learnt(TRAINING, "de")
    write_model(replace(new_model(), recaser=recaser), tmp_path)
    assert json.loads((tmp_path / "text.json").read_text())["recaser"] == "recaser.json"
    assert read_model(tmp_path, torch.device("cpu")).recaser == recaser
    (tmp_path / "recaser.json").write_text('{"words": []}')
    with pytest.raises(InputError, match=r"recaser\.json is missing or damaged"):
        TextTranslator.load(tmp_path)
