"""Simultaneous multimodal machine translation as one DVC pipeline."""

import time

__all__: list[str] = []

IMPORTED_AT = time.time()  # before any other file of the package is read
