"""The fingerprints of outside inputs, and what the first stage does with them."""

import json
import shutil
from pathlib import Path

import pytest

from simmt.common.atomic import write_text
from simmt.common.errors import InputError
from simmt.features import hub
from simmt.pipeline.plan.inputs import Inputs
from simmt.pipeline.runtime.dvc_files import FINGERPRINTS, Declaration, add_to_cache
from simmt.pipeline.runtime.watch import NO_FILES, fingerprint
from simmt.pipeline.stages import code, guard, train
from simmt.pipeline.workspace.preset import Preset
from tests.plans import TINY, machine_of, plan_of, run_main
from tests.shared import ROOT

OLD, NEW = "a" * 40, "b" * 40
NOISE = {"f": {"detector": "noise"}}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    for name in ("multi30k/train.en", "images/1.jpg", "images/a-b/2.jpg", "images/a/é.jpg"):
        write_text(tmp_path / "study/data" / name, name)
    monkeypatch.chdir(tmp_path / "study")


def of_images():
    return fingerprint(Path("data/images"), Path("../memory"), Path())


def noted(recorded={}, **blocks):  # noqa: B006
    return Inputs(plan_of(Path(), **blocks), recorded).fingerprints(Path("../memory"))


def test_a_fingerprint_is_the_digest_that_the_releases_recorded():
    from dvc.repo import Repo

    write_text(Path("data/empty/.gitkeep"), "")
    write_text(Path(".dvcignore"), ".gitkeep\n")
    places = [Path("data", name) for name in ("images", "empty", "multi30k/train.en")]
    ours = [fingerprint(place, Path("../memory"), Path()) for place in places]
    with Repo.init(no_scm=True) as repo:
        assert ours == [stage.outs[0].hash_info.value for stage in repo.add([*map(str, places)])]
    assert ours[1] == NO_FILES


def test_it_sees_behind_links_but_follows_no_circle():
    write_text(far := Path("../far/3.jpg"), "old")
    before = of_images()
    for name, target in {"here": ".", "up": "../../..", "broken": "gone"}.items():
        Path("data/images", name).symlink_to(target)
    assert of_images() == before
    Path("data/images/more").symlink_to(far.parent.resolve())
    linked = of_images()
    write_text(far, "new")
    assert len({before, linked, of_images()}) == 3


@pytest.mark.parametrize(
    ("gone", "features", "leaves_folder", "is_kept"),
    [
        (["images"], NOISE, True, True),
        (["images"], {}, False, True),
        (["images", "multi30k"], {}, True, True),
        (["images"], {}, True, False),  # nothing needs them, so the user has emptied the folder
    ],
)
def test_an_absent_input_keeps_what_was_recorded(gone, features, is_kept, leaves_folder):
    recorded = noted(features=features) | {"image_reader": "0.1.0"}
    assert noted(recorded, features=features)["image_reader"] != "0.1.0"
    for name in gone:
        shutil.rmtree(folder := Path("data", name))
        if leaves_folder:
            write_text(folder / ".gitkeep", "")
    now = noted(recorded, features=features)
    assert now == recorded if is_kept else now["images"] == NO_FILES


def test_removed_translations_are_not_taken_for_absent():
    write_text(file := Path("data/translations/de/theirs/val.full.txt"), "a\n")
    recorded = noted()
    file.unlink()
    assert noted(recorded)["translations"] == NO_FILES != recorded["translations"]


@pytest.mark.parametrize(
    ("features", "gone"),
    [
        ({"detector": "butd"}, ["weights"]),
        ({"store": "data/imported/a.h5"}, ["weights", "imported"]),
    ],
)
def test_a_clone_with_the_corpus_needs_no_weights(monkeypatch, features, gone):
    monkeypatch.setattr(hub, "_cached", lambda *_: None)
    for name in gone:
        write_text(Path("data", name, "a.h5"), name)
    recorded = noted(features={"f": features})
    for name in gone:
        shutil.rmtree(Path("data", name))
    assert noted(recorded, features={"f": features}) == recorded


@pytest.mark.parametrize("key", ["resources", "translations", "judgements"])
def test_a_clone_is_not_scored_with_less_unless_it_says_so(monkeypatch, key):
    write_text(file := Path("data", key, "theirs"), "a")
    recorded, put_back = noted(**TINY), []
    file.unlink()
    shutil.rmtree("data/multi30k")
    assert noted(recorded, **TINY) == recorded
    monkeypatch.setattr(guard, "pull_missing", lambda root, outs: put_back.extend(outs))

    def run(*keys):
        declared = Declaration(outs=[Path("scores")], inputs=[*keys])
        with guard._keeping_outputs(Inputs(plan_of(**TINY), recorded), declared, machine_of()):
            pass

    run("hub_tuned")
    with pytest.raises(InputError, match=f"`touch data/{key}/.none`") as raised:
        run(key)
    assert put_back == [Path("scores")]
    assert ("simmt fetch" in str(raised.value)) == (key == "resources")
    file.with_name(".none").touch()
    run(key)
    assert noted(recorded, **TINY) == recorded | {key: NO_FILES}


