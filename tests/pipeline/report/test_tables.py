import json
import re
import shutil
import subprocess
import sys
from contextlib import chdir

import pandas as pd
import pytest

from simmt.common.textfiles import read_lines
from simmt.pipeline.plan import paths
from simmt.pipeline.report import published
from simmt.pipeline.report.figures import Axis, Chart, Line, Point, Series
from simmt.pipeline.report.sentences import readable
from simmt.pipeline.stages import report
from tests.fake_results import (
    ADAPTIVE,
    GRID,
    LEARNT,
    POLICIES,
    SIGNATURES,
    SPLITS,
    FakeResults,
    make_report,
    pass_for_multi30k,
)
from tests.pipeline.report.table_files import DASH, remedy, row, text
from tests.plans import run_main
from tests.shared import SHARED, needs_shared


def test_scores_carry_deviation_mark_and_bold(grid):
    assert row(grid, "table-5", "wait-2", "nmt")[0] == "51.0 ± 0.2"
    assert row(grid, "table-5", "wait-2", "mmt-ft")[0] == "51.7 ± 0.2"
    assert row(grid, "table-5", "wait-2", "mmt-sup-ft")[:3] == [*["**54.0**▲ ± 0.2"] * 2, DASH]
    assert "Meteor (no paraphrases)" in text(grid, "table-5")


def test_regimes_are_found_by_training_and_wait_k_keeps_to_its_own_k(grid):
    assert row(grid, "table-2", "wait-2", "wait-2 training (eager2)")[0] == "47.0▼ ± 0.2"
    assert row(grid, "table-2", "wait-1", "consecutive training (whole)")[0] == "44.0▼ ± 0.2"
    assert text(grid, "table-2").count("eager2") == 1


def test_the_oracle_stands_apart_and_is_never_bold(grid):
    oracle = ("wait-1", "mmt-sup-ft, gold boxes (oracle)")
    assert row(grid, "table-5-oracle", *oracle) == ["58.0▲ ± 0.2"] * 3
    assert row(grid, "table-6", *oracle)[0] == "38.0▲ ± 0.2"
    assert row(grid, "table-6", "wait-1", "mmt-sup-ft")[0] == "**33.0**▲ ± 0.2"
    assert "oracle" not in text(grid, "table-5")


def test_lower_ter_is_better_and_outside_systems_have_no_latency(grid):
    name = "systems-de-test2016"
    assert row(grid, name, "wait-1", "mmt-sup-ft")[2] == f"**57.0**▲ ± 0.2 (56.0{DASH}58.0)"
    assert row(grid, name, "wait-1", r"their\_best (outside)")[5:] == [DASH] * 4


def test_grounding_has_yardsticks_and_says_what_a_column_lacks(grid):
    assert row(grid, "table-7", "mmt")[0] == "45.5 ± 0.2"
    assert row(grid, "table-8", "mmt")[:2] == ["40.5 ± 0.2", DASH]
    assert row(grid, "table-8", "the largest region")[0] == "22.0"
    assert "Cosine: Needs word vectors." in remedy(grid, "table-8")


def test_corpus_shuffled_and_unknown_word_tables(grid):
    assert row(grid, "table-1", "coco")[:2] == ["18", "4.5"]
    assert row(grid, "table-1", "coco")[-5:] == [DASH, DASH, "4", "3", "0"]
    shuffled = row(grid, "shuffled-de-test2016", "wait-1", "mmt")
    assert shuffled[:4] == ["30.5 ± 0.2", "26.5 ± 0.2", "-4.0", "**0.020**"]
    assert row(grid, "unknown-de-val", "wait-1", "nmt") == [DASH, DASH, "22.0 ± 1.0", "42.0 ± 1.0"]


def test_a_text_only_workspace_says_what_to_add(text_only):
    assert row(text_only, "table-4", "wait-1", "nmt")[0] == "30.0"
    assert "in BLEU" in text(text_only, "table-4")
    assert "regime: consecutive" in remedy(text_only, "table-2")
    assert "mmt-sup: {regions: gold" in remedy(text_only, "table-7")
    assert "Synthetic" in text(text_only, "table-4")
    assert set(pd.read_csv(text_only / "curves.csv")["system"]) == {"nmt"}  # and not its start


