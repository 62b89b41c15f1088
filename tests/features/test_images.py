import cv2
import numpy as np
import pytest
from PIL import Image

from simmt.common.errors import InputError
from simmt.features import images
from simmt.features.images import image_size, load_image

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
