"""The translation model. It needs only torch, NumPy and safetensors."""

from simmt.common.errors import InputError
from simmt.model.describer import Describer, Description
from simmt.model.stream import Stream, Translation
from simmt.model.text.translator import TextStream, TextTranslator
from simmt.model.text.writer import Piece, TextTranslation
from simmt.model.translator import Translator

__all__ = [
    "Describer",
    "Description",
    "InputError",
    "Piece",
    "Stream",
    "TextStream",
    "TextTranslation",
    "TextTranslator",
    "Translation",
    "Translator",
]
