import json
import os
import pickle

import huggingface_hub
import numpy as np
import pytest
import torch

from simmt.common.errors import InputError
from simmt.features.butd.checkpoint import Architecture, check_tensors, read_checkpoint
from simmt.features.butd.network import FasterRcnn
from tests.shared import SHARED, needs_shared

ARRAYS = {"a.weight": np.arange(6, dtype=np.float32).reshape(2, 3)}
TENSORS = {"a.weight": torch.tensor(ARRAYS["a.weight"]), "a.num_batches_tracked": torch.tensor(1)}


def pickled(protocol):
    return pickle.dumps({"model": ARRAYS, "__author__": "x"}, protocol)


WRITERS = {
    "pickle 2": lambda path: path.write_bytes(pickled(2)),
    "pickle 4": lambda path: path.write_bytes(pickled(4)),
    "pickle 5": lambda path: path.write_bytes(pickled(5)),
    "numpy 1": lambda path: path.write_bytes(pickled(2).replace(b"numpy._core", b"numpy.core")),
    "torch": lambda path: torch.save(TENSORS, path),
    "old torch": lambda path: torch.save(TENSORS, path, _use_new_zipfile_serialization=False),
}


@pytest.mark.parametrize("form", WRITERS)
def test_the_format_is_told_by_content(tmp_path, form):
    WRITERS[form](tmp_path / "pytorch_model.bin")
    tensors = read_checkpoint(str(tmp_path)).tensors
    assert {name: each.tolist() for name, each in tensors.items()} == {
        "a.weight": [[0, 1, 2], [3, 4, 5]]
    }


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("dump", [pickle.dump, torch.save])
def test_a_pickle_cannot_run_code(tmp_path, dump):
    with (tmp_path / "w.pkl").open("wb") as file:
        dump({"model": MakesAFolder(tmp_path / "made")}, file)
    with pytest.raises(InputError, match="Cannot read"):
        read_checkpoint(str(tmp_path / "w.pkl"))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", pickled(4)[:-20]])
def test_a_broken_download(tmp_path, content):
    (tmp_path / "w.pkl").write_bytes(content)
    with pytest.raises(InputError, match=r"w\.pkl as BUTD weights"):
        read_checkpoint(str(tmp_path / "w.pkl"))


def test_a_hub_name_is_downloaded_and_a_failure_explained(tmp_path, monkeypatch):
    def download(repo_id, filename, revision):
        if repo_id != "lab/butd":
            raise ConnectionError("no route")
        WRITERS["torch"](tmp_path / filename)
        return str(tmp_path / filename)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert list(read_checkpoint("lab/butd").tensors) == ["a.weight"]
    with pytest.raises(InputError, match=r"lab/other .*no route.*pytorch_model\.bin yourself"):
        read_checkpoint("lab/other")
    with pytest.raises(InputError, match="no weights at"):
        read_checkpoint("lab/butd.pkl")


def test_loading_is_strict():
    expected = {"a": torch.ones(2), "b": torch.ones(2), "cell_anchors.0": torch.ones(1)}
    with pytest.raises(InputError, match=r"lacks b; it has unknown tensors c; .* a \(\[3\], not"):
        check_tensors({"a": torch.ones(3), "c": torch.ones(1)}, expected, "w.pkl")


@needs_shared
def test_the_network_has_exactly_the_published_tensors():
    published = json.loads((SHARED / "reference/butd/checkpoint-keys.json").read_text())
    tensors = FasterRcnn(Architecture(), 300).state_dict()
    assert {name: list(tensor.shape) for name, tensor in tensors.items()} == published
