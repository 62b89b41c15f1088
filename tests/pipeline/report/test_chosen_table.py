"""`simmt table`, the table whose rows and columns an author chooses."""

import html
import io
import re
import shlex
import shutil
from contextlib import chdir

import pandas as pd
import pytest
from typer.testing import CliRunner

from simmt.common.errors import InputError
from simmt.pipeline.cli import app
from tests.fake_results import GRID, SIGNATURES, FakeResults


def printed(folder, line):
    with chdir(folder):
        arguments = ["table", *shlex.split(line)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    systems = {name: GRID[name] for name in ("nmt", "mmt", "mmt-sup-ft")}
    training = {"mmt-sup-ft": {"planned_steps": 5, "unconstrained": True}}
    policies = ["wait-1", "full", "wait-learnt-20"]
    with chdir(folder := tmp_path_factory.mktemp("study")):
        FakeResults(("de", "cs"), systems=systems, policies=policies, training=training).write()
    return folder


def test_rows_splits_and_policies_come_in_the_authors_order(study):
    line = "'mmt-sup-ft-butd=Ours & co' nmt --metric ter --split test2017 --split test2016"
    written = printed(study, f"{line} --policy wait-learnt-20 --policy wait-1")
    assert [each for each in written.splitlines() if each.startswith("| ")] == [
        "| Policy | System | en→de test2017 | en→de test2016 | en→cs test2016 |",
        "| :-- | :-- | --: | --: | --: |",
        "| wait-learnt-20 | nmt | 55.0 | 55.0 | 55.0 |",
        r"| wait-1 | Ours \& co†‡ | **57.0**▲ | **57.0**▲ | **57.0**▲ |",
        "| wait-1 | nmt | 60.0 | 60.0 | 60.0 |",
    ]
    for note in ("**TER.**", "† marks", "‡ marks", "Only 3 of 4 sentences", "sacreBLEU TER nrefs"):
        assert note in written


def test_several_metrics_with_their_intervals(study):
    line = "--lang de --split val --metric bleu --metric al --intervals --format csv"
    rows = pd.read_csv(io.StringIO(printed(study, line))).set_index(["Policy", "System"])
    assert len(rows) == 6
    own = rows.loc["full", "mmt"]
    assert [own[f"en→de, val {each}"] for each in ("BLEU", "BLEU low", "AL")] == [33.5, 32.5, 4]
    assert own["Signatures"] == f"sacreBLEU BLEU {SIGNATURES['bleu']}"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nmt mtt", "no system called mtt. Choose from nmt, mmt, mmt-sup-ft."),
        ("--metric blue", "no metric called blue. Choose from .*bleu"),
        ("--lang cs --split coco", "no split called coco. Choose from test2016, val."),
        ("nmt mmt --policy wait-learnt-20", "mmt has no score with the other"),
        ("nmt --metric grounding --metric bleu", "grounding has no score with the other"),
    ],
)
def test_nothing_that_was_asked_for_is_left_out_in_silence(study, line, message):
    with pytest.raises(InputError, match=message):
        printed(study, line)


def test_a_workspace_without_scores_is_told_how_to_get_them(study, tmp_path):
    shutil.copy(study / "params.yaml", tmp_path)
    with pytest.raises(InputError, match=r"has no scores yet\. Run `dvc repro`"):
        printed(tmp_path, "")


def test_the_pages_example_runs_as_it_is(text_only):
    (line,) = re.findall("<code>simmt table (.*)</code>", (text_only / "report.html").read_text())
    assert r"nmt & 30.0 \\" in printed(text_only.parent, html.unescape(line))