def test_no_export_has_set_up_advice_and_no_empty_table_a_file(text_only, grid):
    for results in (text_only, grid):
        for file in (results / "tables").iterdir():
            found = re.search(r"params\.yaml|Needs (?!\\use)|dvc |data/", file.read_text())
            assert not found, file.name
    kinds = {file.name.split("-")[0] for file in (grid / "tables").iterdir()}
    assert "gains" in kinds and not kinds & {"noise", "masks", "contrastive", "faithfulness"}
    assert not (text_only / "tables/table-7.tex").exists()


def test_an_export_has_the_signatures_of_its_own_metrics(grid):
    bleu = f"sacreBLEU BLEU {SIGNATURES['bleu']}"
    for name in (
        "table-6",
        *(f"{kind}-fr-test2017" for kind in ("systems", "shuffled", "unknown")),
    ):
        assert bleu in text(grid, name).replace("\\|", "|")
        assert bleu in pd.read_csv(grid / f"tables/{name}.csv")["Signatures"][0]
        tex = (grid / f"tables/{name}.tex").read_text()
        assert bleu in tex.replace(r"\textbar\allowbreak{}", "|")
    assert "Signatures: Meteor nrefs" in text(grid, "table-5")
    assert "sacreBLEU" not in text(grid, "table-5")
    assert "Signatures" not in text(grid, "table-1") + text(grid, "table-7")


def test_an_export_says_that_only_part_of_a_split_is_scored(everything):
    note = "Only 25 of 26 sentences of test2016 are scored."
    for name in ("summary", "ranking-de-test2016"):
        for ending in ("md", "tex", "csv"):
            assert note in (everything / f"tables/{name}.{ending}").read_text()
    assert text(everything, "summary").count(note) == 1
    assert "test2016 and 3 of 4 sentences of test2017 and" in text(everything, "table-5")


def test_feature_sets_are_named_when_there_are_several(tmp_path):
    systems = {"mmt": GRID["mmt"], "other": ("detr", "prefix", 2)}
    results = make_report(tmp_path, systems=systems, splits=SPLITS[:2])
    assert row(results, "systems-de-val", "full", "other (detr)")[0].startswith("**35.0**")


def test_the_summary_describes_each_system_and_marks_ties(everything):
    rows = pd.read_csv(everything / "tables/summary.csv", index_col="System", keep_default_na=False)
    assert rows["Description"]["nmt"].startswith("The baseline. Text only.")
    assert rows["Description"]["eager2"] == "Text only. Trained under wait-2."
    assert "further from mmt (butd)" in rows["Description"]["mmt-sup-ft (butd)"]
    assert "supervised" in rows["Description"]["mmt-sup-ft (butd)"]
    assert "supervised" not in rows["Description"]["mmt-ft (butd)"]
    assert "noise in place of the picture" in rows["Description"]["mmt-noise (noise)"]
    remarks = rows["en→de, test2016 Meteor (no paraphrases) remark"]
    assert remarks[remarks != ""].to_dict() == {
        "mmt-sup-ft (butd)": "first",
        "their_best (outside)": "tied",
        "nmt-colours (without colours)": "not ranked",
        "mmt-colours (butd, without colours)": "not ranked",
    }


def test_no_tie_is_claimed_or_denied_without_a_test(tmp_path):
    systems = {name: GRID[name] for name in ("nmt", "mmt")} | {"mmt-ensemble": GRID["mmt-sup"]}
    page = (make_report(tmp_path, systems=systems, splits=SPLITS[:2]) / "report.html").read_text()
    assert "mmt-ensemble scores highest. Ties are unknown, since val is not tested." in page
    assert "An ensemble of the seeds of mmt." in page


def test_names_alone_do_not_make_a_corpus_multi30k(grid):
    assert "Published figures" not in text(grid, "table-5")
    assert "Synthetic" not in text(grid, "table-5")


def test_published_figures_follow_the_text_and_come_with_caveats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FakeResults(langs=("fr",), systems=GRID | {"mmt": ("detr", "prefix", 0.5)}).write()
    pass_for_multi30k(monkeypatch, ["fr"])
    run_main(report)
    results = paths.RESULTS
    assert row(results, "table-4", "wait-1", "nmt")[:2] == [r"50.0 \[63.0\]", "50.0"]
    assert row(results, "table-2", "wait-3", "wait-3 training (eager3)")[0].endswith(r"\[71.3\]")
    assert row(results, "table-6", "wait-1", "Imankulova et al. (2020)") == [r"\[32.5\]", DASH]
    assert row(results, "table-7", "mmt-sup (butd)") == [r"46.0 \[91.9 ± 0.2\]"]
    assert text(results, "table-5-oracle").count(r"\[64.9\]") == 1
    notes = text(results, "table-5")
    for caveat in ("2.2 lower", "3 of 4 in test2016", "from detr", "has 1.", "gold boxes"):
        assert caveat in notes
    assert "Transformer-base" not in notes and "shortened" not in notes

    path = paths.evaluation("fr") / "about.json"
    path.write_text(path.read_text().replace("512", "64").replace('"steps": null', '"steps": 9'))
    run_main(report)
    assert "width 64" in text(results, "table-5") and "steps = 9" in text(results, "table-5")


