"""Finding damage in a JPEG. It has no checksum, and decoders make up the pixels that are lost."""

import re
from contextlib import suppress

import numpy as np
import simplejpeg

# libjpeg also complains of what changes no pixel, such as the padding that some cameras write.
LOST_DATA = re.compile(r"premature end of data|bad \w+ code|instead of RST|Inconsistent progr")
WRONG_LENGTH = re.compile(r"\d{3,} extraneous bytes|Premature end of JPEG file")
SEGMENT = re.compile(rb"\xff([^\x00\xff])(..)", re.DOTALL)  # a marker and a length
END_OF_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
START_OF_SCAN, END_OF_IMAGE = b"\xda", b"\xff\xd9"
HOLE = bytes(256)
ZEROS = re.compile(HOLE + b"+")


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
