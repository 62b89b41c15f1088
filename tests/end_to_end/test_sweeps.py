"""Experiments that DVC runs in copies of the workspace."""

import pytest

from tests.workspaces import NMT, SCORING, stages_in

GENTLE = "-S +text_systems.nmt.train.lr=0.001"


@pytest.mark.long
def test_a_temporary_run_and_a_queued_one_share_their_work(workspace):
    before = workspace.outputs()
    log = workspace.run(f"git add dvc.lock; dvc exp run --temp --name first {GENTLE}")
    assert stages_in(log) == {NMT} | SCORING and "would not see" not in log
    log = workspace.run(
        f"dvc exp run --queue --name second --force {GENTLE}; dvc exp run --run-all"
    )
    assert "steps on these inputs are done already" in log and "epoch " not in log
    assert workspace.outputs() == before and not workspace.stale()
    shown = workspace.run("dvc exp show --csv")
    assert all(each in shown for each in ("first", "second", "al.wait-1"))
