import h5py
import numpy as np
import pytest
from torch.utils.data import DataLoader

from simmt.common.errors import InputError
from simmt.features import FeatureStore, Regions
from simmt.features.store import write_store
from tests.disk import room_for


def regions(count, seed=0, width=5):
    random = np.random.default_rng(seed)
    boxes = random.uniform(0, 3000, (count, 4)).astype(np.float32)
    return Regions(random.random((count, width)), (640, 480), boxes, np.arange(count))


IMAGES = {"b": regions(3), "none": regions(0), "a/ü 1": regions(50, 1), "007": regions(1, 2)}


@pytest.fixture
def path(tmp_path):
    write_store(tmp_path / "s.h5", IMAGES.items(), {"detector": "x"}, object_labels=["café"])
    return tmp_path / "s.h5"


def test_any_number_of_regions_by_id(path):
    store = FeatureStore(path)
    assert list(store) == list(IMAGES)
    assert (store.provenance, store.object_labels, store.width) == ({"detector": "x"}, ["café"], 5)
    for name, written in IMAGES.items():
        read = store[name]
        np.testing.assert_array_equal(read.features, written.features.astype("f2"), strict=True)
        np.testing.assert_array_equal(read.boxes, written.boxes, strict=True)
        np.testing.assert_array_equal(read.object_ids, written.object_ids)
        assert (read.attr_ids, read.object_confs, read.image_size) == (None, None, (640, 480))
    with pytest.raises(KeyError, match="no image '7'"):
        store["7"]


def test_the_same_input_gives_the_same_bytes(path):
    again = path.with_name("again.h5")
    write_store(again, IMAGES.items(), {"detector": "x"}, object_labels=["café"])
    assert again.read_bytes() == path.read_bytes()


@pytest.mark.filterwarnings("ignore:This process")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_loader_workers_read_a_store_that_the_parent_has_used(path, start):
    store, names = FeatureStore(path), list(IMAGES) * 20
    expected = [store[name].features for name in names]
    loader = DataLoader(store, None, sampler=names, num_workers=2, multiprocessing_context=start)
    for read, features in zip(loader, expected, strict=True):
        np.testing.assert_array_equal(read.features, features)
    np.testing.assert_array_equal(store["b"].features, expected[0])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (("a", regions(1)), "Two images"),
        (("b", regions(1, width=6)), "expected"),
        (("b", Regions(np.ones((1, 5)), (1, 1))), "expected"),
        (("b", Regions(np.full((1, 5), 1e6), (1, 1))), "overflow float16"),
        (("b", Regions(np.full((1, 5), np.nan), (1, 1))), "not finite"),
    ],
)
def test_a_failed_write_leaves_the_old_store(path, second, message):
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        write_store(path, [("a", regions(1)), second], {})
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("room", [100, 3_000_000, 14_750_000])
def test_a_full_disk_is_named_and_leaves_the_old_store(path, room):
    before = path.read_bytes()
    images = ((str(number), regions(36, width=2048)) for number in range(100))
    with pytest.raises(OSError, match=f"too large: '{path}'"), room_for(room):
        write_store(path, images, {})
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_files_that_cannot_be_read(path):
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 2
    with pytest.raises(InputError, match="newer"):
        FeatureStore(path)
    cut = path.with_name("cut.h5")
    cut.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        FeatureStore(cut)
    with pytest.raises(InputError, match="no feature store"):
        FeatureStore(path.with_name("absent.h5"))
