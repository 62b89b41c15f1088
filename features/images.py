"""Decoding images."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from simmt.common.errors import InputError

MAX_PIXELS = 150_000_000


def load_image(path: Path) -> NDArray[np.uint8]:
    """[height, width, 3] RGB, upright by its EXIF tag.

    OpenCV decodes, as in the reference extractor. Pillow checks the file first, because OpenCV
    can fill the rest of a truncated picture with grey.
    """
    try:
        data = path.read_bytes()
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (1, 1))  # JPEG checks faster at its smallest scale
            image.load()
    except Image.DecompressionBombError:
        raise InputError(f"{path} has over {MAX_PIXELS:,} pixels. Scale it down.") from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is not an image. Replace or remove it.") from None
    except (OSError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the image {path} ({reason}). Replace it.") from None
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise InputError(f"OpenCV cannot decode {path}. Save it as JPEG or PNG.")
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), dtype=np.uint8)
