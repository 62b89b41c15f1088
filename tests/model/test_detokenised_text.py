"""Case and punctuation."""

import json
from dataclasses import replace

import pytest
import sacrebleu
import torch

from simmt.common.moses import tokenize
from simmt.model import InputError, TextTranslator
from simmt.model.folder import read_model, write_model
from simmt.model.text.reader import words_of
from simmt.model.text.recaser import Recaser
from simmt.model.text.typesetter import spell
from simmt.pipeline.corpus.multi30k import Multi30k
from tests.models import new_model
from tests.shared import SHARED, needs_shared

TRAINING = [
    ("A dog wears a T-shirt for 2 dogs.", "Ein Hund trägt ein T-Shirt für zwei Hunde."),
    ("Dogs and water.", "Die Hunde essen beim Essen Wasser."),
]


def learnt(pairs, lang):
    sources = [words_of(source, "en") for source, _ in pairs]
    return Recaser.learn(sources, [words_of(target, lang) for _, target in pairs])


def restored(lines, lang, recaser):
    return [spell(tokenize(line, lang), lang, recaser) for line in lines]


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


def test_the_folder_keeps_the_recaser_and_names_a_damaged_one(tmp_path):
    recaser = learnt(TRAINING, "de")
    write_model(replace(new_model(), recaser=recaser), tmp_path)
    assert json.loads((tmp_path / "text.json").read_text())["recaser"] == "recaser.json"
    assert read_model(tmp_path, torch.device("cpu")).recaser == recaser
    (tmp_path / "recaser.json").write_text('{"words": []}')
    with pytest.raises(InputError, match=r"recaser\.json is missing or damaged"):
        TextTranslator.load(tmp_path)
