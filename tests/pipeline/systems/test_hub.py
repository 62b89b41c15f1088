"""Pretrained translators: the real T5, and small random ones in the layouts of the others."""

import io
import json

import pytest
import sentencepiece
import torch
import transformers

from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.added import Added
from simmt.pipeline.evaluation.tables import read_table
from simmt.pipeline.plan import paths
from simmt.pipeline.systems.hub.params import HubModel
from simmt.pipeline.systems.hub.translator import HubTranslator, source_prefixes
from tests.shared import needs_shared
from tests.whole_workspace import plan_in, run, scenes_in

LINES = ["A man sleeps in a green room.", "Two dogs, both wet, run.", "", "Hi"]
SIZES = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "init_std": 0.5}
SIZES |= {
    f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("ffn_dim", "attention_heads")
}
SIZES |= {"max_position_embeddings": 512}


def save_marian(folder, codes=(), end=0, renormalises=True):
    """With the generation config of Helsinki-NLP's models, whose end token has any id."""
    folder.mkdir(parents=True)
    sentences = [*LINES, "Ein roter Stern liegt über einem Kreuz."] * 3
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences), model_writer=(made := io.BytesIO()), vocab_size=60,
        model_type="bpe", minloglevel=2,
    )  # fmt: skip
    (folder / "pieces.spm").write_bytes(made.getvalue())
    learnt = sentencepiece.SentencePieceProcessor(model_proto=made.getvalue())
    pieces = ["<unk>", *map(learnt.id_to_piece, range(3, 60)), *codes, "<pad>"]
    pieces.insert(end, "</s>")
    (folder / "vocab.json").write_text(json.dumps({piece: n for n, piece in enumerate(pieces)}))
    files = map(str, [folder / "pieces.spm", folder / "pieces.spm", folder / "vocab.json"])
    langs = {"source_lang": "en", "target_lang": "gem" if codes else "de"}
    transformers.MarianTokenizer(*files, **langs).save_pretrained(folder)
    pad = len(pieces) - 1
    ids = {"eos_token_id": end, "pad_token_id": pad, "decoder_start_token_id": pad}
    torch.manual_seed(0)
    network = transformers.MarianMTModel(
        transformers.MarianConfig(vocab_size=len(pieces), **ids, **SIZES)
    )
    network.generation_config.update(
        bad_words_ids=[[pad]], forced_eos_token_id=end, max_length=512, num_beams=4,
        renormalize_logits=renormalises,
    )  # fmt: skip
    network.save_pretrained(folder)
    return pieces


def opened(name, root, langs=("en", "de"), **codes):
    return HubTranslator(HubModel(name=name, codes=codes), langs, root, torch.device("cpu"))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = scenes_in(tmp_path_factory.mktemp("hub"), train=8, val=2, test=2)
    pieces = save_marian(root / "data/resources/marian-en-de")
    folder = root / "data/resources/nllb"
    words = ["<s>", "<pad>", "</s>", "<unk>", *pieces[2:-1], "eng_Latn", "deu_Latn"]
    tokenizer = transformers.NllbTokenizer(
        {word: n for n, word in enumerate(words)}, [], extra_special_tokens=words[-2:]
    )
    tokenizer.save_pretrained(folder)
    config = transformers.M2M100Config(vocab_size=len(tokenizer), **SIZES)
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)

    save_marian(root / "data/resources/germanic", [">>deu<<", ">>nl<<"])
    folder, marian = root / "data/resources/m2m100", root / "data/resources/marian-en-de"
    (root / "vocab.json").write_text(json.dumps({word: n for n, word in enumerate(words[:-2])}))
    tokenizer = transformers.M2M100Tokenizer(str(root / "vocab.json"), str(marian / "pieces.spm"))
    tokenizer.save_pretrained(folder)
    config = transformers.M2M100Config(vocab_size=len(words) + 106, **SIZES)
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)
    return root


def test_a_prefix_ends_where_a_moses_token_does():
    line = "A man's T-shirt, wet."
    assert source_prefixes(line, "en")[1:6] == [
        "A man",
        "A man's",
        "A man's T",
        "A man's T-",
        "A man's T-shirt",
    ]
    assert len(source_prefixes(line, "en")) == len(tokenize(line, "en"))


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
def test_the_network_is_told_both_languages(root, monkeypatch, name, codes, prompt, start):
    asked, generate = {}, transformers.GenerationMixin.generate
    monkeypatch.setattr(
        transformers.GenerationMixin,
        "generate",
        lambda network, **given: asked.update(given) or generate(network, **given),
    )
    opened(f"data/resources/{name}", root, **codes).translate(["Hi"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(root / "data/resources" / name)
    assert asked["input_ids"][0, 0] == tokenizer.convert_tokens_to_ids(prompt)
    assert asked["decoder_input_ids"][0].tolist() == tokenizer.convert_tokens_to_ids(start)
    assert tokenizer.unk_token_id not in (asked["input_ids"][0, 0], *asked["decoder_input_ids"][0])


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
