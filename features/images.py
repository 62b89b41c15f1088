"""Decoding images."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from simmt.common.errors import InputError

MAX_PIXELS = 150_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "PPM")
QUARTER_TURNS = (5, 6, 7, 8)  # values of EXIF's orientation


def load_image(path: Path) -> NDArray[np.uint8]:
    """[height, width, 3] RGB, upright by its EXIF tag.

    OpenCV decodes JPEG, as in the reference extractor. Pillow checks the file first, because
    OpenCV can fill the rest of a truncated picture with grey.
    """
    with _opened(path) as image:
        if image.format not in ("JPEG", "MPO"):
            ImageOps.exif_transpose(image, in_place=True)
            return _rgb(image, path)
        image.draft(None, (1, 1))  # it checks faster at its smallest scale
        image.load()
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise InputError(f"OpenCV cannot decode {path}. Save it again as JPEG or PNG.")
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), dtype=np.uint8)


def image_size(path: Path) -> tuple[int, int]:
    """The width and height that `load_image` gives. A JPEG need not be decoded for them."""
    with _opened(path) as image:
        if image.format == "JPEG":
            exif = Image.Exif()  # `getexif` would add XMP's orientation, which OpenCV ignores
            exif.load(image.info.get("exif", b""))
            is_turned = exif.get(ExifTags.Base.Orientation) in QUARTER_TURNS
            return (image.height, image.width) if is_turned else image.size
    height, width, _ = load_image(path).shape
    return width, height


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            Image.open(file, formats=FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path} has over {MAX_PIXELS:,} pixels. Scale it down.") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is not an image that simmt reads. Save it as JPEG or PNG, or remove it."
        ) from None
    except Exception as error:  # on damaged files, Pillow's decoders raise errors of every kind
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the image {path} ({reason}). Replace it.") from None


def _rgb(image: Image.Image, path: Path) -> NDArray[np.uint8]:
    if image.mode.startswith(("I", "F")):  # Pillow would cut these off at 255
        levels = np.asarray(image)
        if image.mode == "F" or levels.min() < 0 or 0 < levels.max() < 256 or levels.max() > 65535:
            raise InputError(
                f"{path} has grey levels from {levels.min():g} to {levels.max():g} in over 8 bits, "
                "so its white is unknown. Save it with 8 bits."
            )
        image = Image.fromarray((levels >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return np.array(image.convert("RGB"))
    pixels = np.array(image.convert("RGBA"))
    pixels[pixels[..., 3] == 0] = 255  # encoders leave any colour under a wholly clear pixel
    return np.ascontiguousarray(pixels[..., :3])
