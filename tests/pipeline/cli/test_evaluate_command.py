"""`simmt evaluate`."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from simmt.model.folder import write_model
from simmt.pipeline.evaluation.tables import read_table
from simmt.pipeline.plan import paths
from tests.models import new_model
from tests.own_corpus import simmt
from tests.stores import BUTD, made_with, save_model, save_store
from tests.whole_workspace import plan_in, run, scenes_in

FILES = "--source source --ref ref"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(Path("nmt")), save_model(Path("mmt"), BUTD), save_store(Path("store.h5"))
    Path("source").write_text("A b, c.\nD e f g\nB a.\n")
    Path("ref").write_text("A b c.\nD e f g\nB a.\n")
    Path("list").write_text("2.jpg\n0.jpg\n1.jpg\n")


def evaluate(command):
    return simmt("evaluate", *command.split())


@pytest.mark.long
def test_it_gives_the_pipelines_figures(tmp_path):
    (root := tmp_path / "workspace").mkdir()
    plan = plan_in(
        scenes_in(root, test=12, descriptions=0),
        corpus={"splits": {s: s for s in ("train", "val", "test")}},
        features={"f": {"detector": "noise"}},
        image_systems={"mmt": {}},
        evaluate={"policies": ["wait-1", "full"], "baseline": "nmt", "beam": 2},
    )
    run(plan, "text", "sentences", "vocabulary", "detected_features@f")
    run(plan, "train_text@nmt-de-1", "train_image@mmt-f-de-1", "evaluate@de")
    means, tests = (
        read_table(root / paths.evaluation("de") / f"{n}.csv") for n in ("means", "tests")
    )
    Path("given").mkdir()
    for name, made in {"nmt": "nmt-1", "mmt": "mmt-f-1"}.items():
        shutil.move(root / paths.MODELS / "de" / made, Path("given", name))
    source, ref, images = (next(root.glob(f"in/**/test.{end}*")) for end in ("en", "de", "txt"))
    done = evaluate(
        f"given/nmt given/mmt --source {source} --ref {ref} --policy wait-1 full --beam 2 --json "
        f"--images {images} --features {root / paths.store('f', 'detected')}"
    )
    ours = {
        (model.removeprefix("given/"), policy, name): value
        for model, policies in json.loads(done.out).items()
        for policy, figures in policies.items()
        for name, value in figures.items()
    }
    headline = "split == 'test' and regions in ('none', 'detected')"
    theirs = {
        (row.system, row.policy, row.metric + ending): getattr(row, column)
        for table, endings in (
            (means, {"mean": "", "low": "_low", "high": "_high"}),
            (tests.query("against == 'baseline'"), {"p": "_p"}),
        )
        for row in table.query(headline).itertuples()
        for column, ending in endings.items()
    }
    assert ours == pytest.approx({key: theirs[key] for key in ours}, rel=1e-5)
    names = ("bleu", "meteor", "ter", "chrf", "bleu_cased", "al", "dal", "bleu_low", "meteor_p")
    assert all(ours["mmt", policy, name] for policy in ("wait-1", "full") for name in names)
    assert ours["nmt", "wait-1", "bleu"] != ours["mmt", "wait-1", "bleu"]


def test_the_tables_show_the_figures_of_the_json():
    command = f"nmt ./mmt {FILES} --policy wait-1 --policy full --images list --features store.h5"
    figures, done = json.loads(evaluate(f"{command} --json").out), evaluate(command)
    assert [*figures] == ["nmt", "./mmt"] and [*figures["nmt"]] == ["wait-1", "full"]
    last = figures["./mmt"]["full"]
    scores, intervals, tests = (table.splitlines() for table in done.out.split("\n\n"))
    assert scores[-1].split()[:3] == ["./mmt", "full", f"{last['bleu']:.2f}"]
    assert intervals[-1].endswith(f"{last['chrf_low']:.1f} to {last['chrf_high']:.1f}")
    assert tests[0].endswith("against nmt") and tests[-1].endswith(f"{last['chrf_p']:.4f}")
    assert last["al"] == pytest.approx((5 + 4 + 3) / 3) and "bleu: " in done.err


def test_files_as_windows_saves_them_give_the_same_figures():
    command = f"mmt {FILES} --images list --features store.h5 --json"
    clean = evaluate(command).out
    for name, encoding in {"source": "utf-8-sig", "ref": "utf-16", "list": "utf-8-sig"}.items():
        Path(name).write_text(f"{Path(name).read_text()}\n\n", encoding, newline="\r\n")
    assert evaluate(command).out == clean != ""


def test_a_model_has_no_scores_under_a_policy_that_it_cannot_follow():
    Path("whole").mkdir(), write_model(new_model(bidirectional=True), Path("whole"))
    figures = json.loads(evaluate(f"whole nmt {FILES} --policy wait-1 full --json").out)
    assert [*figures["whole"]] == ["full"] and "bleu_p" in figures["nmt"]["full"]
    assert "whole cannot translate" in evaluate(f"whole nmt {FILES} --policy wait-1").failure


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"mmt {FILES}", "mmt translates with pictures"),
        (f"mmt {FILES} --images short --features store.h5", "source has 3 lines but short has 1"),
        (f"mmt {FILES} --images list --features other.h5", "has those of detr"),
        (f"mmt {FILES} --images list --image-folder nmt", "nmt has no picture 2"),
        (f"nmt french {FILES}", "nmt is en-de and french is en-fr"),
        (f"nmt {FILES} --ref short", "short has 1 lines but source has 3"),
        ("nmt --source long --ref lost", "lost seems to have lost a line"),
        ("nmt --source empty --ref empty", "empty is empty"),
        (f"nmt {FILES} --policy full wait-one", "'wait-one' is not a policy"),
        (f"nmt {FILES} --policy full wait-learnt-5", "learn_policy: true"),
        (f"nmt {FILES} --policy wait-1 --beam 2", "Remove --beam"),
        (f"{FILES} --policy wait-1 full", "no model to evaluate"),
    ],
)
def test_bad_input_is_explained(command, message):
    long = "A.\nB c d e.\n" * 10
    texts = {"short": "0.jpg\n", "long": long, "lost": f"{long[3:]}\n", "empty": "\n"}
    for name, text in texts.items():
        Path(name).write_text(text)
    save_store(Path("other.h5"), provenance=made_with(detector="detr"))
    Path("french").mkdir(), write_model(replace(new_model(), target_lang="fr"), Path("french"))
    done = evaluate(command)
    assert message in done.failure and not done.out
