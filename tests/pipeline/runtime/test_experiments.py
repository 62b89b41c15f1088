"""The copy of a workspace in which `dvc exp run --temp` or `--queue` runs."""

import pytest

from simmt.common.atomic import write_text
from simmt.pipeline.stages.code import link_inputs
from tests.plans import machine_of, plan_of


@pytest.fixture
def copy(tmp_path):
    (copy := tmp_path / "home/.dvc/tmp/exps/tmp1").mkdir(parents=True)
    return copy


@pytest.mark.parametrize("work", ["", "scratch", "/elsewhere"])
def test_it_shares_the_work_cache(tmp_path, copy, work):
    home = tmp_path / "home"
    ours, theirs = (machine_of(root, DVC_ROOT=str(home), SIMMT_WORK=work) for root in (copy, home))
    assert (ours.home, theirs.home) == (home, None)
    assert ours.cache.folder == theirs.cache.folder and ours.cache.workspace == copy


def test_it_gets_the_inputs_but_no_way_to_write_into_the_workspaces_outputs(tmp_path, copy):
    home = tmp_path / "home"
    inputs = ["corpus/train.en", "data/resources/scores/comet.json", "data/weights/objects.txt"]
    outputs = ["data/weights/demo.safetensors", "data/derived/text/en/val.txt", "data/code/text"]
    for name in (*inputs, *outputs, "data/README.md"):
        write_text(home / name, "home")
    write_text(copy / "data/README.md", "as queued")
    write_text(tmp_path / "photos/1.jpg", "")
    (home / "data/images").symlink_to("../../photos")
    plan = plan_of(copy, inputs={"multi30k": "corpus"}, demo={"train": ["detector"]})
    for _ in range(2):
        link_inputs(plan, home)
    links = {str(path.relative_to(copy)) for path in copy.rglob("*") if path.is_symlink()}
    assert links == {*inputs, "data/images"} and (copy / "data/images/1.jpg").exists()
    assert (copy / "data/README.md").read_text() == "as queued"
