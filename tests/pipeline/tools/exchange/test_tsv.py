import base64
import gzip
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simmt.common.errors import InputError
from simmt.features import FeatureStore
from simmt.pipeline.tools.exchange import tsv
from simmt.pipeline.tools.exchange.rows import checked
from tests.own_corpus import simmt
from tests.shared import SHARED, needs_shared

BOXES = [[0, 0, 50, 20], [10, 5, 60, 40]]
FEATURES = [[0.1, 2, 3], [4, 5, 6]]


def encoded(values, dtype="<f4"):
    return base64.b64encode(np.array(values, dtype).tobytes()).decode()


def line(name="a", layout="lxmert", **changes):
    cells = {"img_id": name, "img_h": 40, "img_w": 60, "image_id": name, "image_h": 40}
    cells |= {"image_w": 60, "num_boxes": 2, "boxes": encoded(BOXES)}
    cells |= {"objects_id": encoded([1, 0], "<i8"), "objects_conf": encoded([0.5, 0.25])}
    cells |= {"attrs_id": encoded([7, 8], "<i8"), "attrs_conf": encoded([0.75, 0.125])}
    cells |= {"features": encoded(FEATURES), **changes}
    return "\t".join(str(cells[column]) for column in tsv.LAYOUTS[layout]) + "\n"


