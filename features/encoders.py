"""An image encoder of timm or transformers: its grid, pooled vector or class posteriors."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from simmt.common.errors import InputError, first_line, name_some
from simmt.common.hardware import uses_bfloat16
from simmt.features.extractor import (
    BaseExtractor,
    EncodedImage,
    box_means,
    cell_boxes,
    numpy_regions,
    scaled,
    standardised,
    tensor_digest,
)
from simmt.features.hub import is_of_timm, locate_encoder
from simmt.features.kernels import speed_up_linear_layers
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings

CPU = torch.device("cpu")
# Black, red, green and blue show each channel's place, offset and factor.
PRIMARIES = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255]], dtype=np.uint8)
REMEDY = (
    "Name an image encoder on the Hugging Face hub, such as facebook/dinov2-small or "
    "timm/resnet50.a1_in1k, or a folder with such a model's files."
)


class EncoderExtractor(BaseExtractor):
    """The image is squeezed into a square, not cropped, so that the cells cover all of it."""

    object_labels = ()

    def __init__(self, settings: ExtractorSettings, device: torch.device) -> None:
        defaults = {"weights": settings.weights_name, "output": settings.output or "grid"}
        self.settings = settings = settings.model_copy(update=defaults)
        self.device = device
        try:
            folder = locate_encoder(settings.weights_name)
            self.backbone = (_of_timm if is_of_timm(folder) else _of_transformers)(folder, settings)
            self.settings = settings.model_copy(update={"short_side": self.backbone.side})
            scaling = self.backbone.scaling.identity
            tensors = self.backbone.network.state_dict() | {"pixel scaling": scaling}
            self.weights_digest = tensor_digest(tensors)
            self.backbone.network.eval().to(device)
            self._is_rounded = uses_bfloat16(settings.precision, device)
            for layer in self.backbone.network.modules() if self._is_rounded else ():
                if isinstance(layer, nn.Linear | nn.Conv2d):  # autocast would, for every image
                    layer.bfloat16()
            if device.type == "cpu" and not self._is_rounded:
                speed_up_linear_layers(self.backbone.network)
            trial = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
            first, second = (self.encode(trial).feature_map for _ in range(2))
        except InputError:
            raise
        except Exception as error:  # two libraries and hundreds of models share no base
            raise InputError(
                f"Cannot run {settings.weights} with these settings ({first_line(error)}). {REMEDY}"
            ) from None
        if not torch.allclose(first, second, atol=1e-4):
            raise InputError(f"{settings.weights} gives other features each time. Choose another.")
        if settings.grid and settings.grid > min(first.shape[2:]):
            raise InputError(
                f"{settings.weights} has only {min(first.shape[2:])} cells a side. Lower grid."
            )

    @torch.inference_mode()
    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        size = (self.backbone.side, self.backbone.side)
        resized = np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))
        given = self.backbone.scaling.apply(resized, self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._is_rounded):
            made = self.backbone.run(given).float()
        feature_map = made if made.dim() == 4 else made[:, :, None, None]
        return EncodedImage(feature_map, pixels.shape[1::-1], size)

    @torch.inference_mode()
    def detect(self, image: EncodedImage) -> Regions:
        cells = image.feature_map[0]
        if self.settings.grid:
            cells = functional.adaptive_avg_pool2d(cells, self.settings.grid)
        arrays = {"features": cells.flatten(1).T}
        if self.settings.has_boxes:
            arrays["boxes"] = cell_boxes(cells.shape[1], cells.shape[2], image.image_size)
        return numpy_regions(image.image_size, **arrays)

    @torch.inference_mode()
    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        given, cells = torch.tensor(boxes, device=self.device), image.feature_map[0]
        in_cells = scaled(given, image.image_size, (cells.shape[2], cells.shape[1]))
        return numpy_regions(image.image_size, features=box_means(cells, in_cells), boxes=given)


@dataclass(frozen=True)
class Scaling:
    """Turns pixels into the numbers that an encoder was trained on."""

    apply: Callable[[NDArray[np.uint8], torch.device], Tensor]  # to [1, 3, height, width]
    identity: Tensor  # stands for it in the digest of the weights


def standard_scaling(mean: Sequence[float], deviation: Sequence[float]) -> Scaling:
    apply = partial(standardised, mean=mean, deviation=deviation)
    return Scaling(apply, torch.tensor([*mean, *deviation]))


def scaling_of_processor(processor: Any, side: int) -> Scaling:
    """All that a processor of transformers does to a picture, but for changing its size.

    Where that is the standard scaling, ours is used, so that stored features stay valid to the bit.
    """
    steps = ("do_resize", "do_center_crop", "do_pad")
    skipped = {step: False for step in steps if getattr(processor, step, False)}

    def apply(pixels: NDArray[np.uint8], device: torch.device) -> Tensor:
        inputs = processor(Image.fromarray(pixels), return_tensors="pt", **skipped)
        image: Tensor = inputs["pixel_values"]
        return image.to(device, torch.float32)

    trial = np.resize(PRIMARIES, (side, side, 3))
    expected = apply(trial, CPU)
    mean, deviation = (getattr(processor, name, None) for name in ("image_mean", "image_std"))
    if isinstance(mean, Sequence) and isinstance(deviation, Sequence):
        standard = standard_scaling(mean, deviation)
        if torch.allclose(standard.apply(trial, CPU), expected, atol=1e-4):
            return standard
    # Whole numbers, so that the digest does not depend on a machine's rounding.
    return Scaling(apply, (expected.flatten(2)[..., : len(PRIMARIES)] * 1000).round().long())


@dataclass(frozen=True)
class Backbone:
    """One face for the two libraries' models."""

    network: nn.Module
    run: Callable[[Tensor], Tensor]  # to [batch, channels, rows, columns], or [batch, channels]
    side: int  # of its square input
    scaling: Scaling


