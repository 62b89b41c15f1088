"""Opening a detector by name."""

import importlib.util
from pathlib import Path

import torch

from simmt.common.errors import InputError
from simmt.features.extractor import Extractor
from simmt.features.noise import NoiseExtractor
from simmt.features.plugin import PluginExtractor
from simmt.features.settings import ExtractorSettings


def open_extractor(
    settings: ExtractorSettings, device: torch.device, workspace: Path = Path()
) -> Extractor:
    """Plugins, and weights with a relative path, are looked for in `workspace`."""
    if settings.is_plugin:
        return PluginExtractor(settings, device, workspace)
    if not (settings.weights and (local := workspace / settings.weights).exists()):
        return _built_in(settings, device)
    extractor = _built_in(settings.model_copy(update={"weights": str(local)}), device)
    extractor.settings = extractor.settings.model_copy(update={"weights": settings.weights})
    return extractor


def _built_in(settings: ExtractorSettings, device: torch.device) -> Extractor:
    # TF32, the default for convolutions on recent GPUs, keeps only three decimal digits.
    torch.backends.cudnn.allow_tf32 = False
    if settings.detector == "noise":
        return NoiseExtractor(settings, device)
    if settings.detector == "encoder":
        from simmt.features.encoders.extractor import EncoderExtractor

        return EncoderExtractor(settings, device)
    if settings.detector == "detr":
        if settings.precision == "int8":
            raise InputError("Only butd has int8. Choose the precision float32 or float16.")
        from simmt.features.detr import DetrExtractor

        return DetrExtractor(settings, device)
    if importlib.util.find_spec("detectron2") is None:
        raise InputError(
            "BUTD needs detectron2, which is not installed. Use `./run` from a clone of simmt, "
            "install detectron2 from conda-forge, or choose the detr detector."
        )
    from simmt.features.butd.extractor import ButdExtractor

    return ButdExtractor(settings, device)
