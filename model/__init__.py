"""The translation model. It needs only torch, NumPy and safetensors."""

from simmt.common.errors import InputError
from simmt.model.stream import Stream, Translation
from simmt.model.translator import Translator

__all__ = ["InputError", "Stream", "Translation", "Translator"]
