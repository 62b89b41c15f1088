import pytest
import torch
from torchvision.models.resnet import Bottleneck

from simmt.features.kernels import FusedBottleneck


@pytest.mark.parametrize("onednn", [True, False])
@pytest.mark.parametrize(("stride", "dilation", "inputs"), [(1, 1, 16), (2, 1, 8), (1, 2, 8)])
@torch.no_grad()
def test_a_fused_block_equals_the_plain_one(monkeypatch, onednn, stride, dilation, inputs):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", onednn)
    torch.manual_seed(0)
    shortcut = None
    if inputs != 16:
        convolution = torch.nn.Conv2d(inputs, 16, 1, stride, bias=False)
        shortcut = torch.nn.Sequential(convolution, torch.nn.BatchNorm2d(16))
    plain = Bottleneck(inputs, 4, stride, shortcut, dilation=dilation).eval()
    for name, tensor in plain.state_dict().items():
        if tensor.dim() == 1:
            tensor.uniform_(0.1 if "var" in name else -1, 1)
    layers = [(plain.conv1, plain.bn1), (plain.conv2, plain.bn2), (plain.conv3, plain.bn3)]
    fused = FusedBottleneck(layers, shortcut and tuple(shortcut))
    for shape in ((3, inputs, 9, 7), (1, inputs, 1, 12)):  # packed for one, used for another
        images = torch.randn(shape)
        torch.testing.assert_close(fused(images.clone()), plain(images), atol=1e-4, rtol=1e-4)
