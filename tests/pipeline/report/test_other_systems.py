"""Describers, rerankers and yardsticks in the report, from a real evaluation."""

import json
import re
import shutil

import pandas as pd
import pytest

from simmt.common.textfiles import read_lines, write_lines
from simmt.pipeline.evaluation.judgements import judgements_path
from simmt.pipeline.evaluation.tables import read_table
from tests.pipeline.report.reader import PHONE, texts
from tests.pipeline.report.table_files import row, text
from tests.pipeline.systems.test_describing import BLOCKS, TEST, output, plan  # noqa: F401
from tests.whole_workspace import plan_in, run

# ruff: noqa: F811

DESCRIBERS = {"plain", "cmu", "cuni", "constant", "nearest-image", "human"}
LAST_SECTIONS = ("A table of your own", "Definitions")
TRANSLATORS = {"nmt", "neighbours", "phrases", "afrl", "afrl-ceiling", "nict", "beam", "theirs"}


@pytest.fixture(scope="module")
def results(plan):
    levels = {"afrl-ceiling-f-1": 80, "nmt-1": 50, "afrl-f-1": 20}
    scores = [f"scripted,{s},{n},{level + n}" for s, level in levels.items() for n in range(9)]
    file = plan.root / judgements_path("de", "test", "full")
    write_lines(file, ["assessor,system,segment,score", *scores])
    run(plan, "report")
    return plan.root / "results"


def table(results, name):
    return pd.read_csv(results / f"tables/{name}.csv", keep_default_na=False)


def systems_in(results, name):
    return {label.removesuffix("†") for label in table(results, name).get("System", [])}


def describing_workspace(plan, root, text_systems):
    """The same models evaluated again, with a describer as the baseline."""
    shutil.copytree(plan.root, root, ignore=shutil.ignore_patterns("judgements"))
    evaluate = {"policies": ["full"], "baseline": "cmu", "against": ["constant"]}
    blocks = BLOCKS | {"text_systems": text_systems}
    blocks["evaluate"] = evaluate | {"yardsticks": {"constant": True}}
    blocks["image_systems"] = {name: BLOCKS["image_systems"][name] for name in ("plain", "cmu")}
    run(plan_in(root, **blocks), "evaluate@de", "report")
    return root / "results"


def test_each_system_is_only_in_the_tables_of_its_task(results):
    assert systems_in(results, f"describers-de-{TEST}") == DESCRIBERS
    assert systems_in(results, "summary") == systems_in(results, "systems-de-test") == TRANSLATORS
    for file in (results / "tables").glob("*.csv"):
        strangers = TRANSLATORS if "descri" in file.stem else DESCRIBERS
        assert not systems_in(results, file.stem) & strangers, file.name
    assert "CIDEr" not in text(results, "systems-de-test")
    assert "cider" in json.loads((results / f"metrics/de/{TEST}/plain-f.json").read_text())


def test_the_describers_table_has_the_evaluations_numbers(results):
    means = read_table(results / "means.csv").query(f"system == 'plain' and split == '{TEST}'")
    cider = means[means.metric == "cider"].set_index("regions")["mean"]
    plain = table(results, f"describers-de-{TEST}").set_index("System").loc["plain"]
    assert plain["Right pictures CIDEr-D"] == pytest.approx(cider["detected"], abs=0.051)
    assert float(plain["Shuffled pictures CIDEr-D"]) == pytest.approx(cider["shuffled"], abs=0.051)
    assert plain["Winner"] == "yes"


def test_yardsticks_stand_apart_and_never_win(results):
    for name in ("summary", "ranking-de-test", "shuffled-de-test", "judged-de-test-full"):
        rows = table(results, name)
        assert [*rows.System[rows.Group == "yardsticks"]] == ["afrl-ceiling†"]
    lines = (line for file in (results / "tables").glob("*.md") for line in read_lines(file))
    label = re.compile(r"\|([^|]*)\| (• )?(afrl-ceiling|constant|nearest-image|human)\b")
    apart = [found for found in map(label.match, lines) if found]
    assert len(apart) > 15
    for found in apart:
        assert "yardsticks" in found[1] and not found[2] and "**" not in found.string
    assert row(results, "judged-de-test-full", "cluster 2", "• nmt")[0] == "54.0"


def test_other_systems_are_explained_and_tested_against_those_named(results):
    summary = table(results, "summary").set_index("System")
    assert summary.Description["phrases"].startswith("A phrase-based system")
    assert "first" in {*summary["en→de, test, Meteor (no paraphrases) full remark"]}
    assert "nict: The 5 best translations of phrases" in text(results, "systems-de-test")
    assert "outside" not in text(results, "systems-de-test")

    tests = read_table(results / "tests.csv").set_index(["system", "regions", "metric", "against"])
    change = tests.sort_index().difference["afrl", "detected", "bleu", "system phrases"].item()
    assert row(results, "against-de-test", "full, against phrases", "afrl†")[0] == f"{change:+.1f}"
    assert row(results, f"against-de-{TEST}", "against constant", "plain")[-1].startswith("**")

    about = json.loads((results / "evaluation/de/about.json").read_text())
    weight = about["further_systems"]["beam-1"]["weights"]["simmt:rank"]
    assert table(results, "weights-de").set_index("Feature").beam["simmt:rank"] == f"{weight:.6f}"


def test_examples_stand_beside_their_pictures(plan, results, visit):
    page = visit(results, **PHONE)
    assert texts(page, ".card h3") == ["The systems", "The describers"]
    second = page.locator(".described").nth(1)
    assert second.locator("img").evaluate("each => each.naturalWidth") > 0
    lines = dict(zip(texts(second, "dt"), texts(second, "dd"), strict=True))
    assert len(lines) == len(DESCRIBERS) + 3
    assert lines["plain"] == output(plan, "plain-f-1", TEST)[1]
    assert lines["reference 3"] == read_lines(plan.descriptions[TEST].references("de")[2])[1]
    page.select_option('.lists [data-list="policy"]', "full")
    assert page.locator("#ranking-de-test tbody:visible").count() == 2
    assert page.locator("#latency svg:visible").count() == 4
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_description_comes_first_if_the_baseline_describes(plan, tmp_path, visit):
    results = describing_workspace(plan, tmp_path / "both", BLOCKS["text_systems"])
    page = visit(results)
    assert page.inner_text("h1") == "Image description"
    assert texts(page, ".card h3") == ["The describers", "The systems"]
    assert texts(page, "main h2") == texts(page, "nav a")
    assert texts(page, "nav a")[0] == "Describing pictures"
    assert row(results, f"against-de-{TEST}", "against cmu", "plain‡")[0].startswith("+")
    assert "▲" in row(results, f"describers-de-{TEST}", "", "• plain‡")[1]


def test_a_workspace_may_have_no_translator(plan, tmp_path, visit):
    results = describing_workspace(plan, tmp_path / "alone", {})
    page = visit(results)
    assert texts(page, "main h2") == ["Describing pictures", "Human judgements", *LAST_SECTIONS]
    with page.expect_download() as download:
        page.locator("#summary-describers .save").get_by_text("CSV").click()
    assert (
        download.value.path().read_text() == (results / "tables/summary-describers.csv").read_text()
    )
    assert set(read_table(results / "plots/training.csv").system) == {"plain", "cmu"}
    assert not (results / "tables/table-5.md").exists()
