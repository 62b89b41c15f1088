import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import transformers
from PIL import Image

from simmt.common.errors import InputError
from simmt.features.detectors import open_extractor
from simmt.features.extractor import tensor_digest
from simmt.features.hub import is_encoder_downloaded, locate_encoder
from simmt.features.images import load_image
from simmt.features.settings import ExtractorSettings
from tests.shared import SHARED, needs_shared

DINO, RESNET = "facebook/dinov2-small", "timm/resnet50.a1_in1k"
PIXELS = np.random.default_rng(0).integers(256, size=(30, 60, 3), dtype=np.uint8)
SMALL = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
SMALL |= {"image_size": 32, "patch_size": 8}


def extract(pixels, **settings):
    settings = ExtractorSettings(**{"detector": "encoder"} | settings)
    extractor = open_extractor(settings, torch.device("cpu"))
    image = extractor.encode(pixels)
    return extractor.detect(image), extractor, image


@pytest.fixture(scope="module")
def square():
    """Of the models' own size, so that no resizing differs."""
    pixels = load_image(SHARED / "data/photos-full/109671650.jpg")
    return np.array(Image.fromarray(pixels).resize((224, 224)))


@needs_shared
@torch.inference_mode()
def test_dinov2_equals_the_librarys_own_use(square):
    folder = locate_encoder(DINO)
    inputs = transformers.AutoImageProcessor.from_pretrained(folder)(
        square, do_resize=False, return_tensors="pt"
    )
    plain = transformers.AutoModel.from_pretrained(folder)(**inputs)
    patches, _, _ = extract(square, weights=DINO)
    np.testing.assert_allclose(patches.features, plain.last_hidden_state[0, 1:], atol=2e-3)
    assert patches.boxes[17].tolist() == [14, 14, 28, 28]
    pooled, _, _ = extract(square, weights=DINO, output="pooled")
    np.testing.assert_allclose(pooled.features, plain.pooler_output, atol=2e-3)
    assert pooled.boxes is None


@needs_shared
@torch.inference_mode()
def test_resnet_gives_wmt17s_res4_grid_its_pooled_vector_and_posteriors(square):
    net = timm.create_model(f"local-dir:{locate_encoder(RESNET)}", pretrained=True).eval()
    config = timm.data.resolve_model_data_config(net) | {"crop_pct": 1.0}
    inputs = timm.data.create_transform(**config)(Image.fromarray(square))[None]
    res4 = net.layer3(net.layer2(net.layer1(net.maxpool(net.act1(net.bn1(net.conv1(inputs)))))))
    expected = {
        (196, 1024): ({"layer": 3}, res4[0].flatten(1).T),
        (1, 2048): ({"output": "pooled"}, net.layer4(res4).mean(dim=(2, 3))),
        (1, 1000): ({"output": "posteriors"}, net(inputs).softmax(dim=1)),
    }
    for shape, (settings, plain) in expected.items():
        found, _, _ = extract(square, weights=RESNET, **settings)
        assert found.features.shape == shape
        np.testing.assert_allclose(found.features, plain, atol=1e-3)


def saved(folder, model):
    model.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    torch.manual_seed(0)
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**SMALL, num_labels=5))
    return saved(tmp_path_factory.mktemp("vit"), model)


def test_cells_cover_the_picture_and_average_to_a_coarser_grid(classifier):
    fine, extractor, image = extract(PIXELS, weights=classifier)
    coarse, _, _ = extract(PIXELS, weights=classifier, grid=2)
    assert coarse.boxes.tolist() == [
        [0, 0, 30, 15],
        [30, 0, 60, 15],
        [0, 15, 30, 30],
        [30, 15, 60, 30],
    ]
    np.testing.assert_allclose(coarse.features[1], fine.features[[2, 3, 6, 7]].mean(0), atol=1e-5)
    given = extractor.pool(image, fine.boxes[[6]] * 0.1 + 0.9 * np.float32([37.5, 11.25] * 2))
    assert np.linalg.norm(fine.features - given.features, axis=1).argmin() == 6


