import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

from simmt.common.textfiles import write_lines
from simmt.features import FeatureStore, Regions
from simmt.features.drawing import COLOURS
from simmt.features.store import write_store
from simmt.pipeline.plan import paths
from tests.own_corpus import paint, simmt
from tests.shared import needs_shared
from tests.stores import BUTD

SHAPES = {"dot": (1, 1), "wide": (400, 20), "tall": (20, 400), "thread": (3000, 1)}


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paint(Path("my photos/a.png"))
    paint(Path("my photos/deep/b c.JPG"), 1)
    for clutter in ("Thumbs.db", "._a.png"):
        Path("my photos", clutter).write_text("x")


@pytest.fixture
def butd(small_checkpoint):
    return ("--weights", small_checkpoint)


@pytest.fixture(params=["butd", pytest.param("detr", marks=needs_shared)])
def detector(request):
    if request.param == "butd":
        return request.getfixturevalue("butd")
    return ("--detector", "detr", "--short-side", 64)


def extract(options, boxes=None, out="out.h5"):
    if boxes is not None:
        Path("boxes.json").write_text(json.dumps(boxes))
        options = (*options, "--boxes", "boxes.json")
    return simmt("extract", "my photos", "-o", out, "--dtype", "float32", *options)


def test_extract_takes_any_shape(detector):
    for name, size in SHAPES.items():
        paint(Path(f"my photos/{name}.png"), size=size)
    done = extract(detector)
    assert (done.failure, done.out) == (0, "out.h5: 6 images\n")
    store = FeatureStore("out.h5")
    for name, size in (SHAPES | {"a": (60, 40), "b c": (60, 40)}).items():
        regions = store[name]
        assert regions.image_size == size
        assert len(regions) and np.isfinite(regions.features).all()
        assert (regions.boxes >= 0).all() and (regions.boxes <= np.array(size * 2) + 0.01).all()
    assert not list(Path().glob(".*"))


def test_the_ports_rule_takes_any_shape_too(butd):
    for name, size in SHAPES.items():
        paint(Path(f"my photos/{name}.png"), size=size)
    assert not extract((*butd, "--selection", "port")).failure
    assert all(map(len, FeatureStore("out.h5").values()))


def test_fewer_regions_than_were_asked_for_are_mentioned(butd):
    for _ in ("extracted", "reused"):
        done = extract((*butd, "--proposals", 3, "--regions", 5))
        assert "2 of 2 images have fewer than the 5 regions" in done.err
    assert "fewer" not in extract((*butd, "--regions", 1)).err


def test_odd_boxes_keep_their_rows(detector):
    boxes = [[0, 10, 60, 40], [-20, 10, 90, 41], [30, 20, 30, 20], [60, 40, 60, 40]]
    done = extract(detector, {"a.png": boxes, "b c": []})
    assert not done.failure
    store = FeatureStore("out.h5")
    assert store["a"].boxes.tolist() == [boxes[0], boxes[0], *boxes[2:]]
    np.testing.assert_allclose(store["a"].features[1], store["a"].features[0], atol=1e-5)
    assert np.isfinite(store["a"].features).all()
    assert store["b c"].features.shape == (0, store.width)
    for remark in ("cut to fit: a.", "at its place: a.", "no regions: b c."):
        assert remark in done.err


def test_no_image_has_a_box(detector):
    assert not extract(detector, {"a": [], "b c": []}).failure
    assert [len(regions) for regions in FeatureStore("out.h5").values()] == [0, 0]


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[70, 0, 90, 10]], "image a: [70.0, 0.0, 90.0, 10.0] lies outside the 60x40 image"),
        ([[0, -9, 10, 0]], "lies outside"),
        ([[30, 30, 10, 10]], "ends before it starts"),
        ([[0.1, 0.2, 0.5, 1]], "not shares of the image"),
        ([["1", "2", "3", "4"]], "not four numbers"),
        (None, "not a list"),
    ],
)
def test_ambiguous_boxes_are_refused(butd, boxes, message):
    assert message in extract(butd, {"a": boxes}).failure
    assert not Path("out.h5").exists()


