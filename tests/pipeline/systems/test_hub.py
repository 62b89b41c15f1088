"""Pretrained translators: the real T5, and small random ones in the layouts of the others."""

import json

import pytest
import torch
import transformers

from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.common.textfiles import read_lines
from simmt.model.hub.network import HubNetwork
from simmt.model.hub.vocabulary import FIRST_PIECE
from simmt.model.vocabulary import EOS
from simmt.pipeline.corpus.added import Added
from simmt.pipeline.evaluation.tables import read_table
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.hub import HubModel
from simmt.pipeline.systems.hub.untuned import HubTranslator, as_typed
from simmt.pipeline.training.pretrained import Pretrained
from tests.pretrained import LINES, save_marian, save_translators
from tests.shared import needs_shared
from tests.whole_workspace import plan_in, run, scenes_in


def opened(name, root, langs=("en", "de"), **codes):
    return HubTranslator(HubModel(name=name, codes=codes), langs, root, torch.device("cpu"))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = scenes_in(tmp_path_factory.mktemp("hub"), train=8, val=2, test=2)
    save_translators(root)
    return root


def test_a_prefix_ends_where_a_moses_token_does():
    line = "A man's T-shirt, wet."
    assert as_typed(line, "en")[:6] == [" A", " man", "'s", " T", "-", "shirt"]
    assert len(as_typed(line, "en")) == len(tokenize(line, "en"))


@pytest.mark.parametrize("name", ["marian-{source}-{target}", "nllb"])
def test_what_is_written_early_does_not_depend_on_the_unread_words(root, name):
    translator = opened(f"data/resources/{name}", root)
    one, other, empty = translator.translate(
        ["A man sleeps in a room.", "A man sleeps, dogs run.", ""], 1
    )
    early = [
        [t for t, d in zip(each.tokens, each.delays, strict=True) if d <= 3]
        for each in (one, other)
    ]
    assert early[0] == early[1] != [] and one.tokens != other.tokens and empty == ("", [], [])
    assert one.delays == sorted(one.delays) and one.delays[0] == 1


@needs_shared
def test_t5_translates_as_its_library_does_and_keeps_to_wait_k(tmp_path):
    translator, name = opened("google-t5/t5-small", tmp_path), "google-t5/t5-small"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    given = tokenizer(f"translate English to German: {LINES[0]}", return_tensors="pt")
    plain = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).generate(
        **given, max_new_tokens=40
    )
    assert translator.translate(LINES)[0].text == tokenizer.decode(
        plain[0], skip_special_tokens=True
    )
    made = translator.translate(LINES, wait_k=3)[0]
    assert made.text.startswith("Ein Mann ") and made.delays[:6] == [3, 4, 5, 6, 7, 8]
    with pytest.raises(InputError, match="does not list German to English"):
        opened(name, tmp_path, ("de", "en")).translate(["Ein Hund."])


def test_renormalised_scores_change_no_word_wherever_the_end_token_lies(tmp_path):
    for name, renormalises in (("real", True), ("plain", False)):
        save_marian(tmp_path / "data/resources" / name, end=7, renormalises=renormalises)
    real, plain = (opened(f"data/resources/{name}", tmp_path) for name in ("real", "plain"))
    made = real.translate(LINES[:2], wait_k=1)
    assert made == plain.translate(LINES[:2], wait_k=1) and len(set(made[0].delays)) > 2


@pytest.mark.parametrize(
    ("name", "codes", "prompt", "start"),
    [
        ("nllb", {}, "eng_Latn", ["</s>", "deu_Latn"]),
        ("m2m100", {}, "__en__", ["</s>", "__de__"]),
        ("germanic", {"de": "deu"}, ">>deu<<", ["<pad>"]),
    ],
)
def test_the_network_is_told_both_languages(root, name, codes, prompt, start):
    model = HubModel(name=f"data/resources/{name}", codes=codes)
    pretrained = Pretrained(model, ("en", "de"), root)
    hub, tokenizer = pretrained.network(HubNetwork).hub, pretrained.tokenizer

    def pieces(ids):
        return [
            "</s>" if n == EOS else tokenizer.convert_ids_to_tokens(n - FIRST_PIECE) for n in ids
        ]

    assert (pieces(hub.prompt), pieces(hub.start)) == ([prompt], start)


@pytest.mark.parametrize(
    ("name", "langs", "codes", "message"),
    [
        ("nllb", "en tr", {}, "what data/resources/nllb calls tr"),
        ("nllb", "en tr", {"tr": "tur_Latn"}, "knows no language tur_Latn"),
        ("nllb", "tr de", {"tr": "tur_Latn"}, "knows no language tur_Latn"),
        ("nllb", "en de", {"de": "e"}, "knows no language e. It has deu_Latn"),
        ("m2m100", "en de", {"en": "eng_Latn"}, "knows no language eng_Latn"),
        ("m2m100", "en de", {"de": "deu_Latn"}, "knows no language deu_Latn"),
        ("germanic", "en de", {}, "knows no language de. It has deu"),
        ("germanic", "en de", {"de": "ger"}, "knows no language ger"),
        ("germanic", "fr nl", {}, "translates en to gem, not fr to nl"),
        ("marian-en-de", "en fr", {}, "translates en to de, not en to fr"),
        ("marian-en-de", "de en", {}, "translates en to de, not de to en"),
    ],
)
def test_a_language_that_the_model_lacks_is_named(root, name, langs, codes, message):
    with pytest.raises(InputError, match=message):
        opened(f"data/resources/{name}", root, tuple(langs.split()), **codes).translate(LINES)


def test_a_folder_that_will_not_do_is_named(root):
    (root / "data/resources/empty").mkdir()
    with pytest.raises(InputError, match="Cannot load data/resources/empty"):
        opened("data/resources/empty", root).translate(LINES)


def test_it_can_teach_and_can_stand_in_the_tables_as_unconstrained(root):
    hub = "data/resources/marian-{source}-{target}"
    plan = plan_in(
        root,
        teachers={"marian": {"hub": hub}},
        added_text={"taught": {"text": "train", "teacher": "marian"}},
        text_systems={"nmt": {"train": {"steps": 1}}},
        evaluate={
            "policies": ["wait-1", "wait-if-diff-1", "full"],
            "hub_systems": {"marian": {"hub": hub}},
        },
    )
    run(plan, "text", "sentences", "vocabulary", "train_teacher@marian-de", "add_text@taught-de")
    added = Added.load(root / paths.added_text("de", "taught"))
    first = read_lines(root / "in/multi30k/data/task1/raw/train.en")[:1]
    assert (
        added.is_unconstrained
        and added.sides["de"][0] == opened(hub, root).translate(first)[0].tokens
    )

    run(plan, "train_text@nmt-de-1", "evaluate@de")
    scores = read_table(root / paths.evaluation("de") / "scores.csv").query("system == 'marian'")
    assert set(scores.policy) == {"wait-1", "full"} and {"al", "invented", "bleu_cased"} < set(
        scores.metric
    )
    about = json.loads((root / paths.evaluation("de") / "about.json").read_text())
    assert about["further_systems"]["marian-1"]["is_unconstrained"]
