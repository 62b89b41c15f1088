import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.models.resnet import Bottleneck
from torchvision.ops import roi_pool

from simmt.features import kernels
from simmt.features.butd.head import CpuHead, Head
from simmt.features.kernels import (
    FusedBottleneck,
    TiledMaps,
    pool_distinct,
    speed_up_linear_layers,
)
from simmt.features.threads import BackingOff, SameSizeBatches


def plain_block(stride=1, dilation=1, inputs=16):
    torch.manual_seed(inputs)
    shortcut = None
    if inputs != 16:
        convolution = torch.nn.Conv2d(inputs, 16, 1, stride, bias=False)
        shortcut = torch.nn.Sequential(convolution, torch.nn.BatchNorm2d(16))
    plain = Bottleneck(inputs, 4, stride, shortcut, dilation=dilation).eval()
    for name, tensor in plain.state_dict().items():
        if tensor.dim() == 1:
            tensor.uniform_(0.1 if "var" in name else -1, 1)
    return plain.requires_grad_(False)


def fuse(plain):
    layers = [(plain.conv1, plain.bn1), (plain.conv2, plain.bn2), (plain.conv3, plain.bn3)]
    return FusedBottleneck(layers, plain.downsample and tuple(plain.downsample))


@pytest.mark.parametrize("onednn", [True, False])
@pytest.mark.parametrize(("stride", "dilation", "inputs"), [(1, 1, 16), (2, 1, 8), (1, 2, 8)])
@torch.no_grad()
def test_a_fused_block_equals_the_plain_one(monkeypatch, onednn, stride, dilation, inputs):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", onednn)
    plain = plain_block(stride, dilation, inputs)
    fused = fuse(plain)
    for shape in ((3, inputs, 9, 7), (1, inputs, 1, 12)):  # packed for one, used for another
        images = torch.randn(shape)
        torch.testing.assert_close(fused(images.clone()), plain(images), atol=1e-4, rtol=1e-4)


@given(st.integers(1, 2), st.integers(1, 12), st.integers(1, 12), st.sampled_from([1, 128]))
def test_winograd_tiles_equal_a_convolution(images, rows, columns, fewest_for_onednn):
    plain, maps = fuse(plain_block()).mix, torch.randn(images, 4, rows, columns)
    with patch.multiple(kernels, WINOGRAD_CELLS=1, WINOGRAD_CHANNELS=fewest_for_onednn):
        torch.testing.assert_close(TiledMaps(plain)(maps), plain(maps), atol=1e-4, rtol=1e-4)


def test_no_shape_makes_onednn_convert_the_weights_in_each_call(capfd):
    layer = kernels.FusedConvolution(torch.nn.Conv2d(64, 512, 1), torch.nn.BatchNorm2d(512))
    images = [torch.rand(1, 64, *size) for size in ((2, 2), (7, 17), (10, 14), (40, 54), (54, 40))]
    for image in images:
        layer(image)
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        for image in images:
            layer(image)
    log = capfd.readouterr().out
    assert log.count("exec,cpu,convolution") == len(images) and "exec,cpu,reorder" not in log
    assert len(layer.packed._by_layout) < len(images)


corners = st.integers(-8, 130).map(lambda halves: halves / 2)


@given(st.lists(st.tuples(*[corners] * 4), min_size=1, max_size=5), st.sampled_from([1, 3, 14]))
def test_pooling_distinct_windows_equals_roi_pool(boxes, side):
    feature_map, boxes = torch.randn(3, 38, 59), torch.tensor(boxes)
    maxima, bins = pool_distinct(feature_map, boxes, side)
    assert torch.equal(maxima[bins].movedim(3, 1), roi_pool(feature_map[None], [boxes], side))


def test_bins_are_rounded_as_in_roi_pool_at_every_width():
    boxes = torch.tensor([[0.0, 0, right, 0] for right in range(300)])
    ramps = torch.arange(300.0) * torch.tensor([1, -1])[:, None, None]
    maxima, bins = pool_distinct(ramps, boxes, 14)
    assert torch.equal(maxima[bins].movedim(3, 1), roi_pool(ramps[None], [boxes], 14))