def test_a_classifier_gives_posteriors_and_another_size_more_cells(classifier):
    found, _, _ = extract(PIXELS, weights=classifier, output="posteriors")
    assert found.features.shape == (1, 5) and found.features.sum() == pytest.approx(1)
    assert extract(PIXELS, weights=classifier, output="pooled")[0].features.shape == (1, 8)
    assert len(extract(PIXELS, weights=classifier, short_side=48, layer=1)[0]) == 36


def test_the_scaling_of_pixels_is_part_of_the_digest(tmp_path, classifier):
    copy = shutil.copytree(classifier, tmp_path / "copy")
    transformers.ViTImageProcessor(size=32, image_mean=[0.1] * 3).save_pretrained(copy)
    one, other = (extract(PIXELS, weights=str(each))[1] for each in (classifier, copy))
    assert one.weights_digest != other.weights_digest and one.settings.short_side == 32


def test_a_model_of_text_and_images_gives_its_image_side(tmp_path):
    config = transformers.CLIPConfig(text_config={**SMALL, "vocab_size": 9}, vision_config=SMALL)
    folder = saved(tmp_path, transformers.CLIPModel(config))
    assert extract(PIXELS, weights=folder)[0].features.shape == (16, 8)


def test_a_timm_transformer_takes_another_size(tmp_path):
    model = timm.create_model("test_vit")
    config = {"architecture": "test_vit", "pretrained_cfg": model.pretrained_cfg}
    (tmp_path / "config.json").write_text(json.dumps(config))
    safetensors.torch.save_file(model.state_dict(), tmp_path / "model.safetensors")
    assert len(extract(PIXELS, weights=str(tmp_path), short_side=48)[0]) == 9


def test_models_that_would_mislead_are_refused(tmp_path, classifier):
    shuffling = transformers.ViTMAEModel(transformers.ViTMAEConfig(**SMALL))
    headless = transformers.ViTModel(transformers.ViTConfig(**SMALL))
    for settings, message in [
        ({"weights": saved(tmp_path / "mae", shuffling)}, "other features each time"),
        ({"weights": saved(tmp_path / "vit", headless), "output": "posteriors"}, "lacks the"),
        ({"weights": classifier, "layer": 9}, "Cannot run"),
        ({"weights": classifier, "grid": 5}, "only 4 cells"),
        ({"weights": str(tmp_path)}, "is not an encoder"),
    ]:
        with pytest.raises(InputError, match=message):
            extract(PIXELS, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"detector": "detr", "grid": 2},
        {"detector": "encoder", "output": "pooled", "layer": 0},
        {"detector": "encoder", "precision": "int8"},
        {"detector": "noise", "weights": "a/b"},
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings):
    with pytest.raises(ValueError, match=r"[Dd]rop|Remove it"):
        ExtractorSettings(**settings)


