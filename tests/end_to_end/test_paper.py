"""The paper's grid on real data, with the seeded checkpoint and far fewer images and steps."""

import re
import shutil

import pandas as pd
import pytest

from tests.pipeline.report.table_files import remedy
from tests.shared import SHARED, needs_shared
from tests.workspaces import Workspace

pytestmark = needs_shared


def init(tmp_path, weights, *settings):
    workspace, data = Workspace(tmp_path), SHARED / "data"
    workspace.run(
        f"simmt init study --preset paper --multi30k {data}/multi30k --images {data}/photos-224 "
        f"--entities {data}/flickr30k-entities.zip --weights {weights} --set images.missing=drop "
        + " ".join(f"--set '{setting}'" for setting in settings),
        cwd=tmp_path,
    )
    return workspace


def test_the_whole_grid_is_one_graph(tmp_path, small_checkpoint):
    stages = init(tmp_path, small_checkpoint).run("dvc stage list --name-only").split()
    assert sum(name.startswith(("train_", "fine_tune")) for name in stages) == 9 * 3 * 3
    assert {"fine_tune@mmt-ft-butd-cs-3", "train_text@nmt-wait2-fr-1", "report"} <= set(stages)


@pytest.mark.slow
def test_a_shortened_grid_fills_every_table(tmp_path, seeded_checkpoint):
    workspace = init(
        tmp_path,
        seeded_checkpoint,
        *("images.limit=3", "train.steps=2", "seeds=[1]", "features.butd.proposals=40"),
        *("model.encoder_layers=1", "model.decoder_layers=1"),
    )
    shutil.copy(SHARED / "reference/butd/objects_vocab.txt", workspace.folder / "data/weights")
    workspace.repro()
    results = workspace.folder / "results"
    for number in (1, 2, 4, 5, 6, 7, 8):
        table = (results / f"tables/table-{number}.md").read_text(encoding="utf-8")
        assert "In params.yaml" not in remedy(results, f"table-{number}")
        # Published figures are in brackets. Ours lack the test sets that have no images here.
        rows = re.findall(
            r"^\|.*(?:nmt|mmt|train)[^|]*\|(.*)", re.sub(r"\\\[.*?\]", "", table), re.M
        )
        assert rows and all(re.search(r"\d", row) for row in rows)
    assert len(pd.read_csv(results / "tables/claims.csv")) == 7 * 3 + 1
    scores = pd.read_csv(results / "scores.csv")
    assert len(scores.groupby(["system", "lang"])) == 9 * 3
    assert set(scores.split) == {"val", "test2016", "test2017", "coco"}
