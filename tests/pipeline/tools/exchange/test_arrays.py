import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch

from simmt.features import FeatureStore, Regions
from simmt.features.store import write_store
from tests.own_corpus import simmt

VECTORS = np.random.default_rng(0).random((3, 4, 512), np.float32)  # images, regions, width


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("list.txt").write_text("a.jpg\nb.jpg\nc.jpg\n")


def run_import(name, *options):
    return simmt("import", name, "--images", "list.txt", "-o", "out.h5", *options)


def imported(name, *options):
    assert run_import(name, *options).failure == 0
    return FeatureStore("out.h5")


def save(name, array):
    if name.endswith(".pth"):
        torch.save(torch.from_numpy(array), name)
    elif name.endswith(".npz"):
        np.savez_compressed(name, features=array, order=np.array([None] * len(array)))
    else:
        np.save(name, array)
    return name


@pytest.mark.parametrize("name", ["x.npy", "x.pth"])
@pytest.mark.parametrize(
    "array",
    [
        VECTORS,
        VECTORS.transpose(0, 2, 1),
        VECTORS.reshape(3, 2, 2, 512),
        VECTORS.transpose(0, 2, 1).reshape(3, 512, 2, 2),
        np.asfortranarray(VECTORS),
        VECTORS.astype(np.float64),
    ],
    ids=["last", "first", "grid last", "grid first", "fortran", "float64"],
)
def test_every_layout_gives_the_same_vectors(name, array):
    store = imported(save(name, array))
    assert np.array_equal([store[image].features for image in "abc"], VECTORS)
    assert store["a"].boxes is None


def test_one_vector_an_image_is_one_region_and_float16_stays():
    features = imported(save("x.npy", VECTORS[:, 0].astype(">f2")))["b"].features
    assert (features.shape, features.dtype) == ((1, 512), np.float16)


def test_an_ambiguous_shape_needs_the_flag():
    save("x.npy", VECTORS[:, :, :6])
    assert "4 or 6 values. Say which with --channels" in run_import("x.npy").failure
    assert imported("x.npy", "--channels", "first").width == 4
    assert imported("x.npy", "--channels", "last").width == 6


@pytest.mark.parametrize("sides", [(577, 192), (192, 577), (1024, 192), (3136, 96), (576, 64)])
def test_a_narrow_encoders_cells_are_not_taken_for_channels(sides):
    array = np.random.default_rng(0).random((3, *sides), np.float32)
    assert "Say which with --channels" in run_import(save("x.npy", array)).failure
    assert np.array_equal(imported("x.npy", "--channels", "last")["b"].features, array[1])


@pytest.mark.parametrize(
    ("regions", "width"), [(36, 2048), (196, 1024), (64, 2048), (144, 1024), (197, 768), (50, 2054)]
)
def test_the_usual_shapes_need_no_flag(regions, width):
    for sides in ((regions, width), (width, regions)):
        assert imported(save("x.npy", np.ones((3, *sides), np.float32))).width == width


def test_an_npz_that_looks_transposed_is_not_taken_for_pysimts():
    assert "--channels" in run_import(save("x.npz", VECTORS.transpose(0, 2, 1).copy())).failure
    assert imported("x.npz", "--channels", "first").width == 512


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.pth"])
@pytest.mark.parametrize("dtypes", [("float16", "float32"), ("float32", "float16")])
def test_an_earlier_import_does_not_decide_the_type(name, dtypes):
    for dtype in dtypes:
        features = imported(save(name, VECTORS), "--dtype", dtype)["b"].features
        assert features.dtype == dtype and np.array_equal(features, VECTORS[1].astype(dtype))


@pytest.mark.parametrize("dtypes", [("float16", "float32"), ("float32", "float16")])
def test_files_of_mixed_types_are_rounded_only_on_request(dtypes):
    arrays = [VECTORS.astype(dtype) for dtype in dtypes]
    Path("more.txt").write_text("d\ne\nf\n")
    both = (save("x.npy", arrays[0]), save("y.npy", arrays[1]), "--images", "more.txt")
    store = imported(*both)
    assert np.array_equal([each.features for each in store.values()], np.concatenate(arrays))
    assert store.provenance["dtype"] == "float32"
    assert imported(*both, "--dtype", "float16")["e"].features.dtype == np.float16


def test_zero_regions_are_padding_unless_kept():
    padded = VECTORS.copy()
    padded[0], padded[1, 1:] = 0, 0
    save("x.npy", padded.transpose(0, 2, 1))
    assert [len(each) for each in imported("x.npy").values()] == [0, 1, 4]
    assert [len(each) for each in imported("x.npy", "--keep-zeros").values()] == [4, 4, 4]


def test_splits_join_and_an_image_may_be_listed_twice():
    save("x.npz", VECTORS), save("y.npz", VECTORS[[2, 0]])
    Path("more.txt").write_text("c.jpg#1\nd.jpg#2\n")
    assert list(imported("x.npz", "y.npz", "--images", "more.txt")) == list("abcd")
    Path("more.txt").write_text("d\nc\n")
    failure = run_import("x.npz", "y.npz", "--images", "more.txt").failure
    assert "y.npz, row 1 (image c): image c has other regions in x.npz, row 2" in failure


def test_boxes_in_unknown_pixels_are_left_out():
    np.savez("x.npz", features=VECTORS, boxes_and_areas=np.full((3, 4, 5), 30.0))
    assert "(boxes_and_areas) is left out" in run_import("x.npz").err
    assert FeatureStore("out.h5")["a"].boxes is None


class Planted:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def damaged(name, change):
    path = Path(save(name, VECTORS))
    path.write_bytes(change(path.read_bytes()))


