"""Small DETR models with random weights, saved as different versions of transformers save them."""

import json

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

from simmt.common.errors import InputError
from simmt.features.detectors import open_extractor
from simmt.features.detr import PIXEL_DEVIATION, PIXEL_MEAN
from simmt.features.extractor import tensor_digest
from simmt.features.settings import ExtractorSettings

PIXELS = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
SMALL = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 4}
SMALL |= {"encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
RESNET = {"model_type": "resnet", "hidden_sizes": [8] * 4, "depths": [1] * 4}
RESNET |= {"embedding_size": 8, "out_features": ["stage4"]}
OPTIONS = {"in_chans": 3, "out_indices": [1, 2, 3, 4]}
NAMED = {"backbone": "resnet14t", "backbone_config": None, "use_timm_backbone": True}


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    monkeypatch.setattr(huggingface_hub.HfApi, "repo_exists", lambda *_: pytest.fail("It asked."))


def of_timm(name, **options):
    return {"model_type": "timm_backbone", "backbone": name, "out_indices": [1, 2, 3, 4], **options}


def saved(folder, backbone_config, changes):
    torch.manual_seed(0)
    config = transformers.DetrConfig(backbone_config=backbone_config, **SMALL)
    model = transformers.DetrForObjectDetection(config).eval()
    for name, tensor in model.model.backbone.state_dict().items():
        if tensor.dim() == 4:
            torch.nn.init.kaiming_normal_(tensor)
        elif name.endswith("weight"):  # timm starts each block switched off
            tensor.fill_(1)
    model.save_pretrained(folder)
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    return model


def opened(folder, **more):
    settings = ExtractorSettings(detector="detr", weights=str(folder), short_side=64, **more)
    return open_extractor(settings, torch.device("cpu"))


@pytest.mark.parametrize(
    ("backbone", "changes", "stride", "is_fused"),
    [
        (of_timm("resnet26"), NAMED | {"backbone": "resnet26", "backbone_kwargs": OPTIONS}, 32, 1),
        (
            of_timm("resnet26", output_stride=16),
            NAMED | {"backbone": "resnet26", "backbone_kwargs": OPTIONS | {"output_stride": 16}},
            16,
            1,
        ),
        (of_timm("resnet14t"), NAMED, 32, 0),
        (of_timm("resnet18"), {}, 32, 0),
        (of_timm("seresnet50"), {}, 32, 0),
        (RESNET, {"use_timm_backbone": False}, 32, 0),
    ],
)
def test_any_backbone_gives_the_plain_models_result(tmp_path, backbone, changes, stride, is_fused):
    model = saved(tmp_path, backbone, changes)
    extractor = opened(tmp_path)
    found = extractor.detect(image := extractor.encode(PIXELS))

    scaled = (PIXELS / 255 - PIXEL_MEAN) / PIXEL_DEVIATION
    inputs = torch.tensor(scaled, dtype=torch.float32).permute(2, 0, 1)[None]
    with torch.inference_mode():
        expected, _ = model.model.backbone(inputs, torch.ones(1, 64, 96))[-1]
        confidence = model(inputs).logits[0].softmax(1)[:, :-1].max()
    assert (image.feature_map - expected).norm() < 1e-4 * expected.norm()
    assert found.object_confs[0] == pytest.approx(float(confidence), abs=1e-3)
    assert extractor.stride == stride
    assert (extractor.weights_digest == tensor_digest(model.state_dict())) == is_fused


def test_a_backbone_that_is_not_fused_stays_in_float32(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    saved(tmp_path, RESNET, {"use_timm_backbone": False})
    assert not opened(tmp_path, precision="auto").in_bfloat16
    with pytest.raises(InputError, match="bfloat16 needs a plain bottleneck"):
        opened(tmp_path, precision="bfloat16")


def test_a_backbone_that_only_the_hub_can_describe_is_refused(tmp_path):
    saved(tmp_path, RESNET, NAMED | {"backbone": "some/resnet", "use_timm_backbone": False})
    with pytest.raises(InputError, match=r"only names the backbone some/resnet.*save it again"):
        opened(tmp_path)
