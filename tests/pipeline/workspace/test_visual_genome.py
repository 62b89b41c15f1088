import os
import pickle
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch

from simmt.common.errors import InputError
from simmt.features import hub
from simmt.features.butd import network
from simmt.features.butd.published import ADDRESSES, CAFFE_FILE, FOLDER, PORT_FILE, VISUAL_GENOME
from simmt.features.for_model import Detector
from simmt.features.store import write_store
from simmt.pipeline.runtime import dvc_files
from simmt.pipeline.workspace.preset import Preset
from tests.own_corpus import paint, simmt

URLS = list(ADDRESSES)
PATHS = [url.removeprefix("https:/") for url in URLS]


def weights(width):
    return pickle.dumps({"model": {"a.weight": np.ones(width, np.float32)}})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The network is cut to one tensor, and the hub's cache is empty."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(network, "published_tensors", lambda: {"a.weight": torch.ones(3)})
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda **_: None)


@pytest.fixture
def workspace():
    Path("params.yaml").write_text(Preset("paper").text())


def fetch(site):
    return simmt("fetch", "weights", "--mirror", site.url)


def test_the_first_address_with_the_right_tensors_is_taken_and_named(workspace, site):
    site.files |= {PATHS[1]: b"<html>Gone</html>", PATHS[2]: weights(2)}
    site.files |= {PATHS[3]: weights(3), PATHS[4]: weights(3)}
    done = fetch(site)
    assert not done.failure and [path for path, _ in site.requests] == PATHS[:4]
    assert f"{URLS[1]} did not send the weights" in done.err and "other shapes" in done.err
    assert f"{URLS[3]} answered" in done.err
    assert [*FOLDER.iterdir()] == [FOLDER / PORT_FILE] and not [*Path(".work/downloads").iterdir()]
    assert "already there" in fetch(site).out


def test_if_none_answers_all_are_listed_with_the_place_for_the_file(workspace, site):
    done = fetch(site)
    listing = done.err.partition("No address gave")[2]
    assert done.failure and str(FOLDER) in listing and all(url in listing for url in URLS)


@pytest.mark.parametrize("is_removed", [False, True])
def test_features_of_the_port_are_not_replaced_by_the_originals(
    workspace, site, monkeypatch, is_removed
):
    provenance = {"settings": {"weights": VISUAL_GENOME}}
    write_store(store := Path("data/derived/features/butd/detected.h5"), [], provenance)
    if is_removed:
        monkeypatch.setattr(dvc_files, "_cache_folder", lambda root: root / "cache")
        Path("dvc.lock").write_text(f"stages: {{s: {{outs: [{{path: {store}, md5: abcd}}]}}}}")
        os.renames(store, "cache/files/md5/ab/cd")
    fetch(site)
    assert [path for path, _ in site.requests] == PATHS[3:]


@pytest.mark.parametrize("is_workspace", [False, True])
def test_only_a_workspace_is_sent_to_fetch(monkeypatch, is_workspace):
    def fail(**_):
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    if is_workspace:
        Path("params.yaml").touch()
    said = simmt("extract", paint(Path("a.jpg")), "-o", "a.h5").failure
    assert all(url in said for url in URLS) and ("simmt fetch" in said) == is_workspace
    with pytest.raises(InputError, match=r"safetensors, config.json and preprocessor_") as raised:
        hub.locate_encoder("some/encoder")
    assert ("simmt fetch" in str(raised.value)) == is_workspace


def test_an_encoders_folder_needs_its_preprocessing():
    for name in hub.MODEL_FILES:
        Path(name).write_text("{}")
    with pytest.raises(InputError, match=hub.PROCESSOR_FILE):
        hub.locate_encoder(".")


@pytest.mark.parametrize(
    ("recorded", "urls"), [(str(FOLDER / CAFFE_FILE), URLS[:3]), (VISUAL_GENOME, URLS[3:])]
)
def test_a_model_asks_only_for_the_weights_that_made_its_features(recorded, urls):
    with pytest.raises(InputError) as raised:
        Detector({"settings": {"detector": "butd", "weights": recorded}})
    assert [url for url in URLS if url in str(raised.value)] == urls