@pytest.mark.parametrize("side", [2, 4, 14])
@pytest.mark.parametrize("chunk", [1, 2, 9])
def test_both_heads_equal_the_plain_blocks(side, chunk):
    blocks = torch.nn.Sequential(plain_block(dilation=2, inputs=8), plain_block(dilation=2))
    feature_map = torch.rand(1, 8, 20, 30)
    boxes = torch.tensor([[0, 0, 480, 320], [40, 24, 100, 300], [7, 7, 8, 8.0]])
    expected = blocks(roi_pool(feature_map, [boxes], side, 1 / 16)).mean(dim=(2, 3))
    for kind in (Head, CpuHead):
        made = kind([*map(fuse, blocks)], side)(feature_map, boxes, chunk)
        torch.testing.assert_close(made, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("has_amx", [False, True])
def test_both_heads_stay_near_in_bfloat16(monkeypatch, has_amx):
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: has_amx)
    blocks = torch.nn.Sequential(plain_block(dilation=2, inputs=8), plain_block(dilation=2))
    feature_map = torch.rand(1, 8, 20, 30)
    boxes = torch.tensor([[0, 0, 480, 320], [40, 24, 100, 300], [7, 7, 8, 8.0]])
    expected = blocks(roi_pool(feature_map, [boxes], 14, 1 / 16)).mean(dim=(2, 3))
    for kind in (Head, CpuHead):
        made = kind([*map(fuse, blocks)], 14)(feature_map.bfloat16(), boxes, 2)
        assert made.dtype == torch.float32
        assert 1e-4 < (made - expected).norm() / expected.norm() < 0.01


def test_waiting_images_of_one_size_share_a_batch():
    images = [torch.full((1, 1, 1, width), float(row)) for row, width in enumerate([1, 2, 3, 2, 3])]
    shapes, started = [], threading.Event()

    def network(batch):
        shapes.append((len(batch), batch.shape[3]))
        started.set()
        while len(shapes) == 1 and len(batches._waiting) < 4:
            time.sleep(0.001)
        if batch.shape[3] == 3:
            raise MemoryError
        return batch + 10

    batches = SameSizeBatches(network)
    with ThreadPoolExecutor(5) as pool:
        futures = [pool.submit(batches, images[0])]
        started.wait()
        futures += [pool.submit(batches, image) for image in images[1:]]
    assert sorted(shapes) == [(1, 1), (2, 2), (2, 3)]
    assert all(torch.equal(futures[row].result(), images[row] + 10) for row in (0, 1, 3))
    assert all(isinstance(futures[row].exception(), MemoryError) for row in (2, 4))


@pytest.mark.parametrize("shape", [(8,), (3, 8), (2, 5, 8)])
def test_quicker_linear_layers_compute_the_same_under_the_same_names(shape, monkeypatch):
    monkeypatch.setattr(kernels, "LARGE_WEIGHT", 1)
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(8, 6), torch.nn.Linear(6, 4, bias=False))
    inputs, names = torch.randn(shape), list(network.state_dict())
    with torch.inference_mode():
        expected = network(inputs)
        speed_up_linear_layers(network)
        torch.testing.assert_close(network(inputs), expected)
    assert list(network.state_dict()) == names


def test_a_batch_that_ran_out_of_memory_is_freed_before_the_next_try():
    alive, found = weakref.WeakSet(), []

    def network(images):
        found.append(len(alive))
        alive.add(activations := images + 1)
        if len(found) < 3:
            raise torch.OutOfMemoryError
        return activations

    BackingOff(None, images=4)(lambda: SameSizeBatches(network)(torch.zeros(1, 1)))
    assert found == [0, 0, 0]


@pytest.mark.parametrize(
    ("said", "raised", "attempts"),
    [
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED", torch.OutOfMemoryError, 3),
        ("CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", torch.OutOfMemoryError, 3),
        ("CUDA error: out of memory", torch.OutOfMemoryError, 3),
        ("CUDA error: an illegal memory access was encountered", RuntimeError, 1),
    ],
)
def test_a_full_card_is_known_by_its_libraries_words(said, raised, attempts):
    def work():
        at_once.append(backing_off.images)
        raise RuntimeError(said)

    backing_off, at_once = BackingOff(None, 4), []
    with pytest.raises(RuntimeError) as caught:
        backing_off(work)
    assert caught.type is raised and at_once == [4, 2, 1][:attempts]
