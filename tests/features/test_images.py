import io

import cv2
import numpy as np
import pytest
from PIL import Image

from simmt.common.errors import InputError
from simmt.features import images
from simmt.features.images import image_size, load_image
from tests.shared import SHARED, needs_shared

LEVELS = np.repeat(np.repeat([[40, 120, 200]], 16, axis=0), 16, axis=1).astype(np.uint8)
COLOURS = np.stack([LEVELS, 255 - LEVELS, np.full_like(LEVELS, 90)], axis=-1)


@pytest.mark.parametrize(
    ("mode", "name"),
    [("RGB", "a.JPG"), ("CMYK", "a.jpg"), ("P", "a.png"), ("RGBA", "a.png"), ("RGB", "a b.webp")],
)
def test_colour_forms(tmp_path, mode, name):
    image = Image.fromarray(COLOURS)
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / name, quality=98)
    assert np.abs(load_image(tmp_path / name).astype(int) - COLOURS).mean() < 4


@pytest.mark.parametrize("grey", [LEVELS, LEVELS.astype(np.uint16) * 257])
def test_grey_in_8_and_16_bits(tmp_path, grey):
    Image.fromarray(grey).save(tmp_path / "a.png")
    np.testing.assert_array_equal(load_image(tmp_path / "a.png"), np.stack([LEVELS] * 3, axis=-1))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
def test_exif_rotation_is_applied(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(COLOURS)).save(tmp_path / name, exif=exif)
    assert np.abs(load_image(tmp_path / name).astype(int) - COLOURS).mean() < 6
    assert image_size(tmp_path / name) == (48, 16)


def test_the_size_agrees_with_the_pixels_when_only_xmp_turns_them(tmp_path):
    Image.fromarray(COLOURS).save(path := tmp_path / "a.jpg", xmp=b'<x tiff:Orientation="6"/>')
    assert image_size(path) == load_image(path).shape[1::-1]


def test_colour_in_16_bits(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), COLOURS[..., ::-1].astype(np.uint16) * 257)
    np.testing.assert_array_equal(load_image(tmp_path / "a.png"), COLOURS)


@pytest.mark.parametrize("levels", [LEVELS.astype(np.uint16), LEVELS.astype(np.float32) / 255])
def test_deep_grey_of_unknown_range_is_not_read_as_black(tmp_path, levels):
    Image.fromarray(levels).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"a\.tif has grey levels .* Save it with 8 bits"):
        load_image(tmp_path / "a.tif")


@pytest.mark.parametrize("name", ["a.png", "a.webp"])
def test_a_clear_background_is_white(tmp_path, name):
    drawing = Image.new("RGBA", (2, 1))
    drawing.putpixel((0, 0), (0, 0, 0, 255))
    drawing.save(tmp_path / name, lossless=True)
    assert load_image(tmp_path / name).tolist() == [[[0, 0, 0], [255, 255, 255]]]


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "a.bmp")
    data = bytearray((tmp_path / "a.bmp").read_bytes())
    for side in (12_300, 60_000):  # Pillow has a limit of its own, between these
        data[18:26] = side.to_bytes(4, "little") * 2
        (tmp_path / "a.bmp").write_bytes(data)
        with pytest.raises(InputError, match="over 150,000,000 pixels"):
            load_image(tmp_path / "a.bmp")


def test_unreadable_images_are_named(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 255, (99, 99, 3), dtype=np.uint8)
    Image.fromarray(noise).save(whole := tmp_path / "whole.jpg")
    for content in (b"", b"text", whole.read_bytes()[:3000]):
        (tmp_path / "bad.jpg").write_bytes(content)
        with pytest.raises(InputError, match=r"bad\.jpg"):
            load_image(tmp_path / "bad.jpg")
    monkeypatch.setattr(images, "MAX_PIXELS", 9000)
    with pytest.raises(InputError, match="over 9,000 pixels"):
        load_image(whole)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize(("channels", "factor"), [(1, 16), (3, 1), (3, 4), (3, 16), (4, 1)])