def test_a_clone_sees_an_edit_of_its_own_test_set_or_translator():
    blocks = {
        "langs": ["de"],
        "corpus": {"splits": {"train": "train", "val": "val", "own": "data/resources/own"}},
        "pretrained": {"big": {"hub": "data/resources/net"}},
    }
    for name in ("own.en", "net/config.json"):
        write_text(Path("data/resources", name), "old")
    recorded = noted(**blocks)
    shutil.rmtree("data/multi30k")
    assert noted(recorded, **blocks) == recorded
    write_text(Path("data/resources/net/config.json"), "new")
    assert noted(recorded, **blocks)["hub_tuned"] != recorded["hub_tuned"]
    write_text(Path("data/resources/own.en"), "new")
    with pytest.raises(InputError, match=r"own\.en\) are not those of the recorded run"):
        noted(recorded, **blocks)
    shutil.rmtree("data/resources")
    assert noted(recorded, **blocks) == recorded


def test_fingerprints_that_a_later_stage_completed_do_not_stop_a_checkout():
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    write_text(FINGERPRINTS, "{}")
    with Repo.init(no_scm=True) as repo:
        repo.add(str(FINGERPRINTS.parent))
        write_text(FINGERPRINTS, '{"teachers": {}}')
        with pytest.raises(DvcException, match="unsaved"):
            repo.checkout()
    add_to_cache(Path(), FINGERPRINTS)
    with Repo() as repo:
        repo.checkout()
    assert FINGERPRINTS.read_text() == "{}"


def test_a_hub_name_keeps_its_first_revision(tmp_path, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub, "PINS", {})
    blocks = {
        "langs": ["de"],
        "features": {"f": {"detector": "encoder", "weights": "lab/net"}},
        "teachers": {"big": {"hub": "lab/net"}},
        "evaluate": {"hub_systems": {"theirs": {"hub": "lab/net"}}},
    }
    assert noted(**blocks)["hub_features-f"] == {"lab/net": None}
    for revision in (OLD, NEW):
        for name in hub.MODEL_FILES:
            write_text(tmp_path / "models--lab--net/snapshots" / revision / name, "{}")
    write_text(main := tmp_path / "models--lab--net/refs/main", OLD)
    recorded = noted(**blocks)
    write_text(main, NEW)
    for key in ("hub_features-f", "teachers", "hub_systems"):
        assert (noted(recorded, **blocks)[key], noted(**blocks)[key]) == (
            {"lab/net": OLD},
            {"lab/net": NEW},
        )
    hub.PINS.update(Inputs(plan_of(Path(), **blocks), recorded).pins())
    assert hub.locate_model("lab/net", "").name == hub.locate_translator("lab/net").name == OLD
    assert hub.locate_model(f"lab/net@{NEW}", "").name == NEW


def first_stage(*settings):
    preset = Preset("demo")
    for setting in ("langs=[de]", *settings):
        preset.set(setting)
    write_text(Path("params.yaml"), preset.text())
    shutil.copy(ROOT / "dvc.yaml", ".")
    run_main(code)


def test_an_absent_store_is_named_in_the_first_stage():
    with pytest.raises(InputError, match=r"no store data/imported/a\.h5\. Run `simmt fetch`"):
        first_stage(
            "features.f={store: data/imported/a.h5}", "image_systems={}", "fine_tune.parents=[]"
        )


def test_what_params_no_longer_has_is_set_aside_and_nothing_else():
    call = "python -m simmt.pipeline.stages.train"
    outs = {
        "train_text@nmt-de-1": "results/models/de/nmt-1",
        "train_text@old-de-1": "results/models/de/old-1",
        "detected_features@old": "data/derived/features/old/detected.h5",
        "mine": "results/mine",
    }
    records = {name: {"cmd": call, "outs": [{"path": out}]} for name, out in outs.items()}
    write_text(Path("dvc.lock"), json.dumps({"stages": records}))
    for text in ("first", "second"):
        for out in (*outs.values(), "results/models/de/by-hand"):
            write_text(Path(out) if out.endswith(".h5") else Path(out, "weights"), text)
        first_stage()
    assert {each.name for each in Path("results/models/de").iterdir()} == {"nmt-1", "by-hand"}
    assert Path("results/mine").exists() and not Path("data/derived/features/old").exists()
    kept = (file for file in Path("results/removed").rglob("*") if file.is_file())
    assert {str(file.relative_to("results/removed")): file.read_text() for file in kept} == {
        "models/de/old-1/weights": "first",
        "models/de/old-1.2/weights": "second",
        "features/old/detected.h5": "first",
        "features/old/detected.h5.2": "second",
    }


def test_a_left_out_combination_is_guarded_only_if_its_deps_were_pulled_in_part():
    blocks = TINY | {"image_systems": {"mmt": {"features": []}}, "pretrained": {"base": {}}}
    arguments = plan_of(**blocks), "models", "mmt", "de", "1", "f"
    assert train.also_reads(*arguments) == []
    write_text(Path("results/pretrained/de/base/config.json"), "")
    assert train.also_reads(*arguments) is None
