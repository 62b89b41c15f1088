import json
from dataclasses import replace
from pathlib import Path

import pytest

from simmt.features import Detector, FeatureStore
from simmt.model import InputError, TextTranslator, Translator
from simmt.pipeline.cli import translation
from tests.own_corpus import paint, simmt
from tests.stores import BUTD, made_with, save_model, save_store

RAW, TOKENS = b"A b, c.\n\nD e f g\n", ["a b , c .", "", "d e f g"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(Path("nmt")), save_model(Path("mmt"), BUTD), save_store(Path("store.h5"))
    Path("list.txt").write_text("2.jpg\n0.jpg\n1.jpg\n")


def translate(command, stdin=RAW):
    return simmt("translate", *command.split(), stdin=stdin)


def expected(model, wait_k, images=None):
    regions = images and [FeatureStore("store.h5").features(image) for image in images]
    return [each.text for each in Translator.load(model).translate(TOKENS, wait_k, regions)]


def test_raw_lines_are_tokenised_and_keep_their_places():
    assert expected("nmt", 1) != expected("nmt", None)
    assert translate("nmt --wait-k 1 --tokens").out.splitlines() == expected("nmt", 1)
    assert translate("nmt").out.splitlines() == expected("nmt", None)
    assert "ignores store.h5" in translate("nmt --features store.h5").err


def test_int8_is_asked_for_by_name():
    made = Translator.load("nmt", precision="int8").translate(TOKENS)
    assert translate("nmt --tokens --precision int8").out.splitlines() == [e.text for e in made]
    with pytest.raises(InputError, match="Use float32 or int8"):
        Translator.load("nmt", precision="int4")


def test_tokenised_lines_reach_the_model_as_they_are():
    given = b"A &amp; B .\n"
    (made,) = Translator.load("nmt").translate(["a &amp; b ."])
    assert translate("nmt --tokens --tokenised", given).out == f"{made.text}\n"
    assert translate("nmt --tokens", given).out != f"{made.text}\n"


@pytest.mark.parametrize("options", ["", "--live", "--tokens", "--tokens --live"])
def test_delays_are_written_for_each_line(options):
    done = translate(f"nmt --wait-k 2 --delays out {options}")
    kind, texts = (
        (Translator, TOKENS)
        if "--tokens" in options
        else (TextTranslator, RAW.decode().splitlines())
    )
    made = kind.load("nmt").translate(texts, 2)
    logged = [*map(json.loads, Path("out").read_text().splitlines())]
    assert logged == [{"text": e.text, "words": e.words, "delays": e.delays} for e in made]
    assert [each["text"] for each in logged] == done.out.splitlines()
    assert logged[0]["delays"][:3] == [2, 3, 4]


def test_stored_features_go_by_id_or_line_by_line(monkeypatch):
    monkeypatch.setattr(translation, "LINES_AT_ONCE", 2)
    wanted = {"--image 2": "222", "--image photos/0.jpg": "000", "--images list.txt": "201"}
    found = {flag: translate(f"mmt --features store.h5 {flag}").out for flag in wanted}
    assert len(set(found.values())) == 3
    for flag, images in wanted.items():
        assert found[flag].splitlines() == expected("mmt", None, images)
    save_store(Path("one.h5"), 1)
    assert translate("mmt --features one.h5").out == found["--image photos/0.jpg"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("nowhere", "nowhere is not a model"),
        ("mmt", "Give --image or --features"),
        ("mmt --features store.h5", "has 3 images. Name one with --image ID"),
        ("mmt --features store.h5 --image 9", "has no image 9"),
        ("mmt --features store.h5 --images list.txt", "has 1 lines but list.txt has 3"),
        ("mmt --images list.txt", "Give it with --features"),
        ("mmt --image-folder .", "--image-folder needs --images"),
        ("mmt --images list.txt --image 0.jpg", "Remove it or --images"),
        ("nmt --images list.txt --features store.h5 --delays list.txt", "one of the inputs"),
        ("mmt --features list.txt", "not a feature store"),
    ],
)
def test_bad_input_is_explained_before_anything_is_printed(command, message):
    done = translate(command, b"A b.\n")
    assert message in done.failure and not done.out


@pytest.mark.parametrize(
    ("provenance", "ours", "theirs"),
    [
        (made_with("b" * 64, detector="detr", weights="x/y"), "butd (a.pkl, aaa", "detr (x/y, bbb"),
        (made_with("b" * 64), "butd (a.pkl, aaa", "butd (a.pkl, bbb"),
        (made_with(short_side=224), "short_side 600", "short_side 224"),
        ({}, "butd (a.pkl", "an unnamed detector"),
    ],
)
def test_another_detector_is_refused_naming_both(provenance, ours, theirs):
    save_store(Path("other.h5"), provenance=provenance)
    before, _, after = translate("mmt --features other.h5 --image 0").failure.partition("other.h5")
    assert ours in before and theirs in after