def with_nan():
    array = VECTORS.copy()
    array.view(np.uint32)[1, 2, 0] = 0xFF8A217A  # a signalling NaN, on which NumPy warns
    return array


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("x.npy", lambda n: save(n, VECTORS[:2]), "has 2 rows but list.txt names 3"),
        ("x.npy", lambda n: save(n, with_nan()), "row 1 (image b): features holds NaN"),
        ("x.npy", lambda n: save(n, np.ones(3)), "has the shape [3]"),
        ("x.npy", lambda n: save(n, np.array([[Planted()]] * 3)), "never loaded"),
        ("x.npy", lambda n: damaged(n, lambda data: data[:-9]), "ends in row 2 of 3"),
        ("x.npy", lambda n: damaged(n, lambda data: data * 2), "goes on after its array"),
        ("x.npy", lambda n: damaged(n, lambda data: data[:30]), "is damaged"),
        ("x.npz", lambda n: damaged(n, lambda data: data[:900]), "is damaged"),
        ("x.npz", lambda n: damaged(n, lambda d: d[:900] + b"??" + d[902:]), "is damaged"),
        ("x.npz", lambda n: damaged(n, lambda data: data[:900] + data[902:]), "is damaged"),
        ("x.npz", lambda n: np.savez(n, VECTORS), "has no array `features`, only arr_0"),
        ("x.npz", lambda n: save(n, np.array([[Planted()]] * 3)), "never loaded"),
        ("x.npz", lambda n: np.savez(n, features=VECTORS, attrs_id=np.ones((3, 5))), "[3, 5]"),
        ("x.npz", lambda n: np.savez(n, features=VECTORS, attrs_id=VECTORS[..., 0]), "not whole"),
        ("x.pth", lambda n: torch.save(Planted(), n), "never loaded"),
        ("x.pth", lambda n: torch.save([1], n), "holds a list"),
        ("x.pth", lambda n: damaged(n, lambda data: data[:900]), "is damaged"),
        ("x.npy", lambda n: None, "There is no file"),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_bad_array_is_explained_and_none_of_its_code_runs(name, write, message):
    write(name)
    failure = run_import(name).failure
    assert name in failure and message in failure
    assert not Path("ran").exists() and not Path("out.h5").exists()


def test_an_array_needs_its_list():
    assert "--images LIST" in simmt("import", save("x.npy", VECTORS), "-o", "out.h5").failure


def test_only_a_name_or_the_same_values_make_the_same_detector():
    def digest(array, *options):
        return imported(save("x.npy", array), *options).provenance["weights_digest"]

    assert digest(VECTORS) == digest(VECTORS.transpose(0, 2, 1)) != digest(VECTORS + 1)
    assert digest(VECTORS, "--detector", "mine") == digest(VECTORS + 1, "--detector", "mine")


@pytest.fixture
def store():
    def regions(row):
        boxes, ids = np.float32([[10, 10, 50, 20]] * (row + 1)), np.arange(row + 1)
        return Regions(VECTORS[row, : row + 1], (100, 40), boxes, ids)

    write_store(Path("in.h5"), zip("abc", map(regions, range(3)), strict=True), {}, "float32")
    return FeatureStore("in.h5")


@pytest.mark.parametrize("name", ["x.npz", "x.npy", "x.pth"])
def test_an_export_comes_back(store, name):
    assert simmt("export", "in.h5", "-o", name).failure == 0
    assert {*map(str, Path().iterdir())} == {"in.h5", "list.txt", name, f"{name}.images.txt"}
    simmt("import", name, "--images", f"{name}.images.txt", "-o", "out.h5")
    for image, regions in zip(store, FeatureStore("out.h5").values(), strict=True):
        assert np.array_equal(regions.features, store[image].features)
        if name == "x.npz":
            assert np.allclose(regions.boxes, [0.1, 0.25, 0.5, 0.5])
            assert regions.image_size == (1, 1)
            assert np.array_equal(regions.object_ids, store[image].object_ids)


def test_an_export_follows_the_list_as_pysimt_reads_it(store):
    Path("lines.txt").write_text("c\na\nc\n")
    simmt("export", "in.h5", "-o", "x.npz", "--images", "lines.txt")
    simmt("export", "in.h5", "-o", "x.npy", "--images", "lines.txt", "--channels", "first")
    expected = VECTORS[[2, 0, 2], :3]
    expected[1, 1:] = 0
    with np.load("x.npz") as loaded:
        assert np.array_equal(loaded["features"], expected) and len(loaded["order"]) == 3
    assert np.array_equal(np.load("x.npy"), expected.transpose(0, 2, 1))


def test_what_cannot_be_exported_is_explained(store):
    Path("lines.txt").write_text("z\n")
    assert "lacks z" in simmt("export", "in.h5", "-o", "x.npy", "--images", "lines.txt").failure
    assert "no known format" in simmt("export", "in.h5", "-o", "x.csv").failure
    assert "one of the inputs" in simmt("export", "in.h5", "-o", "in.h5").failure
    imported(save("x.npy", VECTORS))
    assert "has no boxes" in simmt("export", "out.h5", "-o", "x.tsv").failure


@pytest.mark.parametrize("name", ["x.npy", "x.npz"])
def test_a_large_array_is_never_held_whole(name):
    large = np.ones((150, 16, 2048), np.float32)
    Path("list.txt").write_text("".join(f"{row}\n" for row in range(len(large))))
    save(name, large)
    tracemalloc.start()
    assert len(imported(name)) == len(large)
    assert simmt("export", "out.h5", "-o", name).failure == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large.nbytes / 3
