"""The mark on systems that were given unequal training steps."""

import pandas as pd

from tests.fake_results import GRID, SPLITS, make_report
from tests.pipeline.report.table_files import text

SYSTEMS = {name: GRID[name] for name in ("nmt", "whole", "mmt", "mmt-ft")}
TRAINING = {
    "mmt": {"planned_steps": 700},
    "mmt-ft": {
        "planned_steps": 200,
        "parent": {"planned_steps": 700, "parent": {"planned_steps": 100}},
    },
}


def test_steps_other_than_the_baselines_are_marked_everywhere(tmp_path):
    results = make_report(tmp_path, systems=SYSTEMS, splits=SPLITS[:3], training=TRAINING)
    note = "Steps in de: 700 for mmt‡; 1,000 for nmt, whole, mmt-ft."
    for name in ("summary", "table-4", "ranking-de-test2016", "gains-de-test2016"):
        assert note in text(results, name)
        assert r"mmt$^\ddagger$" in (results / f"tables/{name}.tex").read_text()
        table = pd.read_csv(results / f"tables/{name}.csv")
        assert set(table["System"][table["Unequal steps"] == "yes"]) == {"mmt"}
    assert "‡" not in text(results, "table-2")  # its systems have equal steps
    assert note in (results / "report.html").read_text()


def test_equal_steps_have_no_mark(text_only, grid):
    for results in (text_only, grid):
        assert not any("‡" in file.read_text() for file in results.glob("tables/*.md"))