def run_import(folder, content, *options):
    (folder / "in.tsv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return simmt("import", folder / "in.tsv", "-o", folder / "out.h5", *options)


def imported(folder, content, *options):
    assert run_import(folder, content, *options).failure == 0
    return FeatureStore(folder / "out.h5")


@needs_shared
def test_the_published_rows_come_back_byte_for_byte(tmp_path):
    real = SHARED / "reference" / "butd"
    content = (real / "caffe-two-rows.tsv").read_bytes()
    store = imported(tmp_path, content, "--labels", real / "objects_vocab.txt")
    first = store["COCO_train2014_000000132417"]
    assert (first.image_size, first.features.shape) == ((500, 333), (36, 2048))
    assert store.object_labels[42] == "horse"
    simmt("export", store.path, "-o", tmp_path / "back.tsv")
    assert (tmp_path / "back.tsv").read_bytes() == content


@pytest.mark.parametrize("layout", tsv.LAYOUTS)
def test_each_layout_has_its_own_order_of_sides(tmp_path, layout):
    content = line("7", layout)
    assert content.startswith({"lxmert": "7\t40\t60\t", "caffe": "7\t60\t40\t"}[layout])
    regions = imported(tmp_path, content)["7"]
    assert (regions.image_size, regions.boxes.tolist()) == ((60, 40), BOXES)
    assert np.array_equal(regions.features, np.float32(FEATURES))
    assert (regions.attr_ids is None) == (layout == "caffe")
    simmt("export", tmp_path / "out.h5", "-o", tmp_path / "back.tsv", "--layout", layout)
    assert (tmp_path / "back.tsv").read_text() == content


OSCARS = np.float32([[*range(2048), 0.1, 0.2, 0.5, 1, 0.4, 0.8]] * 2)


def oscar_line(name, vectors):
    return f"{name}\t{json.dumps({'features': encoded(vectors), 'num_boxes': len(vectors)})}\n"


def vinvl_line(name, vectors):
    return f"{name}\t{len(vectors)}\t{encoded(vectors)}\n"


def quoted_oscar_line(name, vectors):
    cells = oscar_line(name, vectors).rstrip().replace('"', '""').split("\t")
    return '"' + '"\t"'.join(cells) + '"\t\r\n'


@pytest.mark.parametrize("write", [oscar_line, vinvl_line, quoted_oscar_line])
def test_oscars_vectors_stay_whole_and_give_their_boxes(tmp_path, write):
    store = imported(tmp_path, write("none", OSCARS[:0]) + write(7, OSCARS) + write(8, OSCARS[:1]))
    assert [len(regions) for regions in store.values()] == [0, 2, 1]
    assert np.array_equal(store["7"].features, OSCARS) and store["7"].image_size == (1, 1)
    assert np.allclose(store["8"].boxes, [[0.1, 0.2, 0.5, 1]])
    for other in (OSCARS[:, :2048], OSCARS + 5):
        regions = imported(tmp_path, write(7, other))["7"]
        assert np.array_equal(regions.features, other) and regions.boxes is None


CLEAN = line("é") + line("b", features=encoded(np.ones((2, 3))))
RESAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "csv on windows": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "header": "\t".join(tsv.LAYOUTS["lxmert"]) + "\n" + CLEAN,
    "stray tabs": CLEAN.replace("\n", "\t\t\n") + "\t\t\n",
    "quotes": "".join('"' + each.replace("\t", '"\t"') + '"\n' for each in CLEAN.splitlines()),
    "python 3 bytes": CLEAN.replace(encoded(BOXES), f"b'{encoded(BOXES)}'"),
    "file names": CLEAN.replace("é\t", "e\u0301.JPG\t"),
    "floats": CLEAN.replace("\t40\t", "\t40.0\t"),
    "exponents": CLEAN.replace("\t40\t", "\t4.0E+01\t"),
    "repeated": CLEAN + CLEAN,
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_file_gives_the_same_store(tmp_path, form):
    expected = imported(tmp_path, CLEAN).path.read_bytes()
    assert imported(tmp_path, RESAVED[form]).path.read_bytes() == expected


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (line("b")[:40], "has 5 tab-separated columns"),
        (line("b")[:-6], "features is not whole base64"),
        (line("b", num_boxes=3), "boxes has 32 bytes, which do not make 3 regions"),
        (line("b", num_boxes="two"), "num_boxes is 'two'"),
        (line("b", img_w="1.000"), "img_w is '1.000'"),
        (line("b", img_w="1e999"), "img_w is '1e999'"),
        (line("b", img_w=0), "img_w is '0'"),
        (line("b", img_w=40, img_h=60), "fit an image of 60x40, not 40x60"),
        (line("b", objects_id=encoded([1, 0], "<i4")), "do not make 2 regions of int64"),
        (line("b", objects_id=encoded([1, -1], "<i8")), "object_ids holds -1"),
        (line("b", boxes=encoded([[9, 9, 5, 5]] * 2)), "ends before it starts"),
        (line("b", features=encoded([[np.nan] * 3] * 2)), "features holds NaN"),
        (line("b", features=encoded(np.ones((2, 4)))), "width 4"),
        (line("b", "caffe"), "one detector at a time"),
        (line("a", features=encoded(np.ones((2, 3)))), "image a has other regions in"),
        (line(""), "is not an image's name"),
        (oscar_line("b", FEATURES)[:-9], "not whole JSON"),
        (vinvl_line("b", FEATURES)[:-6], "features is not whole base64"),
        ('b\t[{"class": "dog", "rect": [0, 0, 5, 5]}]', "not that of labels"),
        ('b\t{"num_boxes": null, "features": []}', "num_boxes is 'None'"),
    ],
)
def test_a_bad_row_is_named_and_the_old_store_stays(tmp_path, second, message):
    before = imported(tmp_path, CLEAN).path.read_bytes()
    failure = run_import(tmp_path, line() + "\n" + second).failure
    assert "in.tsv, line 3" in failure and message in failure
    assert (tmp_path / "out.h5").read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no image with regions"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
        (CLEAN.encode("latin-1"), "in UTF-8"),
        (b"PK\x03\x04 an archive", "is not a TSV"),
        (b"x" * 2000, "has over 1,000 characters"),
        (line(features=encoded([[1e6] * 3] * 2)), "overflow float16"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(tsv, "MAX_IMAGE_BYTES", 1000)
    assert message in run_import(tmp_path, content, "--dtype", "float16").failure


def test_columns_of_zeros_are_no_labels_and_an_image_may_have_no_regions(tmp_path):
    arrays = ("boxes", "features", *tsv.LABEL_COLUMNS)
    none = line("none", num_boxes=0, **dict.fromkeys(arrays, ""))
    zeros = line(attrs_id=encoded([0, 0], "<i8"), attrs_conf=encoded([0, 0]))
    store = imported(tmp_path, none + zeros)
    assert store["none"].features.shape == (0, 3)
    assert (store["a"].attr_ids, store["a"].object_ids.tolist()) == (None, [1, 0])


def test_labels_must_cover_the_classes(tmp_path):
    (tmp_path / "labels.txt").write_text("")
    assert "is empty" in run_import(tmp_path, line(), "--labels", tmp_path / "labels.txt").failure
    (tmp_path / "labels.txt").write_text("cat\n")
    failure = run_import(tmp_path, line(), "--labels", tmp_path / "labels.txt").failure
    assert "line 1 has object class 1, but --labels lists only 1" in failure


def test_a_list_picks_images_and_names_cocos_numbers(tmp_path):
    (tmp_path / "list.txt").write_text("COCO_val2014_000000000042.jpg#7\nb.jpg\n")
    content = "".join(line(name, "caffe") for name in ("41", "42.0", "b"))
    store = imported(tmp_path, content, "--images", tmp_path / "list.txt")
    assert list(store) == ["COCO_val2014_000000000042", "b"]


def test_a_large_file_is_never_held_whole(tmp_path):
    wide = encoded(np.ones((2, 20_000)))
    (tmp_path / "in.tsv").write_text("".join(line(n, features=wide) for n in range(100)))
    tracemalloc.start()
    done = simmt("import", tmp_path / "in.tsv", "-o", tmp_path / "out.h5")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "100 images" in done.out
    assert peak < (tmp_path / "in.tsv").stat().st_size / 3


CELLS = st.one_of(
    st.text(max_size=8),
    st.binary(max_size=32).map(lambda data: base64.b64encode(data).decode()),
    st.lists(st.floats(width=32), min_size=8, max_size=8).map(encoded),
    st.sampled_from(["", "0", "1", "-1", "9" * 30, "²", "b'", '"', ".", "/", "\0"]),
)


@given(
    st.sampled_from(list(tsv.LAYOUTS)),
    st.dictionaries(st.sampled_from(sum(tsv.LAYOUTS.values(), ())), CELLS, max_size=3),
)
def test_any_line_is_read_consistently_or_named(layout, changes):
    try:
        row = tsv.parse_line(line(layout=layout, **changes), "the place")
        rows = list(checked([row] if row else [], []))
    except InputError as error:
        assert str(error).startswith("the place")
        return
    for _, image, regions in rows:
        assert image and {len(array) for array in regions.arrays().values()} == {len(regions)}
        assert np.isfinite(regions.features).all()
