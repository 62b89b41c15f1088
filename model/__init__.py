"""The translation model. It needs only torch, NumPy, safetensors and sacremoses."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from simmt.common.errors import InputError

if TYPE_CHECKING:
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
_HOMES = ("stream", "translator", "text.writer", "text.translator", "describer")

# Otherwise ONNX Runtime reports its use to Microsoft. It reads this when it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    """Torch takes seconds to load, and the settings, policies and vocabularies need none."""
    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{home}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
