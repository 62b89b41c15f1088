"""Simultaneous multimodal machine translation as one DVC pipeline."""

import time

__all__ = ["__version__"]
__version__ = "0.3.0"

IMPORTED_AT = time.time()  # before any other file of the package is read
