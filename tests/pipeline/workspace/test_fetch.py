import gzip
import hashlib
import io
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from simmt.pipeline.evaluation.labels import NLTK_DATA
from simmt.pipeline.metrics import paraphrases_in
from simmt.pipeline.workspace import fetch as fetching
from simmt.pipeline.workspace.preset import Preset
from tests.own_corpus import simmt
from tests.shared import SHARED, needs_shared

WORDNET_URL = "https://host.invalid/wordnet.zip"
TABLE = gzip.compress(b"0.5\nein hund\nder hund\n")


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def git_hash(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def offer(site, url, data):
    site.files[url.removeprefix("https:/")] = data


def multi30k_archive(files):
    return zipped({f"dataset-a3d2e0d/data/task1/{name}": data for name, data in files.items()})


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """The paper's, in German, with local weights: no test in this process may ask the hub."""
    monkeypatch.chdir(tmp_path)
    preset = Preset("paper")
    preset.set("langs=[de]")
    preset.set("features.butd.weights=data/weights/butd.pkl")
    Path("params.yaml").write_text(preset.text())
    return preset


@pytest.fixture
def public(site, monkeypatch):
    """Small stand-ins for every file, with their checksums pinned in place of the real ones."""
    files = {
        n: gzip.compress(b"A dog.\n") if ".gz" in n else b"1\n" for n in fetching.MULTI30K_FILES
    }
    listing = "".join(f"{sha256(data)}  {name}\n" for name, data in files.items())
    monkeypatch.setattr(fetching, "MULTI30K_SHA256", sha256(listing.encode()))
    offer(site, fetching.MULTI30K, multi30k_archive(files | {"../../../stray": b""}))
    size = "<annotation><size><width>1</width><height>1</height></size></annotation>"
    entities = zipped({"Sentences/1.txt": "A dog .", "Annotations/1.xml": size})
    monkeypatch.setattr(fetching, "ENTITIES_GIT_HASH", git_hash(entities))
    offer(site, fetching.ENTITIES, entities)
    monkeypatch.setattr(fetching, "LABELS_SHA256", {"objects_vocab.txt": sha256(b"dog\n")})
    lists = {"a/objects_vocab.txt": "dog\n", "b/objects_vocab.txt": "cat\n"}
    offer(site, fetching.LABELS, zipped(lists))
    offer(site, WORDNET_URL, wordnet := zipped({"wordnet/lexnames": "ours"}))
    entry = f'<package id="wordnet" url="{WORDNET_URL}" sha256_checksum="{sha256(wordnet)}"/>'
    offer(
        site, fetching.NLTK_INDEX, f"<nltk_data><packages>{entry}</packages></nltk_data>".encode()
    )
    monkeypatch.setitem(fetching.METEOR_TABLES, "de", ("paraphrase-de.gz", git_hash(TABLE)))
    offer(site, f"{fetching.METEOR}/paraphrase-de.gz", TABLE)
    return files


def fetch(site, *arguments):
    return simmt("fetch", "--mirror", site.url, *arguments)


def test_all_lands_where_the_pipeline_looks_and_is_fetched_once(
    workspace, site, public, monkeypatch
):
    import nltk.data

    before = simmt("check")
    assert "data/multi30k is missing. Run `simmt fetch`" in before.out
    assert "Run `simmt fetch meteor`" in before.err
    assert fetch(site, "--dry-run").out.count("to fetch from") == 5 and not site.requests
    assert fetch(site).out.count("fetched") == 5
    after = simmt("check")
    assert "simmt fetch" not in after.out + after.err and "data/entities" not in after.out
    assert paraphrases_in(Path("data/resources"), "de").read_bytes() == TABLE
    assert Path("data/weights/objects_vocab.txt").read_text() == "dog\n"
    monkeypatch.setattr(nltk.data, "path", [str(NLTK_DATA.resolve())])
    assert nltk.data.find("corpora/wordnet.zip/wordnet/lexnames")
    assert not [*Path().rglob("stray"), *Path(".work/downloads").iterdir()]
    site.requests.clear()
    assert fetch(site).out.count("already there") == 5 and not site.requests


@pytest.mark.parametrize(
    ("url", "data", "message"),
    [
        (fetching.MULTI30K, b"<html>Sign in</html>", "not the zip that was expected"),
        (fetching.MULTI30K, multi30k_archive({}), "lacks image_splits/"),
        (
            fetching.MULTI30K,
            multi30k_archive(dict.fromkeys(fetching.MULTI30K_FILES, "other")),
            "do not have the pinned checksum",
        ),
        (fetching.ENTITIES, zipped({"Sentences/1.txt": "A cat ."}), "has the git checksum"),
        (fetching.LABELS, zipped({"objects_vocab.txt": "a" * 20_000}), "unpacks to over 10,000"),
        (fetching.LABELS, zipped({"objects_vocab.txt": "cat"}), "with the known checksum"),
        (fetching.NLTK_INDEX, b"not XML", "does not list WordNet"),
        (WORDNET_URL, b"other", "has the sha256 checksum"),
        (f"{fetching.METEOR}/paraphrase-de.gz", b"other", "has the git checksum"),
    ],
    ids=lambda value: "data" if isinstance(value, bytes) else value[-20:],
)
def test_a_wrong_file_is_named_and_the_others_arrive(
    workspace, site, public, monkeypatch, url, data, message
):
    monkeypatch.setattr(fetching, "MAX_UNPACKED_BYTES", 10_000)
    offer(site, url, data)
    done = fetch(site)
    assert "Could not fetch" in done.failure and f"{url.removeprefix('https:/')} " in done.err
    assert message in done.err and done.out.count("fetched") == 4
    assert fetch(site, "--dry-run").out.count("to fetch from") == 1


def test_a_second_fetch_leaves_a_running_download_alone(workspace, site, public, monkeypatch):
    install, seconds = fetching.install_entities, []

    def install_beside_another(place, web):
        seconds.append(fetch(site, "entities"))
        install(place, web)

    monkeypatch.setattr(fetching, "install_entities", install_beside_another)
    assert not fetch(site, "entities").failure
    assert "Another `simmt fetch` is downloading" in seconds[0].err and len(site.requests) == 1


def test_every_address_on_github_names_a_commit():
    for url in (fetching.MULTI30K, fetching.ENTITIES, fetching.LABELS, fetching.METEOR):
        assert re.search(r"/(raw|archive)/[0-9a-f]{7,40}\b", url)


def test_a_users_link_is_never_replaced(workspace, site, public):
    Path("data").mkdir()
    Path("data/entities").symlink_to("unmounted")
    assert "links to unmounted, where nothing is" in fetch(site, "entities").err
    assert not site.requests
    assert "Choose from multi30k" in fetch(site, "flickr").failure


@needs_shared
def test_the_pinned_checksums_are_those_of_the_real_files(workspace, site):
    task, lists = SHARED / "data/multi30k/data/task1", SHARED / "reference/butd"
    files = {path.relative_to(task).as_posix(): path.read_bytes() for path in task.glob("*/*")}
    offer(site, fetching.MULTI30K, multi30k_archive(files))
    offer(site, fetching.LABELS, zipped({p.name: p.read_bytes() for p in lists.glob("*.txt")}))
    assert fetch(site, "multi30k", "labels").out.count("fetched") == 2


def test_hub_weights_need_no_network_once_fetched(workspace, site, tmp_path):
    workspace.set("features={detr: {detector: detr, weights: some/model}}")
    Path("params.yaml").write_text(workspace.text())
    for name in fetching.HUB_FILES["detr"]:
        site.files[f"/some/model/resolve/main/{name}"] = name.encode()
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))}
    environment = kept | {"HF_ENDPOINT": site.url, "HF_HOME": str(tmp_path / "hub")}

    def python(script):
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)

    command = f"['fetch', 'weights', '--mirror', '{site.url}']"
    assert "fetched" in python(f"from simmt.pipeline.cli import app; app({command})")
    site.requests.clear()
    arguments = f"'some/model', {fetching.HUB_FILES['detr']}"
    found = python(f"from simmt.features import hub; print(hub.locate_weights({arguments}))")
    assert (Path(found.strip()) / "config.json").read_text() == "config.json"
    assert not site.requests


