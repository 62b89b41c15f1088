"""Judgements in the report. All of them are scripted: no person gave any."""

import numpy as np
import pandas as pd
import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines, write_lines
from simmt.model.text.recaser import Recaser
from simmt.pipeline.evaluation.judgements import judgements_path
from simmt.pipeline.plan import paths
from simmt.pipeline.stages import report
from simmt.pipeline.systems import read_plan
from simmt.pipeline.workspace.check import Checker
from tests.campaigns import assess, create, judge_all, ranked
from tests.fake_results import MARKUP, SPLITS, FakeResults
from tests.pipeline.report.reader import PHONE, texts
from tests.pipeline.report.table_files import DASH, row, text
from tests.plans import run_main

FILE, NAME = judgements_path("de", "test2016", "wait-1"), "de-test2016-wait-1"
HEADER = "assessor,system,segment,score"
TWO_SYSTEMS = [HEADER, "a,nmt-1,1,20", "a,mmt-butd-1,1,70"]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FakeResults(splits=SPLITS[:3], seeds=(1, 2), sizes={"test2016": 30}).write()
    return tmp_path


def report_with(levels):
    """One assessor scores ten segments of each system near its level. Another never moves."""
    lines = [f"scripted-1,{s},{n},{level + n}" for s, level in levels.items() for n in range(10)]
    write_lines(FILE, [HEADER, *lines, "scripted-2,nmt-1,1,50", "scripted-2,nmt-1,2,50"])
    run_main(report)
    return paths.RESULTS


def test_from_a_campaigns_export_to_the_reports_tables(root, visit):
    def score(source, candidate):
        """By the words that begin the sentence's true translation."""
        wanted = ["satz", source.split()[1], "ist", "einer", "von", "vielen"]
        words = candidate.lower().strip(".").split()
        return 15 * len(words) if words == wanted[: len(words)] else 1

    Recaser.learn([], []).save(paths.recaser("de"))
    file = create(root, "--policy=wait-1", "--no-pictures", "--no-controls")
    for name in ("scripted-1", "scripted-2"):
        judge_all(file, name, score)
    assert not assess(root, "export", file).failure
    run_main(report)

    page, systems = visit(root / "results", **PHONE), ranked(FILE)["systems"]
    rows = page.locator(f"#judged-{NAME} .scroll tbody tr:not(.block)")
    shown = [each.split()[-5:-2] for each in rows.all_inner_texts()]
    assert shown == [[f"{s['raw']:.1f}", f"{s['z']:.3f}", str(s["n"])] for s in systems.values()]
    winners = [each[2:] for each in texts(page, f"#judged-{NAME} .scroll th") if "•" in each]
    assert sorted(winners) == ["mmt", "mmt-ft", "mmt-sup", "mmt-sup-ft"]
    assert page.locator(f"#judged-pairs-{NAME} .scroll td b").count() == 4 * 5
    assert "Meteor" in page.inner_text(f"#judged-metrics-{NAME} tbody")
    assert page.locator("#judgements .chart circle").count() == 2 * len(systems) == 18
    assert all("scripted" in title for title in texts(page, "#judgements h3"))
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def judge_in_a_campaign(root):
    Recaser.learn([], []).save(paths.recaser("de"))
    options = (
        "--policy=wait-1",
        "--no-pictures",
        "--no-controls",
        "--system=nmt",
        "--system=mmt-butd",
    )
    file = create(root, *options, assessors=1)
    judge_all(file, "scripted-1", lambda source, candidate: min(len(candidate), 100))
    assert not assess(root, "export", file).failure


def retranslate(model, policy="wait-1"):
    [file] = paths.evaluation("de").glob(f"{model}/test2016/{policy}.[nd]*/translation.txt")
    write_lines(file, ["eine katze .", *read_lines(file)[1:]])


def test_a_system_that_has_changed_gets_no_metrics_beside_its_judgements(root):
    judge_in_a_campaign(root)
    retranslate("nmt-1")
    run_main(report)
    table = pd.read_csv(paths.RESULTS / f"tables/judged-{NAME}.csv", index_col="System")
    assert table["Metrics BLEU"].fillna(0).to_dict() == {"mmt": 30.5, "nmt-1, as it was": 0}
    assert "1 of its 30 judged translations" in text(paths.RESULTS, f"judged-{NAME}")


