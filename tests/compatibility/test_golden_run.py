"""A tiny run of the whole pipeline gives the cache keys and the results that were released.

If a key changes, users' finished work is done again. If a result changes, the code needs a new
revision (see tools/revisions.py). Where such a change is meant, rewrite golden-run.json with

    ./run python -m tests.compatibility.test_golden_run
"""

import hashlib
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest

from simmt.features import FeatureStore
from tests.whole_workspace import plan_in, run, scenes_in

GOLDEN = Path(__file__).with_name("golden-run.json")
BRIEFLY = {"train": {"steps": 4}}
# Between them, these set a field of every class in RELEASED_FIELDS, and fields that came later.
BLOCKS = {
    "corpus": {"splits": {name: name for name in ("train", "val", "test")}},
    "align": ["entities"],
    "features": {"f": {"detector": "noise", "width": 8, "regions": 3}},
    "fusion": {"dropout": 0.0, "standardize": True},
    "train": {"schedule": "linear", "lr": 0.01, "steps": 40, "batch_size": 16, "stop_on": "bleu"}
    | {"validate_every": 4, "label_smoothing": 0.05},
    "teachers": {"teacher": {"regime": "consecutive", "model": {"bidirectional": True}}},
    "added_text": {"taught": {"text": "captions", "teacher": "teacher", "select": 20, "beam": 2}},
    "pretrained": {"base": {"regime": "multi-path", "model": {"rotary": True}}},
    "text_systems": {
        "nmt": {"start": "base", "extra_text": ["taught"], "train": {"steps": 10, "lr": 0.003}},
        "risk": {"regime": "wait-2", "train": {"steps": 6, "risk": {"share": 0.5, "samples": 2}}},
        "twice": {"model": {"dropout": 0.1}, "train": {"steps": 4, "consistency": 1}},
        "muon": {"train": {"steps": 2, "optimizer": "muon", "repeat_train": 2}},
    },
    "image_systems": {
        "mmt": {"regime": "multi-path", "fusion": {"heads": 2, "geometry": True}},
        "gated": BRIEFLY | {"fusion": {"name": "gated"}},
        "global": BRIEFLY | {"fusion": {"name": "global"}},
        "imagination": BRIEFLY | {"fusion": {"name": "imagination", "margin": 0.2}, "beta": 0.5},
    },
    "fine_tune": {
        "parents": ["mmt"],
        "recipes": {"sup": {"regions": "gold", "beta": 1, "train": {"steps": 6, "lr": 0.002}}},
    },
    "evaluate": {"policies": ["wait-2", "full"], "phrase_based": {"phrases": {"tuning_rounds": 1}}},
}
# The others' keys hold a digest of trained weights, whose last bits differ between CPUs.
FROM_SCRATCH = "teacher base risk-1 twice-1 muon-1 mmt-f-1 gated-f-1 global-f-1 imagination-f-1"
EXACT = ("text", "sentences", "vocabularies", "alignments", "added")


def digest(parts):
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def digest_of_files(folder, pattern):
    files = sorted(file for file in folder.rglob(pattern) if file.is_file())
    assert files, folder
    return digest(file.read_bytes() for file in files)


def means_by_system(table, column):
    """Over all splits, policies and kinds of regions, so that a change in any of them shows."""
    means = pd.read_csv(table).dropna(subset=column).groupby(["system", "metric"])[column].mean()
    return {system: means[system].round(5).to_dict() for system in means.index.unique("system")}


def observe(root):
    """Run the pipeline in an empty folder, and return all that is pinned."""
    run(plan_in(scenes_in(root, descriptions=0), **BLOCKS))
    derived, results = root / "data/derived", root / "results"
    curves = {file.parent.name: file for file in results.glob("*/de/*/curve.csv")}

    keys = {"phrases": next(root.glob(".work/training/*.zip")).stem}
    for name in FROM_SCRATCH.split():
        config = json.loads(curves[name].with_name("config.json").read_text())
        keys[name] = config["training"]["work_key"]
        assert (root / f".work/training/{keys[name]}.safetensors").exists()
    keys["extractor"] = next(root.glob(".work/features/*")).name

    data = {name: digest_of_files(derived / name, "[!.]*") for name in EXACT}
    for kind in ("detected", "gold"):
        with FeatureStore(derived / f"features/f/{kind}.h5") as store:
            keys[f"{kind} regions"] = digest(map(str.encode, sorted(store.images_by_work_key())))
            arrays = (array for each in store.values() for array in (each.features, each.boxes))
            data[f"{kind} regions"] = digest(array.tobytes() for array in arrays)

    decoders = [folder for folder in (results / "evaluation/de").iterdir() if folder.is_dir()]
    return {
        "keys": keys,
        "data": data,
        "translations": {each.name: digest_of_files(each, "*.txt") for each in decoders},
        "curves": {
            name: [float(f"{value:.7g}") for value in pd.read_csv(file).to_numpy().flat]
            for name, file in curves.items()
        },
        "scores": means_by_system(results / "scores.csv", "value"),
        "intervals": means_by_system(results / "means.csv", "low"),
        "significance": means_by_system(results / "tests.csv", "p"),
    }


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    return observe(tmp_path_factory.mktemp("golden"))


@pytest.mark.parametrize("part", ["keys", "data", "translations"])
def test_exactly_as_released(observed, part):
    assert observed[part] == json.loads(GOLDEN.read_text())[part]


@pytest.mark.parametrize("part", ["curves", "scores", "intervals", "significance"])
def test_as_released_but_for_rounding(observed, part):
    golden = json.loads(GOLDEN.read_text())[part]
    assert observed[part].keys() == golden.keys()
    for name, numbers in golden.items():
        assert observed[part][name] == pytest.approx(numbers, rel=1e-4, abs=2e-5), name


def as_json(parts):
    """One line an entry, so that a diff names what changed."""
    blocks = []
    for part, entries in parts.items():
        lines = (f'    "{name}": {json.dumps(entries[name])}' for name in sorted(entries))
        blocks.append(f'  "{part}": {{\n' + ",\n".join(lines) + "\n  }")
    return "{\n" + ",\n".join(blocks) + "\n}\n"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        GOLDEN.write_text(as_json(observe(Path(folder))))
