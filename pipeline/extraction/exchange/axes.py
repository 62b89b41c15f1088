"""Which axis of an image's array holds the channels, and its vectors once that is known."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmt.common.errors import InputError

# An axis this long holds channels, if the other end of the array is short enough for regions.
FEWEST_CHANNELS, MOST_REGIONS = 512, 200
NARROW_WIDTHS = (96, 128, 160, 192)  # of small encoders, whose cells may outnumber their channels


def evident_side(sides: tuple[int, ...]) -> str | None:
    """`first` or `last` for the shape of one image's array, or None where it may be either."""
    if len(sides) == 1:
        return "last"
    if len(sides) == 3 and (sides[0] == sides[1]) != (sides[1] == sides[2]):  # a square grid
        return "last" if sides[0] == sides[1] else "first"
    is_usual = sides[-1] > sides[0] and sides[-1] % 128 == 0  # regions, and then a round width
    if len(sides) == 2 and not is_usual and _may_be_width(*sorted(sides)):
        return None
    if sides[0] >= FEWEST_CHANNELS and max(sides[1:]) <= MOST_REGIONS:
        return "first"
    if sides[-1] >= FEWEST_CHANNELS and max(sides[:-1]) <= MOST_REGIONS:
        return "last"
    return None


def _may_be_width(shorter: int, longer: int) -> bool:
    """Networks have round widths, so a round number beside one that is not may be the width."""
    return shorter in NARROW_WIDTHS or (shorter % 16 == 0 and longer % 128 != 0)


def ambiguous(name: object, shape: tuple[int, ...], sides: tuple[int, ...]) -> InputError:
    return InputError(
        f"{name} has the shape {list(shape)}, so a region's vector may have "
        f"{sides[0]} or {sides[-1]} values. Say which with --channels first or --channels last."
    )


def as_vectors(array: NDArray[Any], is_first: bool) -> NDArray[Any]:
    """[regions, width]. float16 stays, and all else becomes float32."""
    vectors = np.moveaxis(array, 0, -1) if is_first else array
    is_half = array.dtype.kind == "f" and array.dtype.itemsize == 2
    with np.errstate(over="ignore", invalid="ignore"):  # what is not finite is named later
        return vectors.reshape(-1, vectors.shape[-1]).astype(np.float16 if is_half else np.float32)