def test_noise_is_standard_and_belongs_to_its_picture():
    one, again, other = (extract(p, detector="noise")[0] for p in (PIXELS, PIXELS, PIXELS // 2))
    assert np.array_equal(one.features, again.features) and one.features.shape == (36, 2048)
    assert abs(np.corrcoef(one.features.ravel(), other.features.ravel())[0, 1]) < 0.02
    assert (one.features.mean(), one.features.std()) == pytest.approx((0, 1), abs=0.02)
    assert (one.boxes[:, :2] <= one.boxes[:, 2:]).all() and (one.boxes[:, 2:] <= (60, 30)).all()


SQUARE = {"height": 32, "width": 32}


def mobilevit():
    sizes = {"hidden_sizes": [8] * 3, "neck_hidden_sizes": [8] * 7}
    return transformers.MobileViTModel(transformers.MobileViTConfig(image_size=32, **sizes))


def efficientnet():
    sizes = {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128}
    return transformers.EfficientNetModel(transformers.EfficientNetConfig(**sizes))


def vit():
    return transformers.ViTModel(transformers.ViTConfig(**SMALL))


@pytest.mark.parametrize(
    ("model", "family", "options", "is_standard"),
    [
        (vit, "ViT", {}, True),
        (vit, "CLIP", {"size": 32, "crop_size": SQUARE}, True),
        (vit, "ViT", {"do_normalize": False}, False),
        (vit, "ViT", {"do_rescale": False}, False),
        (vit, "ViT", {"rescale_factor": 1 / 127.5}, False),
        (mobilevit, "MobileViT", {"size": {"shortest_edge": 32}, "crop_size": SQUARE}, False),
        (efficientnet, "EfficientNet", {}, False),
        (efficientnet, "EfficientNet", {"include_top": False, "rescale_offset": True}, False),
        (efficientnet, "EfficientNet", {"include_top": False}, True),
    ],
)
def test_a_model_sees_what_its_processor_gives(tmp_path, model, family, options, is_standard):
    model().save_pretrained(tmp_path)
    processor = getattr(transformers, f"{family}ImageProcessor")(**{"size": SQUARE} | options)
    processor.save_pretrained(tmp_path)
    extractor = extract(PIXELS, weights=str(tmp_path))[1]
    network, seen = extractor.backbone.network, {}
    network.register_forward_pre_hook(lambda _, __, named: seen.update(named), with_kwargs=True)
    extractor.encode(square := np.resize(PIXELS, (32, 32, 3)))
    expected = processor(square, return_tensors="pt")["pixel_values"]
    np.testing.assert_allclose(seen["pixel_values"], expected, atol=1e-5)

    # Only features that were right may be found again under the first release's digest.
    plain = transformers.AutoModel.from_pretrained(tmp_path).state_dict()
    scaling = torch.tensor([*processor.image_mean, *processor.image_std])
    released = tensor_digest(plain | {"pixel scaling": scaling})
    assert (extractor.weights_digest == released) == is_standard


@pytest.mark.parametrize(("key", "is_enough"), [("architecture", True), ("model_type", False)])
def test_an_encoder_is_downloaded_only_with_all_it_needs(tmp_path, monkeypatch, key, is_enough):
    def cached(repo_id, filename, revision):
        return str(tmp_path / filename) if (tmp_path / filename).exists() else None

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    (tmp_path / "config.json").write_text(json.dumps({key: "vit"}))
    assert not is_encoder_downloaded("some/encoder")
    (tmp_path / "model.safetensors").touch()
    assert is_encoder_downloaded("some/encoder") == is_enough
    (tmp_path / "preprocessor_config.json").touch()
    assert is_encoder_downloaded("some/encoder")


def test_bfloat16_approximates_the_same_encoder(tmp_path):
    torch.manual_seed(0)
    folder = saved(tmp_path, transformers.ViTModel(transformers.ViTConfig(**SMALL)))
    (exact, one, _), (rounded, other, _) = (
        extract(PIXELS, weights=str(folder), precision=each) for each in ("float32", "bfloat16")
    )
    error = np.linalg.norm(rounded.features - exact.features) / np.linalg.norm(exact.features)
    assert 0 < error < 0.03 and one.weights_digest == other.weights_digest


@pytest.mark.parametrize(("is_there", "meant"), [(True, "bfloat16"), (False, "float32")])
def test_auto_rounds_only_where_the_hardware_has_bfloat16(tmp_path, monkeypatch, is_there, meant):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: is_there)
    folder = saved(tmp_path, transformers.ViTModel(transformers.ViTConfig(**SMALL)))
    auto, named = (
        extract(PIXELS, weights=str(folder), precision=each)[0] for each in ("auto", meant)
    )
    assert np.array_equal(auto.features, named.features)
