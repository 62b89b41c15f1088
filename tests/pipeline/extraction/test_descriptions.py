"""Descriptions in place of pictures: the extractor, a workspace, and the commands."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from simmt.common.atomic import write_json
from simmt.common.errors import InputError
from simmt.features import Detector, FeatureStore
from simmt.features.descriptions import WORD
from simmt.model import TextTranslator
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.corpus.sentence_regions import SentenceRegions
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.inputs import Inputs
from simmt.pipeline.systems import read_plan
from simmt.pipeline.workspace import create
from simmt.pipeline.workspace.check import Checker
from tests.descriptions import SUBWORDS, open_reader, save_reading_model, save_text_encoder
from tests.own_corpus import paint, simmt, write_corpus
from tests.pipeline.report.reader import browser, texts, visit  # noqa: F401
from tests.stores import BUTD, save_model
from tests.whole_workspace import SMALL, SPLITS, plan_in, run, stages_of

TEXTS = {"0": "A wet dog.", "1": "Two <b>men", "2": "Snow, everywhere!", "3": "A wet dog."}
WORDS = {"detector": "descriptions", "file": "texts.json", "weights": "data/weights/encoder"}
SOURCE = b"A b, c.\nD e f g\nB a.\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_reading_model(tmp_path_factory.mktemp("reading") / "mmt")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    write_corpus(Path("data/multi30k"), ["en", "de"], images=4)
    write_json(Path("texts.json"), TEXTS)
    shutil.copytree(model.with_name("encoder"), WORDS["weights"])
    Path("data/images").mkdir()
    Path("source").write_bytes(SOURCE)
    Path("list").write_text("2.jpg\n0.jpg\n1.jpg\n")


def plan_with(features={"words": WORDS}, **blocks):  # noqa: B006
    own = {"inputs": {}, "corpus": {"splits": SPLITS}, "train": SMALL["train"] | {"steps": 2}}
    return plan_in(Path.cwd(), **own, features=features, image_systems={"mmt": {}}, **blocks)


def test_a_words_vector_is_the_mean_of_its_subwords_in_the_whole_text():
    from transformers import BertModel

    reader, network = open_reader(WORDS["weights"]), BertModel.from_pretrained(WORDS["weights"])
    subwords = ["[CLS]", "a", "##b", ",", "c", ".", "[SEP]"]
    states = network(torch.tensor([[*map(SUBWORDS.index, subwords)]])).last_hidden_state[0]
    expected = torch.stack([states[1:3].mean(dim=0), states[4]]).detach()
    assert np.allclose(reader.detect(reader.read("Ab, c.")).features, expected, atol=1e-5)
    assert len(reader.detect(reader.read("a " * 90))) == len(reader.words("a " * 90)) == 90
    with pytest.raises(ValueError, match="a region for each of its words"):
        open_reader(WORDS["weights"], regions=1)
    assert reader.detect(reader.read("...")).features.shape == (0, 6)
    said = "A man's (red) T-shirt,tie: “1,000” हिन्दी."
    assert reader.words(said) == ["A", "man's", "red", "T-shirt", "tie", "1,000", "हिन्दी"]
    with pytest.raises(InputError, match="has 102 subwords, and its encoder reads at most 99"):
        reader.read("a " * 100)
    assert reader.weights_digest == open_reader(WORDS["weights"]).weights_digest
    assert reader.weights_digest != open_reader(save_text_encoder(Path("b"), 1)).weights_digest


@pytest.mark.long
def test_a_workspace_needs_no_photographs_and_says_what_its_model_saw(visit):  # noqa: F811
    plan = plan_with(evaluate={"policies": ["wait-1"], "baseline": "nmt"})
    run(plan, "text", "sentences", "vocabulary", "detected_features@words")
    run(plan, "train_text@nmt-de-1", "train_image@mmt-words-de-1", "evaluate@de", "report")
    card = (paths.MODELS / "de/mmt-words-1/README.md").read_text()
    assert "a machine's description" in card and "It is unconstrained" in card
    assert "--description" in card and "--image" not in card
    tables = "".join(file.read_text() for file in Path("results/tables").glob("*.csv"))
    assert "mmt† (machine's description)" in tables and "nmt†" not in tables
    shown = json.loads((paths.evaluation("de") / "examples.json").read_text())["val"][0]
    assert shown["detected"]["words"]["labels"] == ["A", "wet", "dog"]
    assert np.shape(shown["attention"]["mmt-words-1"]["detected"]) == (5, 3)
    page = visit(Path("results").absolute())
    assert "Text and a machine's description of the picture" in page.text_content("body")
    page.locator("#attention-words .word").nth(1).click()
    assert texts(page, ".description .word") in [*map(WORD.findall, TEXTS.values())]
    (looked_at,) = texts(page, ".description .top")
    assert texts(page, ".panel output")[0].endswith(f"% on “{looked_at}”")


def test_an_edit_to_the_file_is_noticed_and_only_that_text_is_encoded_again(capsys):
    def noted(recorded={}):  # noqa: B006
        return Inputs(plan, recorded).fingerprints(Path("memory"))

    def labels():
        run(plan, "sentences", "detected_features@words")
        with FeatureStore(paths.store("words", "detected")) as store:
            return {n: [store.object_labels[i] for i in store[n].object_ids] for n in store}

    stages, before = stages_of(plan := plan_with()), noted()
    for stage in ("sentences", "detected_features@words"):
        assert "descriptions" in stages[stage]["params"][-1]["data/code/inputs.json"]
    assert labels()["2"] == ["Snow", "everywhere"]
    write_json(Path("texts.json"), TEXTS | {"1": "Apes"})
    assert noted()["descriptions"] != before["descriptions"]
    capsys.readouterr()
    wet = ["A", "wet", "dog"]
    assert labels() == {"0": wet, "1": ["Apes"], "2": ["Snow", "everywhere"], "3": wet}
    assert "1 images extracted, 3 reused" in capsys.readouterr().err
    Path("texts.json").unlink()  # as in a clone
    assert noted(before) == before and Inputs(plan, before).absent().keys() == {"descriptions"}


def test_a_sentence_is_dropped_if_any_feature_set_lacks_its_image_and_masked_only_in_that():
    write_json(Path("texts.json"), TEXTS | {"3": " "})
    with pytest.raises(InputError, match=r"images are not described in texts.json: 3"):
        run(plan_with(), "sentences")
    paint(Path("data/images/1.jpg")), paint(Path("data/images/3.jpg"))
    both = {"words": WORDS, "f": {"detector": "noise"}}
    run(plan := plan_with(both, images={"missing": "drop"}), "sentences")
    assert {*Selection.load(plan.splits["train"]).images} == {"1"}
    plan = plan_with(both, images={"missing": "mask"})
    run(plan, "sentences", "detected_features@words", "detected_features@f")
    for name, images in {"words": ["0", "1", "2", None], "f": [None, "1", None, "3"]}.items():
        regions = SentenceRegions(plan.features[name], "detected", plan.splits["train"])
        assert regions.images[:4] == images
        shuffled = SentenceRegions(plan.features[name], "shuffled", plan.splits["train"])
        assert [*map(bool, shuffled.images)] == [*map(bool, regions.images)]


@pytest.mark.parametrize("lang", ["en", "de"])
def test_the_sentences_themselves_are_refused(lang):
    images, lines = (Path(f"data/multi30k/val.{end}").read_text() for end in ("txt", lang))
    write_json(Path("texts.json"), dict(zip(images.split(), lines.splitlines(), strict=True)))
    with pytest.raises(InputError, match=f"texts.json holds the very sentences of .*.{lang}"):
        run(plan := plan_with(), "sentences")
    assert "the very sentences" in str(Checker(plan, is_quick=True).run())


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"detector": "descriptions"}, "Add file"),
        ({"detector": "detr", "file": "texts.json"}, "file is for the detector descriptions"),
        (WORDS | {"short_side": 64}, "descriptions would ignore it"),
        (WORDS | {"precision": "int8"}, "encoded in float32"),
    ],
)
def test_mistaken_settings_are_named(settings, said):
    with pytest.raises(InputError, match=said):
        plan_with({"words": settings})


def test_init_links_the_file_and_asks_for_nothing_else(monkeypatch):
    monkeypatch.setattr(create, "_call", lambda *command: None)
    options = "--preset fast --langs de --multi30k data/multi30k --descriptions texts.json"
    done = simmt("init", "study", *options.split(), "--set", f"corpus.splits={SPLITS}")
    assert done.failure == 0 and "Still to do" not in done.err
    monkeypatch.chdir("study")
    (file,) = (plan := read_plan(Path())).description_files
    assert file == Path("data/descriptions/descriptions.json") and file.samefile("../texts.json")
    assert [*plan.params.image_systems] == ["mmt"]


def test_every_way_in_gives_the_same_translation(model):
    def translate(*options):
        return simmt("translate", model, "--wait-k", "1", *options, stdin=SOURCE).out.splitlines()

    translator = TextTranslator.load(model)
    detector = Detector(translator.features)
    regions = [detector.regions(description=TEXTS[image]) for image in "201"]
    made = [each.text for each in translator.translate(SOURCE.decode().splitlines(), 1, regions)]
    assert translate("--images", "list", "--descriptions", "texts.json") == made
    weights = model.with_name("encoder")
    simmt("extract", "texts.json", "-o", "s.h5", "--detector", "descriptions", "--weights", weights)
    assert translate("--images", "list", "--features", "s.h5") == made
    alike = translate("--description", TEXTS["2"])
    assert alike[0] == made[0] and alike != made

    Path("ref").write_text("".join(f"{line}\n" for line in made))
    options = "--source source --ref ref --images list --descriptions texts.json --policy wait-1"
    done = simmt("evaluate", model, *options.split(), "--json")
    stored = options.replace("--descriptions texts.json", "--features s.h5").split()
    assert json.loads(done.out) == json.loads(simmt("evaluate", model, *stored, "--json").out)
    assert "is unconstrained" in done.err
    write_json(Path("texts.json"), dict(zip("201", SOURCE.decode().splitlines(), strict=True)))
    assert "the very sentences of source" in simmt("evaluate", model, *options.split()).failure


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("mmt --image 0.jpg", "Give --description TEXT"),
        ("mmt --images list --image-folder data/images", "Give --descriptions FILE"),
        ("mmt --descriptions texts.json", "--descriptions needs --images"),
        ("mmt --description dog --image 0.jpg", "Remove it, or else --image"),
        ("mmt --images other --descriptions texts.json", "texts.json does not describe 9,"),
        ("butd --description dog", "Give --image or --features"),
        ("butd --images list --descriptions texts.json", "give --image-folder or --features"),
    ],
)
def test_translate_says_what_the_model_takes(model, command, said):
    Path("mmt").symlink_to(model), save_model(Path("butd"), BUTD)
    Path("other").write_text("0\n9\n1\n")
    assert said in simmt("translate", *command.split(), stdin=SOURCE).failure
