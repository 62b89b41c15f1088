"""Describers, and the systems that are built of others, on scenes with features that tell all."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines, write_lines
from simmt.features import FeatureStore, Regions
from simmt.features.store import write_store
from simmt.model import Describer, Translator
from simmt.model.inputs import pad_regions
from simmt.pipeline.corpus.entities import Entities
from simmt.pipeline.corpus.scenes import GERMAN_COLOURS, GERMAN_NOUNS
from simmt.pipeline.evaluation.tables import read_table
from simmt.pipeline.plan import paths
from simmt.pipeline.tools.assessment.candidates import choose_subject, translation_files
from tests.own_corpus import simmt
from tests.whole_workspace import plan_in, run, scenes_in

TRAITS = [*GERMAN_COLOURS, *GERMAN_NOUNS]
DESCRIBING = {"describes": "target", "train": {"steps": 150, "stop_on": "cider"}}
BLOCKS = {
    "features": {"f": {"detector": "noise"}},
    "fusion": {"name": "decoder-sum", "dropout": 0.0},
    "added_text": {"captions": {"text": "captions"}},
    "text_systems": {"nmt": {"regime": "consecutive", "train": {"steps": 150}}},
    "image_systems": {
        "plain": DESCRIBING,
        "cmu": {"describes": "target", "fusion": {"name": "second-decoder"}, "beta": 1}
        | {"extra_text": ["captions"]},
        "english": {"describes": "source", "extra_text": ["captions"]},
        "neighbours": {"regime": "multi-path", "fusion": {"name": "neighbours"}},
    },
    "evaluate": {
        "policies": ["wait-1", "full"],
        "baseline": "nmt",
        "against": ["constant", "phrases"],
        "phrase_based": {"phrases": {"tuning_rounds": 1}},
        "chains": {"cuni": {"describer": "english-f", "translator": "nmt"}},
        "retrieval": {"afrl": {"describer": "plain-f", "encoder": "nmt", "candidates": 5}},
        "rerankers": {
            "nict": {"lists_of": "phrases", "models": ["nmt", "neighbours-f"], "candidates": 5},
            "beam": {"lists_of": "nmt", "candidates": 3},
            "theirs": {"files": "moses", "models": ["nmt"]},
        },
        "yardsticks": {"constant": True, "human": True, "nearest_image": ["f"]},
    },
}
TEST = "descriptions-test"


def telling_regions(image, entities):
    """One for each thing, with its colour and its shape."""
    phrases = [piece for piece in entities.captions(image)[0] if piece.chain]
    features = np.float32([[trait in piece.text for trait in TRAITS] for piece in phrases])
    annotation = entities.annotation(image)
    boxes = np.float32([annotation.boxes[piece.chain][0] for piece in phrases])
    return Regions(features, annotation.size, boxes)


@pytest.fixture(scope="module")
def plan(made_once, tmp_path_factory):
    """A copy, since the report's tests share the run and write beside it."""
    root = tmp_path_factory.mktemp("describing")
    shutil.copytree(made_once("described", train_and_evaluate), root, dirs_exist_ok=True)
    return plan_in(root, **BLOCKS)


def train_and_evaluate(root):
    scenes_in(root, train=150, val=12, test=20)
    run(plan := plan_in(root, **BLOCKS), "text", "sentences", "vocabulary", "add_text@captions-de")
    entities, images = Entities(root / "in/entities.zip"), sorted((root / "in/images").iterdir())
    stored = ((image.stem, telling_regions(image.stem, entities)) for image in images)
    write_store(plan.features["f"].store("detected"), stored, {"weights_digest": "0"})
    for split in ("val", "test"):  # their own system puts the reference last
        write_lines(
            root / paths.N_BEST / f"de/moses/{split}.txt",
            (
                f"{number} ||| {text} ||| LM0= {-rank} ||| {-rank}"
                for number, line in enumerate(read_lines(plan.splits[split].text("de")))
                for rank, text in enumerate([" ".join(sorted(line.split())), line])
            ),
        )
    run(plan, "train_text@nmt-de-1", "train_phrase_based@phrases-de")
    run(plan, *(f"train_image@{name}-f-de-1" for name in BLOCKS["image_systems"]))
    run(plan, "evaluate@de", SIMMT_ROLE="1/2")
    run(plan, "evaluate@de", SIMMT_ROLE="2/2")
    run(plan, "evaluate@de", SIMMT_ROLE="assemble")


@pytest.fixture(scope="module")
def score(plan):
    table = read_table(plan.root / paths.evaluation("de") / "scores.csv")
    values = table.set_index(["system", "split", "policy", "regions", "metric"]).value.sort_index()

    def of(system, split, metric, regions=None, policy="full"):
        found = values[system, split, policy].xs(metric, level="metric")
        return found[regions] if regions else found.drop("shuffled", errors="ignore").item()

    of.table = table
    return of


def output(plan, model, split, regions="detected"):
    return read_lines(
        plan.root / paths.evaluation("de") / model / split / f"full.{regions}/translation.txt"
    )