def test_boxes_are_in_the_pixels_of_the_upright_image(butd):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (60, 40)).save("my photos/turned.jpg", exif=exif)
    assert "2 images are not in boxes.json" in extract(butd, {"turned": [[0, 45, 50, 55]]}).err
    assert FeatureStore("out.h5")["turned"].boxes.tolist() == [[0, 45, 40, 55]]


def test_extract_refuses(butd):
    assert "is one of the inputs" in extract(butd, out="my photos/a.png").failure
    assert "nowhere does not exist" in simmt("extract", "nowhere", "-o", "out.h5").failure
    Path("empty").mkdir()
    assert "no images in empty" in simmt("extract", "empty", "-o", "out.h5").failure
    paint(Path("my photos/deep/a.jpg"))
    assert "share the id a" in extract(butd).failure


def test_show_draws_boxes_where_they_are(butd):
    extract(butd, {"a": [[6, 6, 30, 30], [36, 12, 54, 36]], "b c": []})
    assert simmt("show", "out.h5", "my photos/a.png").out == "a-regions.png\n"
    simmt("show", "out.h5", "my photos/a.png", "--top", 1, "-o", "top.png")
    both, top = Image.open("a-regions.png"), Image.open("top.png")
    first, second = map(ImageColor.getrgb, COLOURS[:2])
    assert both.size == (1000, 667)
    assert both.getpixel((100, 400)) == top.getpixel((100, 400)) == first
    assert both.getpixel((600, 400)) == second != top.getpixel((600, 400))
    assert not simmt("show", "out.h5", "my photos/deep/b c.JPG").failure


def test_no_label_hides_another(butd):
    extract(butd, {"a": [[6, 6, 50, 30]] * 9})
    for top in (1, 9):
        simmt("show", "out.h5", "my photos/a.png", "--top", top, "-o", f"{top}.png")
    one, nine = Image.open("1.png"), Image.open("9.png")
    above, below = (100, 80, 200, 99), (100, 502, 200, 520)
    assert one.crop(above) == nine.crop(above)
    assert one.crop(below) != nine.crop(below)


def test_show_finds_the_class_names_that_a_store_lacks():
    regions = Regions(np.ones((1, 2)), (60, 40), np.float32([[6, 6, 30, 30]]), np.array([1]))
    for name, labels in (("named.h5", ["cat", "dog"]), ("bare.h5", [])):
        write_store(Path(name), [("a", regions)], BUTD, object_labels=labels)

    def drawn(store, *options):
        done = simmt("show", store, "my photos/a.png", *options)
        return done.failure or (Path("a-regions.png").read_bytes(), done.err)

    named, (numbered, said) = drawn("named.h5"), drawn("bare.h5")
    assert numbered != named[0] and "simmt fetch labels" in said
    write_lines(Path("names.txt"), ["cat", "dog"])
    assert drawn("bare.h5", "--labels", "names.txt") == named
    write_lines(paths.BUTD_LABELS, ["cat", "dog"])
    assert drawn("bare.h5") == named
    write_lines(paths.BUTD_LABELS, ["cat"])
    assert "has 1 names, but bare.h5 has a class 1" in drawn("bare.h5")


def test_show_refuses(butd):
    extract(butd, {"a": [[6, 6, 30, 30]]})
    assert "has no image b c" in simmt("show", "out.h5", "my photos/deep/b c.JPG").failure
    assert "not a feature store" in simmt("show", "my photos/a.png", "out.h5").failure
    image = "my photos/a.png"
    assert "is one of the inputs" in simmt("show", "out.h5", image, "-o", image).failure
    assert "End its name in .png" in simmt("show", "out.h5", image, "-o", "a.jpg").failure


def test_a_store_is_kept_if_its_replacement_lacks_images(butd):
    for name in ("old", "new"):
        paint(Path(f"{name}/{name}.png"), len(name))
    Path(".s.h5.0123456789ab.partial").write_text("left by a kill")
    assert not simmt("extract", "old", "-o", "s.h5", *butd).failure
    assert "kept as s.replaced-1.h5" in simmt("extract", "new", "-o", "s.h5", *butd).err
    assert [list(FeatureStore(name)) for name in ("s.replaced-1.h5", "s.h5")] == [["old"], ["new"]]
    assert "kept as" not in simmt("extract", "old", "new", "-o", "s.h5", *butd).err
    assert not list(Path().glob(".*.partial"))
