import numpy as np
import pytest
from PIL import Image

from simmt.common.errors import InputError
from simmt.features import images
from simmt.features.images import load_image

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


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(COLOURS)).save(tmp_path / "a.jpg", exif=exif, quality=98)
    assert np.abs(load_image(tmp_path / "a.jpg").astype(int) - COLOURS).mean() < 4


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
