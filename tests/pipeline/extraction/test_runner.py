from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from simmt.common.atomic import write_text
from simmt.common.errors import InputError
from simmt.features import FeatureStore
from simmt.features.detectors import open_extractor
from simmt.features.extractor import precision_on
from simmt.features.for_model import Detector
from simmt.features.regions import as_boxes
from simmt.features.settings import ExtractorSettings
from simmt.model.folder import check_same_detector
from simmt.pipeline.extraction import finished_work
from simmt.pipeline.extraction.own_images import features_for_model, read_box_file
from simmt.pipeline.extraction.runner import Extraction, GivenBoxes
from tests.plans import machine_of


def paint(path, seed, shape=(40, 60)):
    pixels = np.random.default_rng(seed).integers(0, 255, (*shape, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path)
    return path


@pytest.fixture
def images(tmp_path):
    shapes = {"a": (40, 60), "b": (90, 50), "c": (64, 64)}
    return {n: paint(tmp_path / f"{n}.png", i, shapes[n]) for i, n in enumerate(shapes)}


@pytest.fixture
def extraction(small_checkpoint, tmp_path):
    """Makes extractors with a work cache, whose `passes` has an entry for each backbone run."""

    def make(work="work", variables={}, **settings):  # noqa: B006
        settings = ExtractorSettings(weights=str(small_checkpoint), **settings)
        extractor = open_extractor(settings, torch.device("cpu"))
        machine, passes = machine_of(tmp_path, SIMMT_WORK=work, **variables), []
        encode, extractor.encode = extractor.encode, lambda p: passes.append(1) or encode(p)
        into = partial(Extraction, extractor, "float32", machine)
        return SimpleNamespace(
            passes=passes,
            into=into,
            detect=lambda images, out, given: into(out).detect(images, given),
            pool=lambda images, out, given, origin: into(out).pool(images, given, origin),
        )

    return make


def test_an_images_features_do_not_depend_on_the_others(extraction, images, tmp_path):
    extraction("one").detect({"b": images["b"]}, tmp_path / "alone.h5", {})
    extraction("two").detect(images, tmp_path / "all.h5", {})
    alone, among = FeatureStore(tmp_path / "alone.h5"), FeatureStore(tmp_path / "all.h5")
    np.testing.assert_allclose(alone["b"].features, among["b"].features, atol=1e-5)
    assert among.provenance["settings"]["short_side"] == 64
    assert among.object_labels == ["cat", "dog", "<b>"]


def test_only_new_work_is_done(extraction, images, tmp_path):
    out, run = tmp_path / "out.h5", extraction()
    run.detect(images, out, {})
    first = out.read_bytes()
    run.detect(images, out, {})
    assert (len(run.passes), out.read_bytes()) == (3, first)
    paint(images["a"], seed=9)
    run.detect(images, out, {})
    assert len(run.passes) == 4
    other = extraction(regions=5)
    other.detect(images, out, {})
    assert (len(other.passes), len(FeatureStore(out)["a"])) == (3, 5)


def test_the_store_that_is_replaced_stands_in_for_a_lost_work_cache(extraction, images, tmp_path):
    out, given = tmp_path / "out.h5", {name: GivenBoxes(as_boxes([0, 0, 9, 9])) for name in "abc"}
    extraction("theirs").detect({name: images[name] for name in "ab"}, out, {})
    ours = extraction("ours")
    ours.detect(images, out, {})
    assert len(ours.passes) == 1
    extraction("fresh").detect(images, tmp_path / "fresh.h5", {})
    assert out.read_bytes() == (tmp_path / "fresh.h5").read_bytes()
    ours.pool(images, out, given, "digest")
    assert len(ours.passes) == 4


def test_the_chunk_size_changes_no_key(extraction, tmp_path):
    usual = extraction().into(tmp_path / "out.h5")
    other = extraction(variables={"SIMMT_CHUNK": "2"}).into(tmp_path / "out.h5")
    assert other.extractor.chunk == 2 != usual.extractor.chunk
    assert other.finished.keys == usual.finished.keys


@pytest.mark.parametrize(
    "settings",
    [
        *({"detector": "detr", "selection": "port"}, {"detector": "encoder", "proposals": 5}),
        {"detector": "noise", "short_side": 99},
    ],
)
def test_a_setting_that_the_detector_would_ignore_is_refused(settings):
    with pytest.raises(ValueError, match=f"{settings['detector']} would ignore it"):
        ExtractorSettings(**settings)


def test_a_store_that_recorded_an_ignored_setting_stays_of_use(images, tmp_path, capsys):
    def extract(settings, work):
        extractor, out = open_extractor(settings, torch.device("cpu")), tmp_path / "out.h5"
        Extraction(extractor, "float32", machine_of(tmp_path, SIMMT_WORK=work), out).detect(
            images, {}
        )
        return FeatureStore(out).provenance

    usual = ExtractorSettings(detector="noise")
    released = extract(usual.model_copy(update={"selection": "port", "long_side": 9}), "theirs")
    check_same_detector(released, extract(usual, "ours"))
    assert "0 images extracted, 3 reused" in capsys.readouterr().err
    assert len(features_for_model(images["a"], tmp_path, released, None, torch.device("cpu"))) == 36


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_gold_boxes_are_scaled_and_share_the_backbone_pass(
    extraction, images, tmp_path, capsys, precision
):
    given = {name: GivenBoxes(as_boxes([[0, 100, 300, 200]]), (600, 200)) for name in "ab"}
    run = extraction(precision=precision)
    run.detect(images, tmp_path / "detected.h5", given)
    run.pool(images, tmp_path / "gold.h5", given, "digest")
    assert len(run.passes) == 3
    assert capsys.readouterr().err.count("scaled to fit") == 1
    store = FeatureStore(tmp_path / "gold.h5")
    assert {name: store[name].boxes.tolist() for name in store} == {
        "a": [[0, 20, 30, 40]],
        "b": [[0, 45, 25, 90]],
    }
    # Which stage pools them depends on whether `align` ran before `detected_features`.
    extraction("fresh", precision=precision).pool(images, tmp_path / "fresh.h5", given, "digest")
    assert (tmp_path / "fresh.h5").read_bytes() == (tmp_path / "gold.h5").read_bytes()


def test_an_unreadable_image_is_named_and_the_rest_kept(extraction, images, tmp_path):
    images["a"].write_text("oops")
    run = extraction()
    with pytest.raises(InputError, match=r"1 of 3 images failed.*a\.png"):
        run.detect(images, tmp_path / "out.h5", {})
    assert not (tmp_path / "out.h5").exists()
    paint(images["a"], 0)
    run.detect(images, tmp_path / "out.h5", {})
    assert len(run.passes) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": [[1, 2, 3, 4]],}', "line 1"),
        ("[[1, 2, 3, 4]]", "does not map"),
        ('{"a": [1, 2, 3, 4]}', "not four numbers"),
        ('{"a": [[1, 2, 3, NaN]]}', "not four numbers"),
        ('{"a": [[50, 50, 10, 10]]}', "not a width and height"),
        ('{"a": [], "a.jpg": []}', "twice"),
        ('{"z": []}', "none of these images"),
    ],
)
def test_bad_box_files(tmp_path, text, message):
    (tmp_path / "boxes.json").write_text(text)
    with pytest.raises(InputError, match=f"boxes.json.*{message}"):
        read_box_file(tmp_path / "boxes.json", ["a"])


