"""Metrics from plugins, and scores that were made elsewhere."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from simmt.common.atomic import write_text
from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines, write_lines
from simmt.pipeline.evaluation.plugin_metrics import PluginMetrics, external_scores
from simmt.pipeline.extending import Sentence
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.checks import plugin_uses
from simmt.pipeline.stages import evaluate, report, sentences, text, train, vocabulary
from simmt.pipeline.systems import read_plan
from simmt.pipeline.workspace.preset import Preset
from tests.own_corpus import write_corpus
from tests.plans import run_main
from tests.whole_workspace import plan_in

PLUGIN = """
from dataclasses import dataclass
from simmt.pipeline.extending import SentenceMetric

@dataclass(frozen=True)
class Errors(SentenceMetric):
    cost: float = 1

    def score(self, sentences, lang):
        return [self.cost * (s.translation.lower() != s.reference.lower()) for s in sentences]
"""
ENTRY = {"src": "A dog.", "mt": "Ein Hund.", "ref": "Der Hund.", "COMET": 0.5}


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A barely trained baseline, and an external system that gives the references."""
    monkeypatch.chdir(tmp_path)
    corpus = write_corpus(Path("data/multi30k"), ["en", "de"])
    for lang in ("en", "de"):
        write_lines(corpus / f"test.{lang}", read_lines(corpus / f"train.{lang}")[2:])
    Path("data/images").mkdir()
    write_text(Path("plugins/errors.py"), PLUGIN)
    preset = Preset("fast-text")
    for assignment in (
        *("langs=[de]", "corpus.splits={train: train, val: val, test: test}", "model.width=8"),
        *("text_systems={nmt: {}}", "pretrained={}"),
        *("train={steps: 2}", "evaluate.policies=[full]", "evaluate.lower_is_better=[errors]"),
        "evaluate.own_metrics={errors: {name: 'plugins/errors.py:Errors', cost: 2}}",
    ):
        preset.set(assignment)
    write_text(Path("params.yaml"), preset.text())
    for stage in (text, sentences, vocabulary):
        run_main(stage)
    run_main(train, "models", "nmt", "de", "1")
    write_text(
        paths.OUTSIDE_TRANSLATIONS / "de/best/test.full.txt", paths.text("de", "test").read_text()
    )


def score_as_comet_does(folder, out):
    sources, references = (read_lines(folder / name) for name in ("src.txt", "ref.txt"))
    data = {
        str(file): [
            {"src": src, "mt": mt, "ref": ref, "COMET": 0.9 if mt.lower() == ref.lower() else 0.2}
            for src, mt, ref in zip(sources, read_lines(file), references, strict=True)
        ]
        for file in folder.glob("mt/*")
    }
    write_text(out, json.dumps(data, ensure_ascii=False, indent=4))


def means(metric):
    table = pd.read_csv(paths.evaluation("de") / "means.csv").query("metric == @metric")
    return {(row.system, row.split): row.mean for row in table.itertuples()}


def test_both_kinds_join_the_tables_and_the_tests(study, capsys):
    run_main(evaluate, "de")
    folder = paths.evaluation("de") / "comet/test"
    assert read_lines(folder / "ref.txt")[0] == "Ein Hund läuft da."
    score_as_comet_does(folder, paths.OUTSIDE_SCORES / "COMET.de.test.json")
    run_main(evaluate, "de")
    run_main(report)
    assert means("errors") == {("best", "test"): 0, ("nmt", "val"): 2, ("nmt", "test"): 2}
    assert means("comet") == {("best", "test"): 0.9, ("nmt", "test"): 0.2}
    assert "comet is left out for 1 of 3 outputs" in capsys.readouterr().err
    table = Path("results/tables/further-de-test.md").read_text()
    (row,) = [line for line in table.splitlines() if "best (outside)" in line]
    assert "+0.700" in row and "-2.000" in row and row.count("▲") == 2
    assert "Further metrics on" in Path("results/report.html").read_text()
    assert "al" in json.loads(Path("results/metrics/de/test/nmt.json").read_text())
    assert list(plugin_uses(read_plan(Path()))["evaluate.json"]) == ["plugins/errors.py"]

    theirs = paths.OUTSIDE_TRANSLATIONS / "de/best/test.full.txt"
    write_text(theirs, theirs.read_text().replace("hund", "fuchs", 1))
    run_main(evaluate, "de")
    assert means("comet") == {("nmt", "test"): 0.2}


def test_a_plugin_must_give_a_number_for_each_sentence(study):
    for value in ("0.5", "[0.5]", "[float('nan')] * len(sentences)", "sentences"):
        write_text(Path("plugins/errors.py"), PLUGIN.replace("return [", f"return {value}  # "))
        with pytest.raises(InputError, match="one finite number for each"):
            run_main(evaluate, "de")


def test_an_unknown_name_never_leaves_a_metric_ranked_backwards(tmp_path, capsys):
    plan = plan_in(tmp_path, evaluate={"lower_is_better": ["mistakes"]})
    PluginMetrics(plan, "de", tmp_path)  # the first evaluation writes the text to score
    assert "mistakes, which is none of your metrics" in capsys.readouterr().err
    write_text(scores := tmp_path / paths.OUTSIDE_SCORES / "metricx.json", json.dumps([ENTRY]))
    with pytest.raises(InputError, match="If you meant metricx, write that"):
        PluginMetrics(plan, "de", tmp_path)
    shutil.copy(scores, scores.with_stem("mistakes"))
    PluginMetrics(plan, "de", tmp_path)
    assert not capsys.readouterr().err


def test_lines_of_json_without_references_fit_any_reference(tmp_path):
    line = json.dumps({"src": "A  dog. ", "mt": "Ein Hund.", "score": 3})
    write_text(tmp_path / paths.OUTSIDE_SCORES / "qe.jsonl", f"\ufeff{line}\r\n\r\n")
    scores = external_scores(tmp_path)["qe"]
    assert scores.get(Sentence("A dog.", "Ein Hund.", "Der Hund.")) == 3
    assert scores.get(Sentence("A dog.", "Ein Mann.", "Der Hund.")) is None


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("comet.txt", "0.5", "Cannot tell which metric"),
        ("bleu.json", [], "simmt's own scores"),
        ("comet.json", "[\n{]", "line 2 is not valid JSON"),
        ("comet.json", [0.5], "entry 1 of the list: It is no object"),
        ("comet.json", {"a": 0.5}, "no list of sentences under a"),
        ("comet.json", {"a": [ENTRY, ENTRY | {"COMET": None}]}, "entry 2 of a: COMET"),
        ("comet.json", [ENTRY | {"COMET": float("nan")}], "finite"),
        ("comet.json", [ENTRY, ENTRY | {"COMET": 0.9}], "scored 0.5 before"),
    ],
)
def test_refusals(tmp_path, name, content, message):
    content = content if isinstance(content, str) else json.dumps(content)
    write_text(tmp_path / paths.OUTSIDE_SCORES / name, content)
    with pytest.raises(InputError, match=message):
        external_scores(tmp_path)