def test_moved_weights_and_fewer_regions_are_the_same_detector():
    save_store(Path("other.h5"), provenance=made_with(weights="b.pkl", regions=3))
    assert translate("mmt --features other.h5 --image 0").failure == 0


def test_the_translator_refuses_an_entry_of_another_detectors_store():
    translator = Translator.load("mmt")
    other = FeatureStore(save_store(Path("other.h5"), provenance=made_with(detector="detr")))
    assert translator.translate(["a", "b"], 1, [FeatureStore("store.h5")["0"], other.features("0")])
    with pytest.raises(InputError, match=r"butd .* detr "):
        translator.stream(1, other["0"])


def test_a_picture_cannot_stand_in_for_imported_features():
    save_model(Path("own"), made_with(detector="imported", weights="train.npz"))
    failure = translate(f"own --image {paint(Path('0.png'))}").failure
    assert "(train.npz" in failure and "give --features" in failure


def test_a_picture_gives_what_its_extracted_features_give(small_checkpoint):
    from simmt.model.config import NetworkConfig
    from simmt.model.folder import write_model
    from simmt.model.network import Network
    from tests.models import SHAPE, new_model

    simmt("extract", paint(Path("0.png")), "-o", "own.h5", "--weights", small_checkpoint)
    store, model = FeatureStore("own.h5"), new_model()
    size = len(model.source_vocabulary)
    network = Network(NetworkConfig(SHAPE, size, size, "cross-modal", {}, store.width))
    Path("own").mkdir()
    write_model(replace(model, network=network, features=store.provenance), Path("own"))
    assert translate("own --image 0.png").out == translate("own --features own.h5").out != ""
    paint(Path("photos/1.jpg"), 1), paint(Path("photos/2.png"), 2)
    assert (
        "no picture 0, which list.txt"
        in translate("own --images list.txt --image-folder photos").failure
    )
    paint(Path("photos/0.png"))
    simmt("extract", "photos", "-o", "all.h5", "--weights", small_checkpoint)
    ways = ("--image-folder photos", "--features all.h5")
    first, second = (translate(f"own --images list.txt {way}").out for way in ways)
    assert first == second and first.count("\n") == 3
    Path("text").write_bytes(RAW)
    command = "evaluate own --source text --ref text --images list.txt --json"
    first, second = (simmt(*f"{command} {way}".split()).out for way in ways)
    assert first == second and "bleu" in first
    detector = Detector(Translator.load("own").features, "own")
    for picture in ("0.png", Path("0.png").read_bytes()):
        assert (detector.regions(picture).features == store["0"].features).all()
    with pytest.raises(InputError, match=r"^The picture is not an image"):
        detector.regions(b"text")
    with pytest.raises(InputError, match="nmt is text-only"):
        Detector(None, "nmt")
    save_model(Path("other"), store.provenance | {"weights_digest": "b" * 64})
    assert "Give those with --weights" in translate("other --image 0.png").failure


def score(*arguments, lang="de"):
    return simmt("score", "--lang", lang, "--ref", "ref", *arguments)


def test_scores_are_keyed_by_each_file_as_typed():
    Path("ref").write_text("ein hund läuft über die wiese .\n\n")
    Path("same").write_text("ein hund läuft über die wiese .\r\n")
    Path("other").write_text("ein hund läuft über die straße .")
    scores = json.loads(score("./same", "other", "--json").out)
    assert scores["./same"] == pytest.approx({"bleu": 100, "meteor": 100, "ter": 0, "chrf": 100})
    assert scores["other"]["ter"] == pytest.approx(100 / 7)
    heading, row = (line.split() for line in score("other", lang="it").out.splitlines())
    assert heading == ["bleu", "ter", "chrf", "file"] and row[1::2] == ["14.29", "other"]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "lang", "message"),
    [
        ("a .\nb .\n", "a .\n", "de", "hyp has 1 lines but ref has 2"),
        ("a b .\n", "A b.\n", "de", "hyp looks like raw text"),
        ("\n", "", "de", "ref has no sentences"),
        ("a .\n", "a .\n", "German", "not a language code"),
    ],
)
def test_what_cannot_be_scored_is_explained(reference, hypothesis, lang, message):
    Path("ref").write_text(reference), Path("hyp").write_text(hypothesis)
    assert message in score("hyp", lang=lang).failure


def test_a_last_sentence_may_have_an_empty_reference():
    Path("ref").write_text("a b c d .\n\n"), Path("hyp").write_text("a b c d .\ne\n")
    assert json.loads(score("hyp", "--json").out)["hyp"]["ter"] == 20