def with_little_memory(extractor, regions):
    """Its head fails as a full GPU would, with more than so many regions under way."""
    head, under_way = extractor.head, []

    def limited(feature_map, boxes, chunk):
        under_way.append(chunk)
        try:
            if sum(under_way) > regions:
                raise torch.OutOfMemoryError
            return head(feature_map, boxes, chunk)
        finally:
            under_way.remove(chunk)

    extractor.head = limited


def test_a_full_gpu_makes_it_back_off_and_go_on(extraction, images, tmp_path, capsys):
    extraction("roomy").detect(images, tmp_path / "roomy.h5", {})
    tight = extraction("tight", {"SIMMT_WORKERS": "4", "SIMMT_CHUNK": "16"}).into(tmp_path / "t.h5")
    with_little_memory(tight.extractor, 5)
    tight.detect(images, {})
    assert tight.extractor.chunk == 4 and "goes on with less" in capsys.readouterr().err
    for name in images:
        found, expected = (FeatureStore(tmp_path / f)[name].features for f in ("t.h5", "roomy.h5"))
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_gpu_with_no_room_at_all_is_named(extraction, images, tmp_path):
    run = extraction().into(tmp_path / "out.h5")
    with_little_memory(run.extractor, 0)
    with pytest.raises(InputError, match="out of memory, even for the image a alone"):
        run.detect(images, {})
    assert not (tmp_path / "out.h5").exists()


