"""Reading BUTD weights without running code from them. The format is told by the content."""

import codecs
import json
import pickle
import warnings
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from pydantic import TypeAdapter
from torch import Tensor

from simmt.common.atomic import atomic_file
from simmt.common.errors import InputError, first_line, name_some
from simmt.features.butd.caffemodel import FIRST_BYTES, read_caffemodel
from simmt.features.butd.published import CAFFE_FILE, HUB_FILE, PORT_FILE
from simmt.features.hub import locate_weights

REMEDY = f"Use a whole copy of {CAFFE_FILE} or of {PORT_FILE}."
TORCH_LEGACY_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")

# All that a pickle of NumPy arrays needs, under the names of NumPy 1 and 2.
_ARRAY = np.zeros(1)
SAFE_GLOBALS: dict[tuple[str, str], object] = {
    ("collections", "OrderedDict"): OrderedDict,
    ("_codecs", "encode"): codecs.encode,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    **{
        (f"numpy.{core}.{module}", name): function
        for core in ("core", "_core")
        for module, name, function in (
            ("multiarray", "_reconstruct", _ARRAY.__reduce_ex__(2)[0]),
            ("multiarray", "scalar", _ARRAY[0].__reduce_ex__(2)[0]),
            ("numeric", "_frombuffer", _ARRAY.__reduce_ex__(5)[0]),
        )
    },
}


@dataclass(frozen=True)
class Architecture:
    """A BUTD network's sizes. The defaults are the published ResNet-101's, on Visual Genome."""

    blocks: tuple[int, ...] = (3, 4, 23, 3)  # res2 to res5
    width: int = 64  # of the stem; the features are 32 times as wide
    proposal_width: int = 512
    anchor_sizes: tuple[int, ...] = (64, 128, 256, 512)
    anchor_ratios: tuple[float, ...] = (0.5, 1.0, 2.0)
    pooled_side: int = 14
    objects: int = 1600
    attributes: int = 400

    # How the network is meant to be run, unless the settings say otherwise.
    short_side: int = 600
    long_side: int = 1000
    proposals: int = 300


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, Tensor]
    architecture: Architecture
    object_labels: list[str]
    is_caffe: bool = False  # the original file, which is run with Caffe's arithmetic


def read_checkpoint(name: str) -> Checkpoint:
    """From a file, a folder or a hub name."""
    path = locate_weights(name, [HUB_FILE])
    path = path / HUB_FILE if path.is_dir() else path
    try:
        tensors, description = _read(path)
        architecture = TypeAdapter(Architecture).validate_python(description.get("sizes", {}))
    except Exception as error:  # a damaged pickle can raise anything
        reason = first_line(error)[:200]
        raise InputError(f"Cannot read {path} as BUTD weights ({reason}). {REMEDY}") from None
    labels = description.get("object_labels", [])
    return Checkpoint(tensors, architecture, labels, description.get("is_caffe", False))


def _read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with path.open("rb") as stream:
        head = stream.read(32)
    description = {}
    if head[8:9] == b"{" and int.from_bytes(head[:8], "little") < path.stat().st_size:
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {}).get("butd", "{}"))
        stored: Any = safetensors.torch.load_file(path)
    elif head.startswith(FIRST_BYTES):
        return read_caffemodel(path), {"is_caffe": True}
    elif head.startswith(b"PK") or TORCH_LEGACY_MAGIC in head:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    else:
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            stored = _ArraysOnly(stream, encoding="latin1").load()
    tensors = {
        name: value if isinstance(value, Tensor) else torch.tensor(value)
        for name, value in stored.get("model", stored).items()
        if not name.endswith("num_batches_tracked")
    }
    return tensors, description


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in SAFE_GLOBALS:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which is refused")
        return SAFE_GLOBALS[module, name]


def check_tensors(found: Mapping[str, Tensor], expected: Mapping[str, Tensor], name: str) -> None:
    """Anything missing, left over or misshapen is an error: nothing stays at its random start."""
    if faults := misfits(found, expected):
        raise InputError(f"{name} does not fit BUTD: {faults}. {REMEDY}")


def misfits(found: Mapping[str, Tensor], expected: Mapping[str, Tensor]) -> str:
    # Only the anchors may be absent; the architecture's own then apply.
    missing = [key for key in expected if key not in found and "cell_anchors" not in key]
    faults = {
        "lacks": missing,
        "has unknown tensors": [key for key in found if key not in expected],
        "has other shapes for": [
            f"{key} ({list(found[key].shape)}, not {list(tensor.shape)})"
            for key, tensor in expected.items()
            if key in found and found[key].shape != tensor.shape
        ],
        "has values that are no numbers in": [
            key for key, tensor in found.items() if not tensor.isfinite().all()
        ],
    }
    return "; ".join(f"it {fault} {name_some(keys, 3)}" for fault, keys in faults.items() if keys)


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """A safetensors file that names its own sizes and labels."""
    description = {
        "sizes": asdict(checkpoint.architecture),
        "object_labels": checkpoint.object_labels,
    }
    tensors = {name: tensor.cpu().contiguous() for name, tensor in checkpoint.tensors.items()}
    with atomic_file(path) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, {"butd": json.dumps(description)}))