def test_8_to_12_bits_stored_in_16_are_not_read_as_black(tmp_path, name, channels, factor):
    levels = np.dstack([LEVELS] * channels).astype(np.uint16) * factor
    cv2.imwrite(str(tmp_path / name), levels)
    with pytest.raises(InputError, match=rf"{name} has \w+ levels .* to {200 * factor} .* 8 bits"):
        load_image(tmp_path / name)


@pytest.mark.parametrize("dark", [COLOURS // 32, np.zeros_like(COLOURS, np.uint16)])
def test_a_picture_that_really_is_dark_is_read(tmp_path, dark):
    cv2.imwrite(str(tmp_path / "a.png"), dark[..., ::-1])
    np.testing.assert_array_equal(load_image(tmp_path / "a.png"), dark)


END = b"\xff\xd9"
TEXTURE = np.random.default_rng(0).integers(256, size=(60, 80, 3), dtype=np.uint8)
BUSY = Image.fromarray(TEXTURE).resize((320, 240))
MOSTLY_BLANK = BUSY.crop((-300, -400, 700, 600))  # optimised tables code this with many zeros
ENCODINGS = [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_rows": 1}]


def encoded(picture, kind="JPEG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def with_hole(data, start, length):
    return data[:start] + bytes(length) + data[start + length :]


def as_opencv_reads(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


@pytest.mark.parametrize("options", ENCODINGS)
@pytest.mark.parametrize("picture", [BUSY, BUSY.convert("L"), BUSY.convert("CMYK"), MOSTLY_BLANK])
def test_a_jpeg_that_lost_a_part_is_refused(tmp_path, picture, options):
    data = encoded(picture, **options)
    third = len(data) // 3
    for damaged in (
        with_hole(data, third, third),
        data[:third] + END,
        with_hole(data, third, len(data) - third - 2),
        with_hole(data, third, len(data) - third),
    ):
        (tmp_path / "a.jpg").write_bytes(damaged)
        with pytest.raises(InputError, match=r"a\.jpg .*Replace it"):
            load_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_hole_of_one_sector_is_found_wherever_it_is(tmp_path, kind):
    data = encoded(BUSY, kind)
    for start in range(700, len(data) - 600, len(data) // 150):
        (tmp_path / "a").write_bytes(with_hole(data, start, 512))
        with pytest.raises(InputError, match="Replace it"):
            load_image(tmp_path / "a")


@pytest.mark.parametrize("options", ENCODINGS)
@pytest.mark.parametrize("picture", [BUSY, MOSTLY_BLANK])
def test_a_whole_jpeg_keeps_its_pixels_however_it_is_padded(tmp_path, capsys, picture, options):
    data = encoded(picture, comment=bytes(999) + b"\xff\xda" + END, **options)
    for is_odd, padded in [
        (False, data),
        (False, data + bytes(999) + b"a video"),
        (True, data[:-2] + b"left over by a camera" + END),
        (True, data[:20] + b"junk" + data[20:]),
    ]:
        (tmp_path / "a.jpg").write_bytes(padded)
        np.testing.assert_array_equal(load_image(tmp_path / "a.jpg"), as_opencv_reads(data))
        assert ("a.jpg is used, but may be damaged" in capsys.readouterr().err) == is_odd


@pytest.mark.parametrize("end", [END, b""])
def test_zeros_after_the_last_pixel_are_no_hole(tmp_path, end):
    data = encoded(BUSY)
    (tmp_path / "a.jpg").write_bytes(data[:-2] + bytes(999) + end)
    np.testing.assert_array_equal(load_image(tmp_path / "a.jpg"), as_opencv_reads(data))


@needs_shared
def test_real_photographs_are_read_without_a_word(capsys):
    for path in sorted((SHARED / "data/photos-full").glob("*.jpg")):
        np.testing.assert_array_equal(load_image(path), as_opencv_reads(path.read_bytes()))
    assert not capsys.readouterr().err