def test_the_authors_own_regions_get_no_caveat_and_no_advice_that_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FakeResults(systems={"mmt": ("imported", "prefix", 0)}, splits=SPLITS[:3]).write()
    pass_for_multi30k(monkeypatch, ["de"])
    path = paths.evaluation("de") / "about.json"
    path.write_text(path.read_text().replace("unc-nlp/frcnn-vg-finetuned", "published-butd"))
    run_main(report)
    assert "seeds" in text(paths.RESULTS, "table-4") and "BUTD" not in text(
        paths.RESULTS, "table-4"
    )
    assert "first get the photographs" in remedy(paths.RESULTS, "table-5")
    assert "photographs" not in remedy(paths.RESULTS, "table-4")


@needs_shared
def test_the_digests_are_those_of_multi30k():
    stems = {"test2016": "test_2016_flickr", "test2017": "test_2017_flickr"}
    stems |= {"coco": "test_2017_mscoco", "train": "train", "val": "val"}
    for split, stem in stems.items():
        files = (SHARED / "reference" / "moses").glob(f"{stem}.*.gz")
        found = {path.suffixes[0][1:]: published.digest(read_lines(path)) for path in files}
        assert found == published.paper()["digests"][split]


def test_every_published_row_fills_its_columns():
    for table in published.paper()["tables"].values():
        assert {len(figures) for figures in table["rows"].values()} == {len(table["columns"])}


def test_moses_escapes_are_undone_once():
    assert readable("&apos;s @-@ &amp;lt; &#91;") == "'s - &lt; ["


@pytest.mark.parametrize("values", [[0, 0], [49.5], [-0.3, 2.9], [0, 90000], [0.001, 0.0013]])
def test_an_axis_covers_its_values(values):
    axis = Axis.covering(values)
    assert all(0 <= axis.share(value) <= 1 for value in values)
    assert 2 <= len({name for _, name in axis.ticks}) == len(axis.ticks) <= 7


def test_a_chart_places_points_and_drops_those_that_diverged():
    line = Line(Series(0, "nmt", True), [Point(0, 0), Point(10, 5), Point(5, float("nan"))])
    chart = Chart("", "", Axis.covering([0, 10]), [line])
    assert chart.path(chart.lines[0]) == f"{chart.left},{chart.bottom} {chart.right},{chart.top}"


def test_adaptive_policies_stand_against_wait_k_at_their_own_latency(grid):
    # The AL of wait-k is k here, and its BLEU 29 + k.
    table = "adaptive-de-test2016"
    assert row(grid, table, "wait-if-unsure-1-30", "nmt")[2:] == ["33.0 ± 0.2", "30.5", "+2.5"]
    assert row(grid, table, "wait-if-diff-1", "nmt")[3:] == [DASH, DASH]
    assert "wait-if" not in text(grid, "table-5")


def test_a_report_of_adaptive_policies_alone(tmp_path):
    results = make_report(tmp_path, policies=list(ADAPTIVE))
    assert row(results, "table-5", "wait-if-diff-1", "nmt")[0] == "52.0"
    assert row(results, "adaptive-de-val", "wait-if-unsure-1-30", "nmt")[3:] == [DASH, DASH]


