"""The translation model. Of the pipeline's libraries it needs only torch and safetensors."""

from simmt.common.errors import InputError
from simmt.model.translator import Stream, Translation, Translator

__all__ = ["InputError", "Stream", "Translation", "Translator"]
