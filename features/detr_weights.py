"""Loading DETR strictly."""

from typing import Any

from safetensors import SafetensorError
from transformers import DetrForObjectDetection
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
            folder, use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"Cannot load {name} as DETR ({error}). {remedy}") from None
    model, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} lacks the tensors {name_some(missing)}. {remedy}")
    return model.eval()
