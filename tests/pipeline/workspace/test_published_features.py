import bz2
import contextlib
import io
import tarfile
from pathlib import Path

import numpy as np
import pytest

from simmt.features import FeatureStore
from simmt.pipeline.plan.parsing import read_params
from simmt.pipeline.systems import checked_plan
from simmt.pipeline.tools.exchange import published
from simmt.pipeline.workspace import create
from simmt.pipeline.workspace.fetch import PUBLISHED_STORE
from tests.own_corpus import simmt
from tests.shared import SHARED, needs_shared

PATH = "/zenodo.org/record/4298396/files/multi30k_butd_features.tar.bz2?download=1"
# By the archive's name for a split: Multi30k's, and its images. test2018 is not in this corpus.
SPLITS = {
    "test_2018_flickr": (None, [9]),
    "valid": ("val", [4, 3]),
    "train": ("train", [2, 0, 1]),
    "test_2017_mscoco": ("test_2017_mscoco", [5]),
}
STUDY = Path("study")


def archive(has_boxes=True):
    """Every value of an image is its number plus 1. It has two streams, as pbzip2 writes."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as tar:
        for name, (_, images) in SPLITS.items():
            values = np.ones((len(images), 36, 8), np.float32) + np.float32(images)[:, None, None]
            arrays = {"features": values, "order": images, "objects_id": values[..., 0]}
            if has_boxes:
                arrays["boxes_and_areas"] = np.tile([0, 0.25, 0.5, 1, 0.375], (len(images), 36, 1))
            np.savez(file := io.BytesIO(), **arrays)
            member = tarfile.TarInfo(f"multi30k_butd_features/{name}_obj36.npz")
            member.size = file.tell()
            tar.addfile(member, io.BytesIO(file.getvalue()))
    return bz2.compress(content.getvalue()[:9000]) + bz2.compress(content.getvalue()[9000:])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(create, "_call", lambda *command: None)  # git and DVC take seconds
    Path("corpus").mkdir()
    for stem, images in SPLITS.values():
        if stem:
            Path(f"corpus/{stem}.txt").write_text("".join(f"{image}.jpg\n" for image in images))


def init(preset="paper", *options):
    return simmt("init", STUDY, "--preset", preset, "--published-features", *options)


def fetch(site, *options):
    with contextlib.chdir(STUDY):
        return simmt("fetch", "features", "--mirror", site.url, *options)


def image_systems():
    return [each.name for each in checked_plan(STUDY).systems if each.features]


def test_a_broken_download_goes_on_and_each_row_reaches_its_image(site):
    made = init("paper", "--multi30k", "corpus")
    assert "Run `simmt fetch` and then" in made.out
    assert image_systems() == ["mmt", "mmt-overlap", "mmt-ft"]
    assert "zenodo.org" in fetch(site, "--dry-run").out
    (STUDY / "data/weights/objects_vocab.txt").write_text("\n".join("abcdefg"))
    site.files[PATH], site.breaks_after, site.without = archive(), 100, {"ETag"}
    assert "continues where it stopped" in fetch(site).err
    site.breaks_after = None
    assert not fetch(site).failure and site.requests[-1] == (PATH, "bytes=300-")
    with FeatureStore(STUDY / PUBLISHED_STORE) as store:
        assert {image: store[image].features.mean() for image in store} == {
            str(image): image + 1 for image in range(6)
        }
        assert store["3"].boxes[0].tolist() == [0, 0.25, 0.5, 1]
        assert store.object_labels[store["3"].object_ids[0]] == "e"
    assert "mmt-overlap" in image_systems() and not [*(STUDY / ".work/downloads").iterdir()]
    assert "already there" in fetch(site).out


def test_without_boxes_the_supervised_systems_go(site):
    init("fast", "--multi30k", "corpus")
    assert image_systems() == ["mmt-overlap", "mmt"]
    site.files[PATH] = archive(has_boxes=False)
    assert "Skipped mmt-overlap" in fetch(site).err
    assert image_systems() == ["mmt"] and read_params(STUDY / "params.yaml")["align"] == []


@pytest.mark.parametrize("sent", [b"<html>Sign in</html>", archive()[:-20]], ids=["page", "cut"])
def test_a_wrong_archive_is_discarded(site, sent):
    init("paper", "--multi30k", "corpus")
    site.files[PATH] = sent
    assert "not the archive that was expected" in fetch(site).err
    assert not [*(STUDY / ".work/downloads").iterdir(), *STUDY.glob("data/imported/*.h5")]


def test_a_failed_import_costs_no_second_download(site):
    init("paper", "--multi30k", "corpus")
    site.files[PATH], whole = archive(), (listed := Path("corpus/val.txt")).read_text()
    listed.write_text("4.jpg\n")
    assert "has 2 rows but data/multi30k/val.txt names 1" in fetch(site).err
    listed.write_text(whole)
    assert not fetch(site).failure and len(site.requests) == 1


def test_a_users_own_archive_is_used_and_kept(site):
    init("paper", "--multi30k", "corpus")
    place = Path(fetch(site).err.partition("link it to ")[2].splitlines()[0].removesuffix("."))
    (own := Path("own.tar.bz2").resolve()).write_bytes(archive())
    (STUDY / place).symlink_to(own)
    assert not fetch(site).failure and own.exists() and len(site.requests) == 1


@needs_shared
@pytest.mark.parametrize("stem", published.LISTS)
def test_only_multi30ks_own_order_is_accepted(site, stem):
    real = (SHARED / f"data/multi30k/data/task1/image_splits/{stem}.txt").read_text().splitlines()
    init("paper", "--multi30k", "corpus")
    Path(f"corpus/{stem}.txt").write_text("\n".join(real[::-1]))
    assert "would go to the wrong images" in fetch(site).err and not site.requests
    Path(f"corpus/{stem}.txt").write_text("\r\n".join(real))
    assert "404" in fetch(site).err


def test_nothing_is_downloaded_without_the_image_lists(site):
    init()
    assert "`simmt fetch multi30k`" in fetch(site).err and not site.requests


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["paper", "--detector", "detr"], "excludes"),
        (["fast-text"], "sees no pictures"),
        (["demo"], "draws its own data"),
    ],
)
def test_it_is_refused_where_it_has_no_use(options, message):
    assert message in init(*options).failure