def test_invented_words_and_lags_stand_beside_the_references(tmp_path):
    systems = {name: GRID[name] for name in ("nmt", "whole", "mmt-sup-ft")}
    results = make_report(tmp_path, systems=systems, policies=[*POLICIES, *LEARNT], is_linked=True)
    table, references = "faithfulness-de-test2016", "the references"
    invented, lag, *_ = row(results, table, "wait-1", "mmt-sup-ft")
    assert (invented, lag) == (f"**7.0**▲ (6.0{DASH}8.0)", "**-0.50** (-1.50 to 0.50)")
    assert row(results, table, "wait-1", "whole")[0].startswith("16.0▼")
    assert row(results, table, "full", "nmt")[2] == DASH
    assert row(results, table, "wait-1, yardsticks", references) == ["4.0", "-0.25", DASH, DASH]
    assert row(results, table, "wait-2, yardsticks", references) == ["4.0", DASH, DASH, DASH]
    first = pd.read_csv(results / f"tables/{table}.csv").iloc[0]
    assert (first["Aligned lag low"], first["Aligned lag high"]) == (-1.5, 0.5)

    learnt = row(results, "adaptive-de-test2016", "wait-learnt-20", "nmt")
    assert learnt[3:6] == ["30.5", "+4.5", f"10.0 (9.0{DASH}11.0)"]
    assert row(results, table, "wait-learnt-20", "nmt")[0].startswith("10.0 ")
    assert "learnt" not in text(results, "table-5")
    page = (results / "report.html").read_text()
    assert "nmt, wait-2: 31.0 at aligned lag 0.50" in page and ">wait-learnt-P</li>" in page


def test_measures_that_are_missing_are_explained(tmp_path, monkeypatch, grid):
    assert "older than these measures" in remedy(grid, "faithfulness-de-val")
    monkeypatch.chdir(tmp_path)
    FakeResults(splits=SPLITS[:3]).write()
    path = paths.evaluation("de") / "about.json"
    path.write_text(path.read_text().replace("label_cosine", "invented"))
    run_main(report)
    assert "Invented, %: Needs" in remedy(paths.RESULTS, "faithfulness-de-val")
    assert "Needs word" not in remedy(paths.RESULTS, "table-8")


def test_unconstrained_systems_are_marked_and_kept_from_published_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    training = {
        "mmt": {"extra_text": ["distilled"]},
        "mmt-sup-ft": {"unconstrained": True},
        "whole": {"parent": {"extra_text": ["news"]}},
    }
    FakeResults(splits=SPLITS[:3], training=training).write()
    pass_for_multi30k(monkeypatch, ["de"])
    run_main(report)
    results = paths.RESULTS
    assert row(results, "table-5", "wait-1", "mmt-sup") == [r"**51.0** \[48.8\]"]
    assert row(results, "table-5", "wait-1", "mmt-sup-ft, as published") == [r"\[49.2\]"]
    assert row(results, "table-5", "wait-1, unconstrained", "mmt-sup-ft†") == ["53.0▲"]
    assert row(results, "table-2", "wait-1, unconstrained", "consecutive training (whole†)")
    summary = pd.read_csv(results / "tables/summary.csv", index_col="System")
    assert [*summary["Unconstrained"].dropna().index] == ["whole†", "mmt-sup-ft†"]
    assert summary["Description"]["mmt"].endswith("Its further text is distilled.")
    for name in ("summary", "table-6", "table-7", "ranking-de-test2016", "shuffled-de-val"):
        assert "† marks an unconstrained system" in text(results, name)
    assert r"mmt-sup-ft$^\dagger$" in (results / "tables/table-5.tex").read_text()


def test_files_for_dvc(grid):
    assert json.loads((grid / "metrics/fr/test2016/mmt-sup-butd.json").read_text()) == {
        "al": {"wait-1": 1.0, "full": 4.0},
        "bleu": {"wait-1": 31, "full": 34},
        "meteor": {"wait-1": 51, "full": 54},
        "shuffled_bleu": {"wait-1": 27},
        "grounding": 41,
    }
    quality = pd.read_csv(grid / "plots/quality.csv").query("system == 'mmt' and lang == 'cs'")
    assert quality[["al", "bleu"]].values.tolist() == [[1, 30.5], [2, 31.5], [3, 32.5], [4, 33.5]]
    assert set(pd.read_csv(grid / "scores.csv")["lang"]) == {"de", "fr", "cs"}


def test_another_process_writes_the_same_bytes_without_the_model_code(grid, tmp_path):
    def files(results):
        found = (path for path in results.rglob("*") if path.is_file())
        return {path.relative_to(results): path.read_bytes() for path in found}

    for inputs in ("data", "results/evaluation"):
        shutil.copytree(grid.parent / inputs, tmp_path / inputs)
    shutil.copy(grid.parent / "params.yaml", tmp_path)
    code = (
        "import sys; from simmt.pipeline.stages import report; report.run_stage(report.main); "
        "assert not {'torch', 'simmt.model.network', 'simmt.pipeline.tools'} & {*sys.modules}"
    )
    with chdir(tmp_path):
        subprocess.run([sys.executable, "-c", code], check=True)
    assert files(tmp_path / "results") == files(grid)