def _of_timm(folder: Path, settings: ExtractorSettings) -> Backbone:
    import timm

    network: Any = timm.create_model(f"local-dir:{folder}", pretrained=True)
    config = network.pretrained_cfg
    side = settings.short_side or config["input_size"][-1]
    if side != config["input_size"][-1] and hasattr(network, "set_input_size"):
        network.set_input_size(img_size=(side, side))
    if settings.output == "posteriors" and not network.num_classes:
        raise InputError(f"{settings.weights} has no classes. Choose the output grid or pooled.")

    def run(images: Tensor) -> Tensor:
        if settings.output == "grid":
            layers = [-1 if settings.layer is None else settings.layer]
            (made,) = network.forward_intermediates(
                images, indices=layers, norm=True, stop_early=True, intermediates_only=True
            )
        elif settings.output == "pooled":
            made = network.forward_head(network.forward_features(images), pre_logits=True)
        else:
            made = network(images).softmax(dim=1)
        assert isinstance(made, Tensor)
        return made

    return Backbone(network, run, side, standard_scaling(config["mean"], config["std"]))


def _of_transformers(folder: Path, settings: ExtractorSettings) -> Backbone:
    import transformers

    transformers.logging.set_verbosity_error()  # its loading report is checked below instead
    transformers.logging.disable_progress_bar()
    classifies = settings.output == "posteriors"
    kind = transformers.AutoModelForImageClassification if classifies else transformers.AutoModel
    network, report = kind.from_pretrained(
        folder,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
        dtype="float32",
    )
    # A classifier's checkpoint may lack the pooler, and then its first token stands for the image.
    unpooled = {key for key in report["missing_keys"] if key.startswith("pooler.")}
    if missing := sorted(set(report["missing_keys"]) - unpooled):
        remedy = "Choose the output grid or pooled." if classifies else REMEDY
        raise InputError(f"{settings.weights} lacks the tensors {name_some(missing)}. {remedy}")
    if unpooled:
        network.pooler = None
    network = network if classifies else getattr(network, "vision_model", network)  # as of CLIP
    processor = transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    size = processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size
    own_side = size.get("height") or size["shortest_edge"]
    side = settings.short_side or own_side
    options = {"output_hidden_states": settings.layer is not None}
    if "interpolate_pos_encoding" in inspect.signature(network.forward).parameters:
        options["interpolate_pos_encoding"] = side != own_side

    def run(images: Tensor) -> Tensor:
        outputs = network(pixel_values=images, **options)
        made: Tensor
        if classifies:
            made = outputs.logits.softmax(dim=1)
        elif settings.output == "pooled":
            pooled = getattr(outputs, "pooler_output", None)
            made = outputs.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)
        elif settings.layer is None:
            made = _as_map(outputs.last_hidden_state)
        else:
            made = _as_map(outputs.hidden_states[settings.layer])
        return made

    return Backbone(network, run, side, scaling_of_processor(processor, side))


def _as_map(states: Tensor) -> Tensor:
    """Patches follow any class and register tokens."""
    if states.dim() == 4:
        return states
    side = math.isqrt(states.shape[1])
    return states[:, -(side**2) :].mT.reshape(len(states), -1, side, side)