@pytest.mark.parametrize("has_run", [False, True])
def test_test2018_is_fetched_and_joins_a_study_that_has_not_run(workspace, site, public, has_run):
    later = {name: public[name.replace("2018", "2016")] for name in fetching.TEST_2018_FILES}
    offer(site, fetching.MULTI30K, multi30k_archive(public | later))
    before = Path("params.yaml").read_text()
    if has_run:
        Path("dvc.lock").write_text("")
    assert ("added test2018" in fetch(site, "multi30k").out) != has_run
    assert Path("data/multi30k/data/task1/raw/test_2018_flickr.cs.gz").exists()
    line = "" if has_run else "    test2018: test_2018_flickr\n"
    assert Path("params.yaml").read_text() == before.replace("mscoco\n", f"mscoco\n{line}")


def test_a_clone_gets_no_public_corpus_in_place_of_its_own(workspace):
    Path("dvc.lock").write_text("stages: {text: {params: {data/code/inputs.json: {multi30k: a}}}}")
    done = simmt("fetch", "--dry-run")
    assert "paraphrase-de" in done.out and "multi30k" not in done.out
    assert "`simmt fetch multi30k" in done.err
    assert "multi30k: to fetch" in simmt("fetch", "multi30k", "--dry-run").out


def test_it_runs_no_plugin(workspace):
    workspace.set("features.own={detector: 'plugins/a.py:A'}")
    workspace.set("image_systems.own={fusion: {name: 'plugins/a.py:A'}}")
    Path("params.yaml").write_text(workspace.text())
    Path("plugins").mkdir()
    Path("plugins/a.py").write_text("open('ran', 'w').close()")
    assert not simmt("fetch", "--dry-run").failure and not Path("ran").exists()