def folder(plan, name):
    return plan.root / Path(paths.MODELS, "de", name)


def test_each_system_does_only_its_own_task(score):
    describing = {"plain", "cmu", "cuni", "constant", "nearest-image", "human"}
    translating = {"nmt", "neighbours", "phrases", "afrl", "afrl-ceiling", "nict", "beam", "theirs"}
    by_split = score.table.groupby("split").system.agg(set)
    assert by_split[TEST] == describing and by_split["test"] == translating
    assert set(score.table[score.table.metric == "cider"].split) == {TEST, "descriptions-val"}


@pytest.mark.parametrize("system", ["plain", "nearest-image"])
def test_a_describer_beats_the_constant_sentence_and_needs_its_picture(score, system):
    ours = score(system, TEST, "cider")
    assert ours > 1.3 * max(
        score("constant", TEST, "cider"), score(system, TEST, "cider", "shuffled")
    )


def test_each_system_is_tested_against_those_that_are_named(plan):
    tests = read_table(plan.root / paths.evaluation("de") / "tests.csv")
    rows = tests.set_index(["system", "metric", "against"]).sort_index()
    assert rows.loc["plain", "cider", "system constant"].p.item() < 0.05
    assert ("nict", "bleu", "system phrases") in rows.index
    assert not {"human", "afrl-ceiling", "constant"} & set(tests[tests.against == "best"].system)


def test_the_human_description_is_not_scored_against_itself(plan, score):
    assert output(plan, "human-1", TEST, "none") == read_lines(plan.descriptions[TEST].text("de"))
    assert 0 < score("human", TEST, "bleu") < 95


def test_the_chain_translates_what_the_english_describer_wrote(plan):
    store = FeatureStore(plan.features["f"].store("detected"))
    describer = Describer(Translator.load(folder(plan, "english-f-1")))
    english = describer.describe([store[f"test{number:05}"] for number in range(20)])
    german = Translator.load(folder(plan, "nmt-1")).translate([each.words for each in english])
    assert english[0].text.startswith("A ")
    assert output(plan, "cuni-f-1", TEST) == [each.text for each in german]


def test_the_second_decoder_learns_english_from_the_first_ones_state(plan):
    curve = read_table(folder(plan, "cmu-f-1") / paths.CURVE_FILE)
    words = len(Translator.load(folder(plan, "cmu-f-1")).model.source_vocabulary)
    assert 0 < curve.fusion_loss.iloc[-1] < 0.8 * np.log(words)


def test_retrieval_chooses_among_the_describers_captions_better_than_its_first(plan, score):
    store = FeatureStore(plan.features["f"].store("detected"))
    regions = [store[f"test{number:05}"] for number in range(20)]
    lists = Translator.load(folder(plan, "plain-f-1")).n_best([""] * 20, 5, regions)
    assert all(
        line in own for line, own in zip(output(plan, "afrl-f-1", "test"), lists, strict=True)
    )
    write_lines(first := plan.root / "first.txt", (own[0] for own in lists))
    scored = simmt(
        "score", "--json", "--lang", "de", "--ref", plan.splits["test"].text("de"), first
    )
    unchosen = json.loads(scored.out)[str(first)]["meteor"]
    assert unchosen < score("afrl", "test", "meteor") <= score("afrl-ceiling", "test", "meteor")


def test_reranking_finds_the_candidate_that_the_lists_own_system_missed(plan, score):
    about = json.loads((plan.root / paths.evaluation("de") / "about.json").read_text())
    assert score("theirs", "test", "bleu") == pytest.approx(100)
    assert {"simmt:nmt", "simmt:neighbours-f", "LanguageModel"} < {
        *about["further_systems"]["nict-f-1"]["weights"]
    }
    assert score("nict", "val", "bleu") >= score("phrases", "val", "bleu") > 50
    assert score("beam", "val", "bleu") >= score("nmt", "val", "bleu") - 1


def test_a_training_image_never_finds_itself_and_the_model_keeps_its_memory(plan):
    model, store = (
        Translator.load(folder(plan, "neighbours-f-1")).model,
        FeatureStore(plan.features["f"].store("detected")),
    )
    regions = [store[f"train{number:05}"] for number in range(150)]
    fusion = model.network.fusion
    rows, is_found = fusion.nearest(pad_regions([*regions, None], len(TRAITS), "cpu"))
    assert is_found[:150].all() and not is_found[150].any()
    assert not (rows[:150] == torch.arange(150)[:, None]).any()
    means = np.stack([each.features.mean(axis=0) for each in regions])
    apart = np.abs(means - means[rows[:150, 0]]).sum(axis=1).mean()
    assert apart < 0.6 * np.abs(means - means[::-1]).sum(axis=1).mean()
    known = " ".join(model.target_vocabulary.decode(fusion.descriptions[7].tolist()))
    assert known.startswith(read_lines(plan.splits["train"].text("de"))[7])


def test_the_neighbours_are_read_under_wait_k_too(score):
    assert score("neighbours", "test", "al", policy="wait-1") < 2


