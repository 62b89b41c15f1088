import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from simmt.features.butd.extractor import caffe_confidences, select_caffe, select_port
from simmt.features.butd.head import CpuHead
from simmt.features.detectors import open_extractor
from simmt.features.extractor import resize
from simmt.features.images import load_image
from simmt.features.settings import ExtractorSettings
from tests.devices import DEVICES, needs_gpu
from tests.shared import SHARED, needs_shared

REFERENCE = SHARED / "reference" / "butd"
CPU = torch.device("cpu")


def assert_golden(regions, golden, prefix):
    np.testing.assert_allclose(regions.boxes, golden[f"{prefix}_boxes"], atol=0.05, rtol=0)
    for name in ("features", "object_confs", "attr_confs"):
        expected = golden[f"{prefix}_{name}"]
        np.testing.assert_allclose(getattr(regions, name), expected, atol=1e-3, rtol=0)
    for name in ("object_ids", "attr_ids"):
        np.testing.assert_array_equal(getattr(regions, name), golden[f"{prefix}_{name}"])


@needs_shared
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("rule", ["caffe", "port"])
@pytest.mark.parametrize("case", ["small", pytest.param("portrait", marks=pytest.mark.long)])
def test_equals_the_reference_extractor(seeded_checkpoint, case, rule, device):
    golden = np.load(REFERENCE / f"golden-{case}.npz")
    made = json.loads(str(golden["settings"]))
    small = {"short_side": 224, "long_side": 330, "proposals": 48} if case == "small" else {}
    settings = ExtractorSettings(weights=str(seeded_checkpoint), selection=rule, **small)
    extractor = open_extractor(settings, torch.device(device))
    image = extractor.encode(load_image(REFERENCE / made["image"]))

    assert_golden(extractor.detect(image), golden, rule)
    assert_golden(extractor.pool(image, golden["given_boxes"]), golden, "given")
    if case == "small":
        np.testing.assert_allclose(extractor.propose(image).cpu(), golden["proposals"], atol=0.05)


@needs_shared
@pytest.mark.long
@pytest.mark.parametrize("device", DEVICES)
def test_the_original_weights_run_as_in_caffe(tmp_path, device):
    script = [
        sys.executable,
        REFERENCE / "seeded_caffemodel.py",
        REFERENCE / "checkpoint-keys.json",
    ]
    subprocess.run([*script, file := tmp_path / "seeded.caffemodel"], check=True)
    golden = dict(np.load(REFERENCE / "golden-caffe.npz"))
    settings = ExtractorSettings(weights=str(file), short_side=224, long_side=330, proposals=48)
    extractor = open_extractor(settings, torch.device(device))
    file.unlink()
    assert isinstance(extractor.head, CpuHead) == (device == "cpu")  # the fast path
    image = extractor.encode(load_image(REFERENCE / json.loads(str(golden["settings"]))["image"]))

    found = extractor.detect(image)
    # Two confidences nearly tie, so the regions are paired by their boxes.
    rows = np.abs(golden["caffe_boxes"][:, None] - found.boxes).sum(axis=2).argmin(axis=1)
    assert sorted(rows) == list(range(len(found)))
    assert_golden(found.take(rows), golden, "caffe")
    assert_golden(extractor.pool(image, golden["given_boxes"]), golden, "given")


@needs_shared
@pytest.mark.parametrize(
    ("precision", "device", "most"),
    [
        ("bfloat16", "cpu", 0.01),
        ("float16", "cpu", 0.005),
        pytest.param("float16", "cuda", 0.005, marks=needs_gpu),
    ],
)
def test_a_lower_precision_stays_near(seeded_checkpoint, precision, device, most):
    pixels = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    boxes, features = np.float32([[3, 5, 60, 40]]), []
    for name in ("float32", precision):
        settings = ExtractorSettings(weights=str(seeded_checkpoint), short_side=48, precision=name)
        extractor = open_extractor(settings, torch.device(device))
        features.append(extractor.pool(extractor.encode(pixels), boxes).features)
    exact, near = features
    assert near.dtype == np.float32
    assert 0 < np.linalg.norm(near - exact) / np.linalg.norm(exact) < most


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("rule", ["caffe", "port"])
def test_half_precision_detects(small_checkpoint, rule, device):
    settings = ExtractorSettings(weights=str(small_checkpoint), selection=rule, precision="float16")
    extractor = open_extractor(settings, torch.device(device))
    found = extractor.detect(extractor.encode(np.full((40, 60, 3), 200, np.uint8)))
    assert len(found) and found.features.dtype == found.boxes.dtype == np.float32


