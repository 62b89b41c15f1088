import pytest

from simmt.pipeline.corpus.image_files import find_images

FILES = ["a.jpg", "a.heic", "IMG_1.HEIC", "b.avif", "c.jxl", "._d.heic", "captions.txt"]


@pytest.mark.parametrize(
    ("wanted", "named"),
    [
        (None, ["IMG_1.HEIC", "b.avif", "c.jxl"]),
        ({"a", "b", "IMG_1.HEIC"}, ["IMG_1.HEIC", "b.avif"]),
        ({"a"}, []),
    ],
)
def test_pictures_of_other_formats_are_named_where_they_are_missed(tmp_path, capsys, wanted, named):
    for name in FILES:
        (tmp_path / name).write_text(name)
    assert find_images([tmp_path], wanted) == {"a": tmp_path / "a.jpg"}
    said = capsys.readouterr().err
    assert [name for name in FILES if name in said] == named
    assert ("Convert them to JPEG or PNG" in said) == bool(named)
