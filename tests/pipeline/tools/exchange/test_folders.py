from pathlib import Path

import numpy as np
import pytest

from simmt.features import FeatureStore
from simmt.pipeline.tools.exchange import array_files
from tests.own_corpus import simmt

VECTORS = np.random.default_rng(0).random((4, 512), np.float32)
BOXES = np.float32([[0, 0, 60, 20 + row] for row in range(4)])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


class Planted:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def save_milvlg(name, count=4, **changes):
    arrays = {"x": VECTORS[:count], "bbox": BOXES[:count], "image_w": 60, "image_h": 40}
    arrays |= {"num_bbox": count, "info": {"objects": Planted()}, **changes}
    np.savez_compressed(f"in/{name}.npz", **{k: v for k, v in arrays.items() if v is not None})


def run_import(*options):
    return simmt("import", "in", "-o", "out.h5", *options)


def imported(*options):
    assert run_import(*options).failure == 0
    return FeatureStore("out.h5")


@pytest.mark.parametrize("turn", [np.array, np.transpose])
def test_milvlgs_files_keep_their_boxes_and_their_pickle_is_not_run(turn):
    for name, count in (("a", 0), ("b.jpg", 4), ("c", 1)):
        save_milvlg(name, count, x=turn(VECTORS[:count, :7]))
    for clutter in ("._a.npz", "README.txt"):
        Path("in", clutter).write_text("x")
    store = imported()
    assert {image: len(regions) for image, regions in store.items()} == {"a": 0, "b": 4, "c": 1}
    assert np.array_equal(store["b"].features, VECTORS[:, :7])
    assert np.array_equal(store["b"].boxes, BOXES) and store["b"].image_size == (60, 40)
    assert not Path("ran").exists()


@pytest.mark.parametrize("save", [np.save, np.savez])
@pytest.mark.parametrize(
    "array",
    [
        VECTORS,
        VECTORS.T,
        VECTORS[None],
        VECTORS.T.reshape(1, 512, 2, 2),
        np.vstack([VECTORS, np.zeros((3, 512))]),
    ],
    ids=["last", "first", "batch", "grid", "padded"],
)
def test_every_layout_gives_the_same_vectors(save, array):
    save("in/a", array)
    assert np.array_equal(imported()["a"].features, VECTORS)


def test_a_lone_vector_is_one_region_and_mixed_types_are_not_rounded():
    for row in range(12):
        np.save(f"in/{row:02}", VECTORS[0].astype("f2" if row < 11 else "f4"))
    assert np.array_equal(imported()["11"].features, VECTORS[:1])


def test_ambiguous_axes_need_the_flag():
    np.save("in/a", np.ones((1, 577, 192)))
    assert "577 or 192 values" in run_import().failure
    assert imported("--channels", "last").width == 192


def test_only_listed_files_are_read():
    save_milvlg("42")
    np.save("in/42_info", Planted())
    Path("list.txt").write_text("COCO_val2014_000000000042.jpg\nb.jpg\n")
    assert "1 listed images are not in the folder: b" in run_import("--images", "list.txt").err
    assert list(FeatureStore("out.h5")) == ["COCO_val2014_000000000042"]


def test_boxes_without_the_images_size_are_left_out():
    save_milvlg("a", image_h=None)
    assert "The boxes of 1 files are left out" in run_import().err
    assert FeatureStore("out.h5")["a"].boxes is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": None}, "has no array `x` or `features`"),
        ({"x": Planted()}, "never loaded"),
        ({"x": 3}, "has the shape []"),
        ({"x": VECTORS[:, :0]}, "has the shape [4, 0]"),
        ({"x": VECTORS[:, :9]}, "width 9"),
        ({"x": VECTORS * np.nan}, "features holds NaN"),
        ({"x": np.ones((40, 512))}, "for one image"),
        ({"bbox": BOXES[:3]}, "[3, 4] for 4 regions"),
        ({"image_w": 40, "image_h": 60}, "Swap image_w and image_h"),
        ({"image_w": np.nan}, "image_w is not a whole number"),
    ],
)
def test_a_bad_file_is_named(monkeypatch, changes, message):
    monkeypatch.setattr(array_files, "MAX_IMAGE_BYTES", 10_000)
    save_milvlg("a"), save_milvlg("b", **changes)
    failure = run_import().failure
    assert "in/b.npz" in failure and message in failure
    assert [path.name for path in Path().iterdir()] == ["in"]


def test_what_is_no_folder_of_features_is_explained():
    assert "has no .npy or .npz files" in run_import().failure
    save_milvlg("a")
    assert "name their folder" in simmt("import", "in/a.npz", "-o", "out.h5").failure
    assert "Give one kind" in run_import("in/a.npz").failure
    assert "one of the inputs" in simmt("import", "in", "-o", "in/a.npz").failure
    Path("in/b.npy").touch()
    assert "b.npy is damaged" in run_import().failure
