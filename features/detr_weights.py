"""Loading DETR strictly."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import DetrConfig, DetrForObjectDetection
from transformers.utils import logging

from simmt.common.errors import InputError, name_some
from simmt.features.hub import MODEL_FILES, locate_model


def load_detr(name: str) -> Any:
    """The model of that hub name, or in that folder."""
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
