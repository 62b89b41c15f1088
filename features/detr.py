"""DETR's boxes, described by features pooled from its backbone."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from torch import Tensor, nn
from torchvision.ops import box_convert, nms
from transformers import DetrConfig, DetrForObjectDetection
from transformers.utils import logging

from simmt.common.errors import InputError, name_some
from simmt.features.extractor import (
    BaseExtractor,
    EncodedImage,
    box_means,
    numpy_regions,
    precision_on,
    resize,
    standardised,
    tensor_digest,
)
from simmt.features.hub import MODEL_FILES, locate_model
from simmt.features.kernels import (
    FusedBottleneck,
    FusedConvolution,
    FusedResNet,
    speed_up_linear_layers,
)
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings
from simmt.features.threads import running

SHORT_SIDE = 320
NMS_THRESHOLD = 0.7
TRIAL_SIDE = 64
PIXEL_MEAN = (0.485, 0.456, 0.406)
PIXEL_DEVIATION = (0.229, 0.224, 0.225)


class DetrExtractor(BaseExtractor):
    def __init__(self, settings: ExtractorSettings, device: torch.device) -> None:
        short_side = settings.short_side or SHORT_SIDE
        defaults = {
            "weights": settings.weights_name,
            "short_side": short_side,
            "long_side": settings.long_side or short_side * 5 // 3,
        }
        self.settings = settings.model_copy(update=defaults)
        self.device = device
        self.model = load_detr(settings.weights_name)
        labels = self.model.config.id2label
        self.object_labels = [labels[index] for index in range(len(labels))]
        tensors = self.model.state_dict()
        backbone: nn.Module = _LastMap(self.model.model.backbone.model)
        trial = torch.randn(1, 3, TRIAL_SIDE, TRIAL_SIDE, generator=torch.Generator())
        with torch.inference_mode():
            expected = backbone(trial)
        precision = precision_on(device, settings.precision)
        if fused := _fused_if_equal(self.model.model.backbone.model, trial, expected):
            backbone, self.in_bfloat16 = fused, precision == "bfloat16"
        elif settings.precision == "bfloat16":
            raise InputError(
                f"bfloat16 needs a plain bottleneck ResNet of timm, and {settings.weights_name} "
                "has another backbone. Choose the precision auto or float32."
            )
        else:  # release 85e7f57 fused some of these wrongly, and their features must not be reused
            tensors["plain backbone"] = torch.ones(1)
        self.weights_digest = tensor_digest(tensors)
        self.backbone = running(backbone, device, precision)
        self.stride = TRIAL_SIDE // expected.shape[-1]
        self.model.model.backbone = _AlreadyEncoded()
        self.model.to(device)  # what places and chooses the boxes stays in float32
        if device.type == "cpu":
            speed_up_linear_layers(self.model)

    @torch.inference_mode()
    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        assert self.settings.short_side and self.settings.long_side
        resized = resize(pixels, self.settings.short_side, self.settings.long_side)
        image = standardised(resized, self.device, PIXEL_MEAN, PIXEL_DEVIATION)
        maps = self.backbone(image, in_bfloat16=True) if self.in_bfloat16 else self.backbone(image)
        return EncodedImage(maps.float(), pixels.shape[1::-1], resized.shape[1::-1])

    @torch.inference_mode()
    def detect(self, image: EncodedImage) -> Regions:
        found = self.model(pixel_values=image.feature_map)
        confidences, labels = found.logits[0].softmax(dim=1)[:, :-1].max(dim=1)
        corners = box_convert(found.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1)
        boxes = corners * corners.new_tensor(image.image_size * 2)
        kept = nms(boxes, confidences, NMS_THRESHOLD)[: self.settings.regions]
        return numpy_regions(
            image.image_size,
            features=self._features(image, boxes[kept]),
            boxes=boxes[kept],
            object_ids=labels[kept],
            object_confs=confidences[kept],
        )

    @torch.inference_mode()
    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        given = torch.tensor(boxes, device=self.device)
        return numpy_regions(image.image_size, features=self._features(image, given), boxes=given)

    def _features(self, image: EncodedImage, boxes: Tensor) -> Tensor:
        return box_means(image.feature_map[0], image.to_input_pixels(boxes) / self.stride)


def load_detr(name: str) -> Any:
    """The model of that hub name, or in that folder, with none of its tensors missing."""
    folder = locate_model(name, "a DETR model")
    remedy = f"Give a DETR model's hub name, or a folder with its {' and '.join(MODEL_FILES)}."
    logging.set_verbosity_error()  # its loading report is checked below instead
    logging.disable_progress_bar()
    try:
        loaded: Any = DetrForObjectDetection.from_pretrained(
            folder, config=_config(folder), use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"Cannot load {name} as DETR ({error}). {remedy}") from None
    model, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} lacks the tensors {name_some(missing)}. {remedy}")
    return model.eval()


def _config(folder: Path) -> DetrConfig:
    """With the backbone spelt out. Given only its name, transformers may ask the hub about it."""
    saved, _ = DetrConfig.get_config_dict(folder)
    options = saved.pop("backbone_kwargs", None)
    if not saved.get("backbone_config"):
        name = saved.get("backbone")
        if name and not saved.get("use_timm_backbone", True):
            raise ValueError(
                f"its config.json only names the backbone {name}; load the model in transformers "
                "and save it again, which adds the backbone's own config"
            )
        if options:
            saved["backbone_config"] = {
                "model_type": "timm_backbone",
                "backbone": name or "resnet50",
                "output_stride": 16 if saved.get("dilation") else None,
                **options,
            }
    config: DetrConfig = DetrConfig.from_dict(saved)
    return config


class _AlreadyEncoded(nn.Module):
    """Stands where DETR's backbone was, so that detecting and pooling share one pass of it."""

    def forward(self, feature_map: Tensor, mask: Tensor) -> list[tuple[Tensor, Tensor]]:
        return [(feature_map, mask.bool())]


class _LastMap(nn.Module):
    """A backbone of timm or of transformers, as it is."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        maps = self.network(images)
        last: Tensor = getattr(maps, "feature_maps", maps)[-1]
        return last


def _fused_if_equal(network: nn.Module, trial: Tensor, expected: Tensor) -> FusedResNet | None:
    """Only timm's plain bottleneck ResNets give the same result when they are fused."""
    with suppress(AttributeError, RuntimeError, TypeError, ValueError):  # it has other layers
        fused = _fused_backbone(network)
        with torch.inference_mode():
            if (fused(trial) - expected).norm() <= 1e-3 * expected.norm():
                return fused
    return None


def _fused_backbone(resnet: Any) -> FusedResNet:
    blocks = [
        FusedBottleneck(
            [(block.conv1, block.bn1), (block.conv2, block.bn2), (block.conv3, block.bn3)],
            tuple(block.downsample) if block.downsample else None,
        )
        for stage in (resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4)
        for block in stage
    ]
    return FusedResNet(FusedConvolution(resnet.conv1, resnet.bn1), resnet.maxpool, blocks)
