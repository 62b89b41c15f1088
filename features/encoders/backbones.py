"""One face for the two libraries' models."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from simmt.common.errors import InputError, name_some
from simmt.features.encoders.scaling import Scaling, scaling_of_processor, standard_scaling
from simmt.features.hub import is_of_timm, locate_encoder
from simmt.features.settings import ExtractorSettings

REMEDY = (
    "Name an image encoder on the Hugging Face hub, such as facebook/dinov2-small or "
    "timm/resnet50.a1_in1k, or a folder with such a model's files."
)


@dataclass(frozen=True)
class Backbone:
    network: nn.Module
    run: Callable[[Tensor], Tensor]  # to [batch, channels, rows, columns], or [batch, channels]
    side: int  # of its square input
    scaling: Scaling


def load_backbone(settings: ExtractorSettings) -> Backbone:
    folder = locate_encoder(settings.weights_name)
    return (_of_timm if is_of_timm(folder) else _of_transformers)(folder, settings)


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
