"""DVC reads params.yaml too, and the two must agree."""

import gzip

import pytest
from dvc.utils.serialize import load_yaml

from simmt.common.errors import InputError
from simmt.pipeline.plan.parsing import read_params
from simmt.pipeline.systems import read_plan
from tests.shared import ROOT

TEXT = """\
version: 1
langs: [no, de]
seeds: [1]
inputs: {multi30k: cafe\u0301, entities: e, images: i}
corpus:
  splits: {train: train, val: val}
images: {limit: 5}
train: {lr: 1e-4}
"""


@pytest.mark.parametrize(
    "data",
    [TEXT.encode(), TEXT.encode("utf-8-sig"), TEXT.replace("\n", "\r\n").encode()],
    ids=["plain", "bom", "crlf"],
)
def test_values_are_those_that_dvc_sees(tmp_path, data):
    (path := tmp_path / "params.yaml").write_bytes(data)
    values = read_params(path)
    assert values == load_yaml(path)
    assert (values["langs"], values["train"]["lr"]) == (["no", "de"], 0.0001)
    assert values["inputs"]["multi30k"] == "cafe\u0301"


@pytest.mark.parametrize("data", [TEXT.encode("utf-16"), gzip.compress(b"a", mtime=0)], ids=len)
def test_an_encoding_that_dvc_cannot_read_is_named(tmp_path, data):
    (path := tmp_path / "params.yaml").write_bytes(data)
    with pytest.raises(InputError, match="not UTF-8, which DVC needs"):
        read_params(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  splits", "\tsplits", r"(?s)not valid YAML.*params\.yaml.*line 6"),
        ("seeds", "langs", "duplicate key"),
        ("1e-4", "2024-13-45", "not valid YAML"),
        ("version: 1", "version: '1'", "version is '1'"),
        ("[1]", "[1.0]", r"seeds\.0 is 1\.0"),
        ("limit: 5", "limit: true", r"images\.limit is true\. Give a number"),
        ("val: val", "val: val, my test: t", "'my test'. Use only A-Z"),
    ],
)
def test_slips(tmp_path, old, new, message):
    (path := tmp_path / "params.yaml").write_bytes(TEXT.replace(old, new).encode())
    with pytest.raises(InputError, match=message):
        read_plan(path.parent)


LAUGHS = ", ".join(f"k{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12))


@pytest.mark.parametrize(
    "block", ["&t {self: *t}", "{a: &t [*t, *t]}", "&t {a: {<<: *t}}", f"{{k: &a0 [1], {LAUGHS}}}"]
)
def test_an_alias_without_end_is_refused(tmp_path, block):
    (tmp_path / "params.yaml").write_text(TEXT.replace("{lr: 1e-4}", block))
    with pytest.raises(InputError, match=r"train contains itself|not valid YAML"):
        read_plan(tmp_path)


BAD = '"a$(touch RAN)"'


@pytest.mark.parametrize(
    "line",
    [
        *(f"{block}: [{BAD}]" for block in ("langs", "seeds", "align")),
        *(f"{b}: {{{BAD}: {{}}}}" for b in ("features", "pretrained", "text_systems")),
        *(f"image_systems: {{{BAD}: {{}}}}", f"probes: {{masks: [{BAD}]}}"),
        *(f"fine_tune: {{parents: [{BAD}]}}", f"fine_tune: {{recipes: {{{BAD}: {{}}}}}}"),
    ],
)
def test_the_plan_refuses_every_name_that_a_shell_would_run(tmp_path, line):
    text = f"version: 1\ncorpus: {{splits: {{train: a, val: b}}}}\n{line}\n"
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(InputError, match="touch RAN"):
        read_plan(tmp_path)


def test_every_command_with_a_name_in_it_waits_for_the_stage_that_reads_the_plan():
    stages = load_yaml(ROOT / "dvc.yaml")["stages"].values()
    templated = [stage for stage in stages if "${" in stage["cmd"]]
    assert templated and all(stage["deps"][-1].startswith("data/code/") for stage in templated)


@pytest.mark.parametrize(
    "line",
    [
        "features: {a: {weights: data/weights/..}}",
        "pretrained: {a: {folder: data/pretrained/..}}",
    ],
)
def test_a_path_that_climbs_out_of_its_watched_folder_is_refused(tmp_path, line):
    (tmp_path / "params.yaml").write_text(TEXT + line)
    with pytest.raises(InputError, match="DVC would not see a change"):
        read_plan(tmp_path)