def test_bfloat16_leaves_the_proposals_exact(small_checkpoint):
    pixels = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    exact, near = (
        open_extractor(ExtractorSettings(weights=str(small_checkpoint), precision=each), CPU)
        for each in ("float32", "bfloat16")
    )
    assert torch.equal(*(each.propose(each.encode(pixels)) for each in (exact, near)))
    first, second = (each.detect(each.encode(pixels)).features[0] for each in (exact, near))
    assert 0 < np.linalg.norm(second - first) < 0.02 * np.linalg.norm(first)


@needs_shared
@pytest.mark.parametrize("case", ["small", pytest.param("portrait", marks=pytest.mark.long)])
def test_pixels_equal_the_reference(case):
    made = json.loads(str(np.load(REFERENCE / f"golden-{case}.npz")["settings"]))
    pixels = load_image(REFERENCE / made["image"])
    resized = resize(pixels, made["min_size"], made["max_size"])
    digests = [hashlib.sha256(each[..., ::-1].tobytes()).hexdigest() for each in (pixels, resized)]
    assert digests == [made["decoded_bgr_sha256"], made["resized_bgr_sha256"]]


def confidences_class_by_class(boxes, probabilities):
    def overlap(a, b):
        sides = [max(0, min(a[i + 2], b[i + 2]) - max(a[i], b[i]) + 1) for i in (0, 1)]
        areas = [(box[2] - box[0] + 1) * (box[3] - box[1] + 1) for box in (a, b)]
        return sides[0] * sides[1] / (sum(areas) - sides[0] * sides[1])

    best = [0.0] * len(boxes)
    for scores in probabilities.T.tolist():
        kept = []
        for row in sorted(range(len(boxes)), key=lambda row: -scores[row]):
            if all(overlap(boxes[row], boxes[other]) < 0.3 for other in kept):
                kept.append(row)
                best[row] = max(best[row], scores[row])
    return best


@given(st.integers(0, 10_000), st.integers(1, 25))
def test_vectorised_suppression_equals_a_loop(seed, count):
    random = torch.Generator().manual_seed(seed)
    corners = torch.rand(count, 2, generator=random) * 20
    boxes = torch.cat([corners, corners + torch.rand(count, 2, generator=random) * 30], dim=1)
    probabilities = torch.rand(count, 4, generator=random)
    expected = confidences_class_by_class(boxes.tolist(), probabilities)
    assert caffe_confidences(boxes, probabilities, count).tolist() == expected
    for scale in (0.1, 0.25, 1):  # none, some and most are confident
        whole = torch.tensor(expected) * scale
        confident = (whole >= 0.2).nonzero()[:, 0]
        best = confident if len(confident) == 3 else whole.argsort(descending=True, stable=True)
        assert select_caffe(boxes, probabilities * scale, 3).tolist() == best[:3].tolist()


def test_caffe_keeps_proposal_order_only_when_the_count_is_met_exactly():
    apart = torch.tensor([[10.0 * i, 0, 10.0 * i + 5, 5] for i in range(3)])
    probabilities = torch.tensor([[0.3], [0.1], [0.9]])
    assert select_caffe(apart, probabilities, 2).tolist() == [0, 2]
    assert select_caffe(apart, probabilities, 3).tolist() == [2, 0, 1]


def test_port_returns_fewer_regions_and_never_copies():
    same = torch.tensor([[0.0, 0, 9, 9]] * 3)
    assert select_port(same, torch.tensor([0.1, 0.8, 0.3]), 2).tolist() == [1]


@pytest.mark.parametrize("rule", ["caffe", "port"])
@pytest.mark.parametrize("shape", [(1, 1), (20, 200), (70, 50)])
def test_odd_shapes_and_no_boxes(small_checkpoint, shape, rule):
    extractor = open_extractor(
        ExtractorSettings(weights=str(small_checkpoint), selection=rule), CPU
    )
    image = extractor.encode(np.full((*shape, 3), 200, np.uint8))
    found = extractor.detect(image)
    assert 0 < len(found) <= 36
    assert found.image_size == shape[::-1]
    assert (found.boxes[:, 2:] <= np.array(shape[::-1]) + 1e-3).all()
    assert extractor.pool(image, np.zeros((0, 4), np.float32)).features.shape == (0, 64)


def test_a_sliver_is_stretched(small_checkpoint):
    extractor = open_extractor(ExtractorSettings(weights=str(small_checkpoint)), CPU)
    found = extractor.detect(extractor.encode(np.zeros((1, 500, 3), np.uint8)))
    assert len(found) and (found.boxes[:, 2:] <= [500.001, 1.001]).all()
