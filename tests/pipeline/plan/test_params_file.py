"""DVC reads params.yaml too, and the two must agree."""

import gzip

import pytest
from dvc.utils.serialize import load_yaml

from simmt.common.errors import InputError
from simmt.pipeline.plan import Plan
from simmt.pipeline.plan.parsing import read_params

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
        ("[1]", "[1.0]", r"seeds has 1\.0"),
        ("limit: 5", "limit: true", r"images\.limit is true\. Give a number"),
        ("val: val", "val: val, my test: t", "'my test'. Use only A-Z"),
    ],
)
def test_slips(tmp_path, old, new, message):
    (path := tmp_path / "params.yaml").write_bytes(TEXT.replace(old, new).encode())
    with pytest.raises(InputError, match=message):
        Plan.read(path.parent)
