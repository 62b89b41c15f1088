"""A user's own corpus, from `simmt init` through the real DVC to the report."""

import csv

import pytest

from tests.own_corpus import paint, simmt, write_corpus
from tests.shared import needs_shared
from tests.workspaces import Workspace

TINY = (
    "corpus.splits={train: train, val: val, test: test}",
    *("train.minutes=null", "train.steps=80", "evaluate.policies=[wait-1, full]"),
    *("model.encoder_layers=1", "model.decoder_layers=1", "model.width=32"),
)


def reproduce(folder, source, target, options, settings=()):
    """The rows of scores.csv."""
    workspace, settings = folder / "study", (*TINY, f"corpus.source={source}", *settings)
    done = simmt(
        *("init", workspace, "--preset", "fast", "--multi30k", folder / "text", "--langs", target),
        *options,
        *(f"--set={setting}" for setting in settings),
    )
    assert not done.failure and "Still to do" not in done.err
    Workspace(folder).repro()
    assert f"{source}→{target}" in (workspace / "results/report.html").read_text(encoding="utf-8")
    with (workspace / "results/scores.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.long
def test_turkish_to_japanese_without_an_image_list(tmp_path):
    write_corpus(tmp_path / "text", ["tr", "ja"])
    rows = reproduce(tmp_path, "tr", "ja", ["--text-only"])
    scores = {r["metric"]: float(r["value"]) for r in rows if r["policy"] == "full"}
    assert scores["bleu"] > 20 and "meteor" not in scores
    done = simmt(
        "translate", tmp_path / "study/results/models/ja/nmt-1", stdin=b"Adam evde uyuyor."
    )
    assert done.out.endswith("る。\n") and " " not in done.out


@needs_shared
@pytest.mark.slow
def test_german_to_english_with_some_images_and_no_boxes(tmp_path):
    write_corpus(tmp_path / "text", ["de", "en"], images=6)
    for number in range(2, 6):  # every split lacks picture 0 or 1
        paint(tmp_path / f"my photos/deep/{number}.JPG", number)
    settings = (
        "align=[]",
        "image_systems={mmt: {}}",
        "fine_tune.parents=[]",
        "images.missing=mask",
    )
    rows = reproduce(tmp_path, "de", "en", ["--images", tmp_path / "my photos"], settings)
    assert {(row["system"], row["regions"]) for row in rows if row["split"] == "test"} == {
        ("nmt", "none"),
        ("mmt", "detected"),
        ("mmt", "shuffled"),
    }
    assert "grounding" not in {row["metric"] for row in rows}
    folder = tmp_path / "study/results/evaluation/en/mmt-detr-1/test/full.detected"
    assert (folder / "translation.txt").read_text().count("\n") == 4
