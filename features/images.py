"""Decoding images, and refusing damaged ones.

A JPEG has no checksum, and decoders make up the pixels that are lost, so it is searched for damage.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from simmt.common.console import notice
from simmt.common.errors import InputError

MAX_PIXELS = 150_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "PPM")
QUARTER_TURNS = (5, 6, 7, 8)  # values of EXIF's orientation
LOWEST_WHITE = 4096  # of 16 bits: a file that stays below it probably uses only 8, 10 or 12

# libjpeg also complains of what changes no pixel, such as the padding that some cameras write.
LOST_DATA = re.compile(r"premature end of data|bad \w+ code|instead of RST|Inconsistent progr")
WRONG_LENGTH = re.compile(r"\d{3,} extraneous bytes|Premature end of JPEG file")
SEGMENT = re.compile(rb"\xff([^\x00\xff])(..)", re.DOTALL)  # a marker and a length
END_OF_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
START_OF_SCAN, END_OF_IMAGE = b"\xda", b"\xff\xd9"
HOLE = bytes(256)
ZEROS = re.compile(HOLE + b"+")


def load_image(path: Path) -> NDArray[np.uint8]:
    """[height, width, 3] RGB, upright by its EXIF tag.

    OpenCV decodes JPEG, as in the reference extractor. The file is checked first, because OpenCV
    makes up what a damaged picture lacks.
    """
    with _opened(path) as image:
        if image.format == "PNG":
            # Decoding ignores the checksums, though it does find a file that ends too early.
            with suppress(OSError), Image.open(path) as copy:
                copy.verify()
        if image.format not in ("JPEG", "MPO"):
            ImageOps.exif_transpose(image, in_place=True)
            return _rgb(image, path)
        data = path.read_bytes()
        _check_jpeg(image, data, path)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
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
        _check_white(levels, "grey", path)
        image = Image.fromarray((levels >> 8).astype(np.uint8))
    elif image.mode in ("RGB", "RGBA") and np.asarray(image)[..., :3].max() < LOWEST_WHITE >> 8:
        # Of colour in 16 bits, Pillow keeps the upper 8 and does not say so.
        deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        if deep is not None and deep.dtype == np.uint16:
            _check_white(deep, "colour", path)
    if not image.has_transparency_data:
        return np.array(image.convert("RGB"))
    pixels = np.array(image.convert("RGBA"))
    pixels[pixels[..., 3] == 0] = 255  # encoders leave any colour under a wholly clear pixel
    return np.ascontiguousarray(pixels[..., :3])


def _check_white(levels: NDArray[Any], kind: str, path: Path) -> None:
    lowest, highest = levels.min(), levels.max()
    if levels.dtype.kind == "f" or lowest < 0 or 0 < highest < LOWEST_WHITE or highest > 65535:
        raise InputError(
            f"{path} has {kind} levels from {lowest:g} to {highest:g} in over 8 bits, "
            "so its white is unknown. Save it with 8 bits."
        )


def _check_jpeg(image: Image.Image, data: bytes, path: Path) -> None:
    complaint = libjpeg_complaint(data)
    if has_lost_data(data, complaint):
        reason = complaint or "it has a hole that is filled with zeros"
        raise InputError(f"A part of the image {path} is lost ({reason}). Replace it.")
    if complaint:
        image.load()  # Pillow refuses a truncated file, which an earlier complaint can hide
        notice(f"{path} is used, but may be damaged ({complaint}). Check that it looks right.")


def libjpeg_complaint(data: bytes) -> str:
    """The first warning or error, if there is one. It decodes at the smallest scale, for speed."""
    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as error:
        return str(error)
    return ""


def has_lost_data(data: bytes, complaint: str) -> bool:
    """Whether it ends early, or has zeros where a download or a disk left a hole."""
    if LOST_DATA.search(complaint):
        return True
    start = _start_of_pixels(data)
    if (end := data.find(END_OF_IMAGE, start)) < 0:
        end = len(data)
    if not (zeros := ZEROS.search(data, start, end)):
        return False
    unpadded = data[: zeros.start() + 2] + END_OF_IMAGE  # sound data may end in a zero or two
    if zeros.end() == end and not LOST_DATA.search(libjpeg_complaint(unpadded)):
        return False
    if WRONG_LENGTH.search(complaint):
        return True
    # A small hole can decode to the right number of blocks by chance.
    is_in_first_scan = not END_OF_SCAN.search(data, start, zeros.start())
    return is_in_first_scan and _zeros_make_noise(data[:start])


def _start_of_pixels(data: bytes) -> int:
    position = 2
    while segment := SEGMENT.search(data, position):
        position = segment.start(2) + int.from_bytes(segment[2])
        if segment[1] == START_OF_SCAN:
            break
    return position


def _zeros_make_noise(header: bytes) -> bool:
    """A sound file has a long run of zeros only if its tables use them for a blank area."""
    with suppress(ValueError):
        return bool(np.ptp(simplejpeg.decode_jpeg(header + HOLE + END_OF_IMAGE, strict=False)))
    return False
