"""The original `.caffemodel`, which is protobuf, read as the tensors of our network."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from google.protobuf import descriptor_pb2, message_factory
from torch import Tensor

# A file begins with the field of the network's name, or with that of its first layer.
FIRST_BYTES = (b"\x0a", b"\xa2\x06")
# What we need of caffe.proto. Packed floats are declared as the bytes that they are stored as.
MESSAGES = {
    "Net": [("layers", 100, "repeated", "Layer")],
    "Layer": [("name", 1, "optional", "string"), ("blobs", 7, "repeated", "Blob")],
    "Blob": [("data", 5, "optional", "bytes"), ("shape", 7, "optional", "Shape")],
    "Shape": [("dim", 1, "repeated", "int64")],
}
RPN, PREDICTOR = "proposal_generator.rpn_head", "roi_heads.box_predictor"
BRANCHES = {"1": "shortcut", "2a": "conv1", "2b": "conv2", "2c": "conv3"}
ANCHOR_SHAPES = ((23, 12), (16, 16), (11, 22))  # width and height, before scaling
ANCHOR_SCALES = (4, 8, 16, 32)
ANCHOR_CENTRE = 7.5


def read_caffemodel(path: Path) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for layer in _net_type().FromString(path.read_bytes()).layers:
        if blobs := [_tensor(blob) for blob in layer.blobs]:
            tensors.update(_renamed(layer.name, blobs))
    if not tensors:
        raise ValueError("it has no layer of that network")
    # Caffe computes its anchors. Both of their corners lie inside them.
    reaches = (torch.tensor(ANCHOR_SHAPES)[:, None] * torch.tensor(ANCHOR_SCALES)[:, None] - 1) / 2
    anchors = ANCHOR_CENTRE + torch.cat([-reaches, reaches], dim=2).flatten(0, 1)
    return tensors | {"proposal_generator.anchor_generator.cell_anchors.0": anchors}


def _net_type() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="caffe.proto")
    for message, fields in MESSAGES.items():
        declared = file.message_type.add(name=message).field
        for name, number, label, kind in fields:
            typed = {"type_name": kind} if kind in MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            declared.add(name=name, number=number, label=f"LABEL_{label.upper()}", **typed)
    return message_factory.GetMessages([file])["Net"]


def _tensor(blob: Any) -> Tensor:
    return torch.tensor(np.frombuffer(blob.data, "<f4").reshape(tuple(blob.shape.dim)))


def _renamed(layer: str, blobs: list[Tensor]) -> Iterator[tuple[str, Tensor]]:
    """Nothing for a layer that only training has, which Caffe ignores too."""
    parts: tuple[str, ...] = ("weight", "bias")
    if module := _convolution(layer):
        if layer.startswith("bn"):
            *sums, factor = blobs
            blobs, parts = [each / factor for each in sums], ("running_mean", "running_var")
        module += ".norm" if layer.startswith(("bn", "scale")) else ""
    elif layer == "rpn_conv/3x3":
        module = f"{RPN}.conv"
    elif layer == "rpn_bbox_pred":
        module = f"{RPN}.anchor_deltas"
    elif layer == "rpn_cls_score":  # a softmax over two scores is a sigmoid of their difference
        module = f"{RPN}.objectness_logits"
        blobs = [each.chunk(2)[1] - each.chunk(2)[0] for each in blobs]
    elif layer in ("cls_score", "cls_embedding", "attr_score"):  # the background goes last
        module, blobs = f"{PREDICTOR}.{layer}", [each.roll(-1, 0) for each in blobs]
    elif layer == "bbox_pred":  # the background needs no box
        module, blobs = f"{PREDICTOR}.{layer}", [each[4:] for each in blobs]
    elif layer == "fc_attr":
        module = f"{PREDICTOR}.{layer}"
    else:
        return
    for part, blob in zip(parts, blobs, strict=False):
        yield f"{module}.{part}", blob


def _convolution(layer: str) -> str | None:
    """Our name of the ResNet's convolution that this layer is, normalises or scales."""
    if layer in ("conv1", "bn_conv1", "scale_conv1"):
        return "backbone.stem.conv1"
    if not (match := re.fullmatch(r"(?:res|bn|scale)(\d)([a-z])(\d*)_branch(1|2[abc])", layer)):
        return None
    stage, letter, number, branch = match.groups()
    block = int(number) if number else ord(letter) - ord("a")
    return f"{'roi_heads' if stage == '5' else 'backbone'}.res{stage}.{block}.{BRANCHES[branch]}"