def test_describe_prints_proper_text_and_draws_where_each_word_looked(plan, tmp_path):
    images = [plan.root / f"in/images/test0000{number}.jpg" for number in (0, 1)]
    store = plan.features["f"].store("detected")
    done = simmt(
        "describe",
        folder(plan, "plain-f-1"),
        *images,
        "--features",
        store,
        "--beam",
        1,
        "--draw",
        tmp_path,
    )
    proper = plan.root / paths.evaluation("de") / "plain-f-1" / TEST / "full.detected/proper.txt"
    assert not done.failure and done.out.splitlines() == read_lines(proper)[:2]
    assert re.match(r"Eine? \w+ [A-Z]\w+ liegt .*\w\.\n", done.out)
    assert Image.open(tmp_path / "test00001.png").width > 3 * Image.open(images[1]).width


def test_a_word_looks_at_the_thing_that_it_names(plan):
    describer, store = (
        Describer(Translator.load(folder(plan, "plain-f-1"))),
        FeatureStore(plan.features["f"].store("detected")),
    )
    on_it, by_chance = [], []
    for regions in (store[f"test{number:05}"] for number in range(20)):
        words = describer.describe([regions])[0].words
        looks = describer.attention(words, regions).numpy()
        np.testing.assert_allclose(looks.sum(axis=1), np.ones(len(words)), atol=1e-5)
        shape = [word.lower() for _, word, _ in GERMAN_NOUNS.values()].index(words[2])
        has_it = regions.features[:, len(GERMAN_COLOURS) + shape]
        on_it.append(looks[2] @ has_it)
        by_chance.append(has_it.mean())
    assert np.mean(on_it) > np.mean(by_chance) + 0.05


def test_a_model_is_refused_for_the_other_task(plan):
    store, image = plan.features["f"].store("detected"), plan.root / "in/images/test00000.jpg"
    done = simmt(
        "translate",
        folder(plan, "plain-f-1"),
        "--features",
        store,
        "--image",
        image,
        stdin=b"A star.\n",
    )
    assert "simmt describe" in done.failure
    assert "simmt translate" in simmt("describe", folder(plan, "nmt-1"), image).failure
    same = simmt(
        "describe",
        folder(plan, "plain-f-1"),
        image,
        plan.root / "in/../in/images" / image.name,
        "--draw",
        plan.root,
    )
    assert "same name" in same.failure


def test_assessors_get_neither_the_ceiling_nor_descriptions(plan):
    files = translation_files(plan, choose_subject(plan, "de", "test", "full"), [])
    assert {"afrl-f-1", "phrases-1", "nict-f-1"} < files.keys() and "afrl-ceiling-f-1" not in files
    with pytest.raises(InputError, match="can judge only translations"):
        choose_subject(plan, "de", TEST, "full")


def test_missing_lists_and_a_missing_library_are_named(plan, tmp_path, monkeypatch):
    def lacking_inputs(plan):
        return [each for system in plan.systems for each in system.lacking(plan)]

    assert lacking_inputs(plan) == []
    monkeypatch.setattr("simmt.pipeline.systems.phrase_based.thot.has_thot", lambda: False)
    library, lists = lacking_inputs(
        plan_in(tmp_path, **BLOCKS | {"added_text": {"captions": {"text": "train"}}})
    )
    assert "sil-thot" in library and "n-best/de/moses/val.txt" in lists


def test_a_translation_test_set_may_have_several_references(tmp_path):
    raw = scenes_in(tmp_path, train=4, val=2, test=2) / "in/multi30k/data/task1/raw"
    corpus = {"splits": {s: s for s in ("train", "val", "test")}, "references": {"test": 2}}
    plan = plan_in(tmp_path, corpus=corpus)
    with pytest.raises(InputError, match=r"no .*test\.2\.de\. Add it, or lower the count"):
        run(plan, "text")
    write_lines(raw / "test.2.de", ["Ein Hund.", "Zwei Hunde!"])
    run(plan, "text")
    assert read_lines(plan.splits["test"].references("de")[1]) == ["ein hund .", "zwei hunde !"]


@pytest.mark.parametrize(
    ("evaluate", "message"),
    [
        ({"chains": {"c": {"describer": "plain-f", "translator": "nmt"}}}, "Use english-f"),
        ({"retrieval": {"r": {"describer": "plain", "encoder": "nmt"}}}, "Did you mean plain-f"),
        ({"rerankers": {"r": {"lists_of": "nmt", "models": ["plain-f"]}}}, "not a translator"),
        ({"rerankers": {"r": {}}}, "either lists_of or files"),
        ({"rerankers": {"nmt": {"lists_of": "nmt"}}}, "two systems are called nmt"),
        ({"yardsticks": {"nearest_image": ["g"]}}, "Add it to features"),
    ],
)
def test_a_mistake_in_a_built_system_is_named(tmp_path, evaluate, message):
    with pytest.raises(InputError, match=message):
        plan_in(tmp_path, **BLOCKS | {"evaluate": evaluate})