def test_the_texts_show_that_an_export_without_its_policy_is_misfiled(root):
    judge_in_a_campaign(root)
    old = pd.read_csv(FILE).drop(columns=["split", "policy", "as_of"])
    FILE.unlink()
    old.to_csv(FILE.with_stem("test2016.full"), index=False)
    retranslate("nmt-1", "full")
    with pytest.raises(InputError, match=r"are the translations of test2016\.wait-1"):
        run_main(report)


@pytest.mark.parametrize("lines", [TWO_SYSTEMS[:1], TWO_SYSTEMS[:2]])
def test_too_few_judgements_give_a_report_that_says_so(root, lines):
    write_lines(FILE, lines)
    run_main(report)
    assert "too few usable judgements" in text(paths.RESULTS, f"judged-{NAME}")
    assert "too few usable judgements" in (paths.RESULTS / "report.html").read_text()


def test_clusters_remarks_and_correlations(root):
    levels = {MARKUP: 90, "mmt-sup-ft-butd-1": 70, "nmt-1": 41, "nmt-2": 40, "whole-1": 10}
    results = report_with(levels)
    table = f"judged-{NAME}"
    assert row(results, table, "cluster 3", "nmt, seed 2")[::2] == ["44.5", "10", "50.0"]
    assert row(results, table, "cluster 2", "mmt-sup-ft")[3:] == ["33.0", "53.0"]
    assert "scripted-2 is left out" in text(results, table)
    assert "have no metrics" in text(results, table)
    assert MARKUP not in (results / "report.html").read_text()
    pairs = row(results, f"judged-pairs-{NAME}", "mmt-sup-ft")
    assert pairs[:3] == ["1.000", DASH, r"**\< 0.001**"]

    found = pd.read_csv(results / f"tables/judged-metrics-{NAME}.csv", index_col="Metric")
    r = np.corrcoef([70, 41, 40, 10], [33, 30, 30, 24])[0, 1]
    assert found["Pearson"]["BLEU"] == round(r, 2) == -found["Pearson"]["TER (lower is better)"]
    assert set(found["Systems"]) == {4}


@pytest.mark.parametrize(
    ("levels", "reason"),
    [
        ({"nmt-1": 40}, "it takes 4 judged systems with a score, not 1"),
        (dict.fromkeys(["nmt-1", "nmt-2", "whole-1", "whole-2"], 40), "the same judgement"),
    ],
)
def test_a_correlation_that_cannot_be_had_is_left_out_with_its_reason(root, levels, reason):
    written = text(report_with(levels), f"judged-metrics-{NAME}")
    assert reason in written and "Pearson" not in written


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("test2016.full.csv", TWO_SYSTEMS, "Cannot tell"),
        ("german/test2016.full.csv", TWO_SYSTEMS, "a language among de"),
        ("de/train.full.csv", TWO_SYSTEMS, "a split among val, test2016"),
        ("de/test2016.ful.csv", TWO_SYSTEMS, "Cannot tell"),
        ("de/test2016.full.txt", TWO_SYSTEMS, "SPLIT.POLICY.csv"),
        ("de/test2016.full.csv", [*TWO_SYSTEMS, "a,nmt-1,2,good"], "line 4"),
        (
            "de/test2016.full.csv",
            [f"{HEADER},split,policy,simmt_format", f"{TWO_SYSTEMS[1]},test2016,wait-1,1"],
            "has judgements of test2016.wait-1",
        ),
        (
            "de/test2016.full.csv",
            [f"{HEADER},target_lang,simmt_format", *(f"{line},fr,1" for line in TWO_SYSTEMS[1:])],
            "translations into fr",
        ),
    ],
)
def test_a_bad_file_is_named_by_the_stage_and_by_check(root, name, lines, message):
    write_lines(file := paths.JUDGEMENTS / name, lines)
    write_lines(paths.JUDGEMENTS / "de/.gitkeep", [])
    with pytest.raises(InputError, match=message) as refusal:
        run_main(report)
    assert str(file) in str(refusal.value)
    write_lines(root / "dvc.yaml", ["stages: {}"])
    problems = Checker(read_plan(root), is_quick=True).run()
    assert len([each for each in problems if str(file) in each and message in each]) == 1