@pytest.fixture
def on_cpu(extraction, images, tmp_path, monkeypatch):
    """Extracts the named images, and gives the backbone's passes and the store's content."""

    def run(has_bfloat16, names, precision="auto", work="work", out="out.h5"):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bfloat16)
        made = extraction(work, precision=precision)
        made.detect({name: images[name] for name in names}, tmp_path / out, {})
        with FeatureStore(tmp_path / out) as store:
            return len(made.passes), store.provenance.get("computed_in"), store["b"].features

    return run


def test_auto_goes_on_in_float32_with_what_was_begun_so(on_cpu, capsys):
    *_, exact = on_cpu(True, "b", "float32", out="exact.h5")
    assert on_cpu(True, "ab", out="reusing.h5")[:2] == (1, None)
    on_cpu(False, "ab", work="old", out="old.h5")
    # From the work cache alone, and from the store alone.
    for work, out in (("old", "resumed.h5"), ("clone", "old.h5")):
        *found, features = on_cpu(True, "abc", work=work, out=out)
        assert found == [1, None] and np.array_equal(features, exact)
    assert on_cpu(True, "abc", work="clone", out="old.h5")[0] == 0  # so there is nothing to say
    assert capsys.readouterr().err.count("go on in float32") == 3
    assert precision_on(torch.device("cuda"), "auto") == "float16"


def test_work_in_bfloat16_is_counted_and_never_taken_for_exact(on_cpu, capsys):
    *found, rounded = on_cpu(True, "b")
    assert found == [1, {"bfloat16": 1}] and "bfloat16" not in capsys.readouterr().err
    assert on_cpu(False, "ab")[:2] == (1, {"bfloat16": 1})
    assert "1 of 2 images were computed in bfloat16" in capsys.readouterr().err
    assert on_cpu(True, "abc")[:2] == (1, {"bfloat16": 2})
    assert on_cpu(False, "abc", work="clone")[:2] == (0, {"bfloat16": 2})
    *found, exact = on_cpu(True, "b", "float32")
    assert found == [1, None] and not np.array_equal(exact, rounded)


def test_features_made_in_int8_stay_and_new_ones_are_exact(on_cpu, tmp_path, monkeypatch):
    with monkeypatch.context() as released:  # which kept them under int8's own keys
        released.setattr(finished_work, "STAND_INS", {})
        on_cpu(False, "b", "int8")
    before = (tmp_path / "out.h5").read_bytes()
    assert on_cpu(True, "b", "int8", work="clone")[0] == 0
    assert (tmp_path / "out.h5").read_bytes() == before
    assert on_cpu(True, "ab", "int8")[:2] == (1, {"float32": 1})


PLUGIN = """
from pathlib import Path
import numpy as np
from simmt.features.extending import Extractor, Regions

class Scaled(Extractor):
    def detect(self, pixels):
        file = Path(__file__).parents[1] / "data/weights/scale"
        return Regions(np.loadtxt(file, ndmin=2), (1, 1))
"""


def test_a_plugins_weights_are_in_the_key_and_a_model_refuses_others(images, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = []
    write_text(tmp_path / "plugins/mine.py", PLUGIN)
    settings = ExtractorSettings(detector="plugins/mine.py:Scaled")
    for scale in (1, 2):
        write_text(tmp_path / "data/weights/scale", str(scale))
        extractor, out = open_extractor(settings, torch.device("cpu"), tmp_path), tmp_path / "a.h5"
        Extraction(extractor, "float32", machine_of(tmp_path), out).detect(images, {})
        with FeatureStore(out) as store:
            assert store["a"].features.tolist() == [[scale]]
            made.append(store.provenance)
    assert Detector(made[1]).regions(images["a"]).features.tolist() == [[2]]
    with pytest.raises(InputError, match="imports or loads has changed"):
        Detector(made[0])
    with pytest.raises(InputError, match="loaded other files"):
        check_same_detector(*made)
    del made[0]["plugin_files"]  # as an earlier release wrote it
    check_same_detector(*made)
