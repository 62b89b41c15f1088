"""Mistakes in params.yaml stop a run in its first stage, before DVC has removed any output."""

import re

# What is written, what it is changed to, and the typo in that.
TYPOS = [
    ("  feed_forward:", "  feed_foward:", "feed_foward"),
    ("  standardize:", "  standardise:", "standardise"),
    ("  weight_decay:", "  weight_decai:", "weight_decai"),
    ("policies: [wait-1]", "policies: [wait3]", "wait3"),
    ("baseline: nmt", "baseline: nnt", "nnt"),
    ("mmt: {}", "mmt: {start: bsae}", "bsae"),
]


def contents(workspace):
    """Of dvc.lock, and of every file in an output."""
    places = [workspace.folder / name for name in ("dvc.lock", *workspace.outputs())]
    files = (file for place in places for file in (place, *place.rglob("*")) if file.is_file())
    return {file: file.read_bytes() for file in files}


def test_six_typos_are_all_named_and_every_output_stays(workspace):
    before, params = contents(workspace), workspace.folder / "params.yaml"
    right = params.read_text()
    for old, new, _ in TYPOS:
        workspace.edit("params.yaml", old, new)

    log = workspace.run("! dvc repro")
    assert re.findall(r"Running stage '(.+)':", log) == ["code"] and "Traceback" not in log
    assert [typo for *_, typo in TYPOS if typo not in log] == []
    assert contents(workspace) == before

    params.write_text(right)
    assert workspace.repro() == set()
