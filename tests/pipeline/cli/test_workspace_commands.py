import contextlib
import csv
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML

from simmt.common.plugins import is_own
from simmt.features import FeatureStore, Regions
from simmt.features.store import write_store
from simmt.pipeline.plan.parsing import read_params
from simmt.pipeline.systems import read_plan
from simmt.pipeline.workspace import create
from simmt.pipeline.workspace.preset import Preset
from tests.own_corpus import paint, simmt, write_corpus
from tests.plans import TAUGHT, run_main, system_of
from tests.stores import BUTD, save_store
from tests.whole_workspace import run

SPLITS = 'corpus.splits={"train":"train","val":"val","test":"test"}'
FEW_SCENES = 'demo.scenes={"train":2,"val":1,"test":1}'
OWN = f"--langs de --multi30k corpus --set {SPLITS}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "A user")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "user@example.invalid")
    write_corpus(Path("corpus"), ["en", "de"], images=5)
    save_store(Path("store.h5"), 5)


@pytest.fixture
def quick(monkeypatch):
    """Leaves out git and DVC, which take seconds, where only params and links are looked at."""
    monkeypatch.setattr(create, "_call", lambda *command: None)


def init(options):
    return simmt("init", "study", *options.split(" "))


def params():
    return read_params(Path("study/params.yaml"))


def inside(*arguments, folder="study"):
    with contextlib.chdir(folder):
        return simmt(*arguments)


def dvc(*arguments):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, environment = [sys.executable, "-m", "dvc", *arguments], os.environ | {"PATH": path}
    done = subprocess.run(command, cwd="study", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_text_only_workspace_is_committed_and_a_clone_needs_only_its_links():
    done = init(f"--preset fast --text-only {OWN}")
    assert (done.failure, done.err) == (0, "")
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd="study")
    stages = dvc("stage", "list", "--name-only").split()
    assert [name for name in stages if "train" in name or "feat" in name] == [
        "pretrain@base-de",
        "train_text@nmt-de-1",
    ]
    assert inside("check").out == "All inputs are in place.\n"

    subprocess.run(["git", "clone", "--quiet", "study", "clone"], check=True)
    checked = inside("check", folder="clone")
    assert checked.failure == 1 and "`simmt fetch`" in checked.out
    assert inside("link", folder="clone").failure == 0
    Path("clone/data/multi30k").symlink_to(Path("corpus").resolve())
    assert inside("check", folder="clone").failure == 0


def test_demo_data_goes_under_another_presets_systems(quick):
    assert init("--preset paper --demo-data --set seeds=[7] --set train.lr=1e-3").failure == 0
    values = params()
    assert (values["demo"]["draw"], values["model"]["width"]) == (["scenes"], 512)
    assert (values["seeds"], values["train"]["lr"]) == ([7], 0.001)
    assert "# a factor" in Path("study/params.yaml").read_text()


def test_without_detectron2_the_demo_uses_detr_on_few_scenes(quick, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: n != "detectron2" and find(n))
    assert "For BUTD" in init("--preset demo").err
    scenes = params()["demo"]["scenes"]
    assert list(params()["features"]) == ["detr"]
    assert scenes["train"] + scenes["val"] + scenes["test"] <= 600


def test_local_weights_are_linked_where_dvc_sees_them(quick):
    Path("mine.pkl").touch()
    init("--preset paper --weights mine.pkl")
    assert params()["features"]["butd"]["weights"] == "data/weights/butd.pkl"
    assert Path("study/data/weights/butd.pkl").samefile("mine.pkl")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--preset quick", "Choose from best, demo"),
        ("--preset demo --multi30k corpus", "The demo draws its own data"),
        ("--preset demo --langs it", "the demo has no it"),
        ("--preset fast --langs de,,fr", "--langs"),
        ("--preset fast --multi30k nowhere", "nowhere does not exist"),
        ("--preset fast --images .", "lies inside the input"),
        ("--preset fast --weights gone.pkl", "gone.pkl does not exist"),
        ("--preset fast --detector yolo", "takes butd, detr, encoder,"),
        ("--preset features --text-only", "needs pictures"),
        ("--preset features --set text_systems.nmt={}", "evaluate.policies is empty"),
        ("--preset features --set evaluate.policies=[full]", "no system is listed"),
        ("--preset fast-text --set text_systems={}", "no system is listed"),
        ("--preset fast --source en/us", "corpus.source"),
        ("--preset fast --set train.lr", "KEY=VALUE"),
        ("--preset fast --set train.lr=[", "not valid YAML"),
        ("--preset fast --set train.epoch=1", "Did you mean epochs?"),
        ("--preset fast --set inputs.images=/a --images corpus", "keep that in data/"),
        ("--preset fast --text-only --weights a/b", "uses no detector"),
        ("--preset fast --features store.h5 --detector detr", "--features excludes"),
        ("--preset fast --features corpus/val.txt", "`simmt import corpus/val.txt"),
        ("--preset fast --features gone.h5", "no feature store"),
        ("--preset fast --set features.detr.store=data/imported/a.h5", "Remove detector"),
        ("--preset fast --set features.plugin.store=store.h5", "data/imported/NAME.h5"),
        ("--preset fast --set features.plugin.store=data/imported/a.h5", "cannot describe"),
    ],
)
def test_bad_input_is_explained_and_leaves_no_folder(options, message):
    assert message in init(options).failure
    assert not Path("study").exists()


def test_a_folder_in_use_is_left_alone():
    Path("study").mkdir(), Path("study/notes").touch()
    assert "is not empty" in init("--preset demo").failure
    assert [*Path("study").iterdir()] == [Path("study/notes")]


@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_repository_around_the_workspace_is_named_unless_it_ignores_it(quick, is_ignored):
    subprocess.run(["git", "init", "--quiet"], check=True)
    Path(".gitignore").write_text("/study/\n" * is_ignored)
    assert (f"inside the repository {Path.cwd()}." in init("--preset demo").err) != is_ignored


@pytest.mark.parametrize("preset", ["fast", "study"])
def test_noise_is_a_detector(quick, preset):
    assert init(f"--preset {preset} --detector noise").failure == 0
    assert params()["features"] == {"noise": {"detector": "noise", "regions": 36}}


def test_another_source_changes_places_with_english_and_has_no_english_boxes(quick):
    said = init("--preset fast --source de").err
    assert (params()["corpus"]["source"], params()["langs"]) == ("de", ["en", "fr", "cs"])
    assert "Skipped mmt-overlap, mmt-sup, mmt-sup-ft" in said and params()["align"] == []


def test_another_source_keeps_the_boxes_that_come_with_it(quick):
    Path("entities").mkdir()
    init("--preset fast --source tr --langs de --entities entities")
    assert params()["align"] and "mmt-sup" in params()["image_systems"]


def test_the_preset_features_makes_regions_and_alignments_and_no_model(quick):
    init(f"--preset features --demo-data --detector noise --langs de --set {FEW_SCENES}")
    assert "meteor" not in inside("fetch", "--dry-run").out
    run(read_plan(study := Path("study").resolve()))
    derived = study / "data/derived"
    for kind in ("detected", "gold"):
        assert len(FeatureStore(derived / f"features/noise/{kind}.h5")) == 4
    assert (derived / "alignments/train.jsonl").stat().st_size
    assert not [*(study / "results").glob("*/de/[!.]*")]
    assert "no system" in (study / "results/report.html").read_text()


@pytest.mark.slow
def test_dvc_finishes_the_preset_features():
    init(f"--preset features --demo-data --detector noise --set {FEW_SCENES}")
    assert "Running stage 'gold_features@noise-entities'" in dvc("repro")
    assert dvc("repro").count("Running stage") == 1  # `code`


@pytest.mark.parametrize("command", ["check", "link", "fetch"])
def test_outside_a_workspace_commands_say_so(command):
    assert "no params.yaml here" in simmt(command).failure


def test_a_dry_run_neither_runs_nor_trusts_the_plugins_of_a_received_workspace(quick, monkeypatch):
    monkeypatch.setattr("simmt.pipeline.tools.cluster.command.forecast", lambda *_: ["forecast"])
    init("--preset demo")
    Path("study/.dvc/.gitignore").touch()
    assert "forecast" in inside("repro", "--local", "--dry-run").out and not is_own(Path("study"))

    Path("study/plugins/a.py").write_text(
        "from simmt.model.policies import Policy\nopen('ran', 'w').close()\n"
        "class A(Policy): pass\nA.__abstractmethods__ = frozenset()"
    )
    with Path("study/params.yaml").open("a") as file:
        file.write("  own_policies: {mine: {name: 'plugins/a.py:A'}}\n")
    assert "would run the code in plugins/a.py" in inside("repro", "--local", "--dry-run").failure
    assert not Path("study/ran").exists() and not is_own(Path("study"))
    inside("check", "--quick")
    assert "forecast" in inside("repro", "--local", "--dry-run").out and Path("study/ran").exists()


def test_check_lists_every_problem_at_once(quick):
    for image in range(4):
        paint(Path(f"photos/deep/{image}.jpg"))
    Path("corpus/val.de").write_text("Ein Satz.\n")
    assert "Still to do" in init(f"--preset fast --images photos {OWN}").err
    done = inside("check")
    assert done.failure == 1
    for problem in ("val.de has 1 lines", "train: 5 images are not under", "entities is missing"):
        assert problem in done.out


def test_check_compares_imported_stores_with_the_corpus_and_the_params(quick):
    assert init(f"--preset paper --features store.h5 {OWN}").err == (
        "Skipped mmt-sup, mmt-sup-ft, because training on gold boxes needs the photographs and a "
        "detector.\n"
    )
    assert list(params()["fine_tune"]["recipes"]) == ["ft"]
    assert list(params()["image_systems"]) == ["mmt"]
    assert Path("study/data/imported/imported.h5").is_symlink()
    save_store(Path("study/data/imported/stray.h5"), 4)
    problems = inside("check").out
    assert "stray.h5 decides which images are used" in problems
    assert "train: 5 images are not under data/imported" in problems
    Path("store.h5").unlink()
    assert "There is no store data/imported/imported.h5" in inside("check").out


def test_check_finds_what_would_stop_pretraining_and_the_probes():
    settings = ["probes={}", "probes.contrastive=[val]", "text_systems.other={}"]
    settings += ["pretrained.base={}", "pretrained.base.folder=data/pretrained/a"]
    made = init(f"--preset fast {OWN} --set {' --set '.join(settings)}")
    assert "probes.masks is missing" in made.err
    assert "probes.masks is missing" in inside("check").failure
    file = Path("study/params.yaml")
    file.write_text(
        file.read_text().replace("contrastive: [val]", "masks: []\n  contrastive: [val]")
    )
    checked = inside("check")
    assert "data/pretrained/a/de is not a model" in checked.out
    assert (
        "val.en, line " in checked.out and "other has another `start`" in checked.out + checked.err
    )


def test_a_store_of_given_boxes_is_not_taken_for_detected_regions():
    save_store(Path("given.h5"), 5, BUTD | {"regions": "given"})
    assert "describes given boxes" in init("--preset fast --features given.h5").failure


@pytest.mark.parametrize(
    ("has_boxes", "entities", "systems"),
    [(True, True, ["mmt-overlap", "mmt"]), (True, False, ["mmt"]), (False, True, ["mmt"])],
)
def test_imported_regions_are_supervised_only_with_both_kinds_of_boxes(
    has_boxes, entities, systems
):
    save_store(Path("store.h5"), 5)
    if not has_boxes:
        write_store(Path("store.h5"), [("0", Regions(np.ones((2, 4)), (9, 9)))], BUTD, "float32")
    Path("entities").mkdir()
    init(f"--preset fast --features store.h5 {OWN}{' --entities entities' * entities}")
    assert list(read_params(Path("study/params.yaml"))["image_systems"]) == systems


@pytest.mark.parametrize("count", [5, 7])
def test_the_stages_copy_only_the_images_in_use(quick, count):
    from simmt.pipeline.stages import detected_features, sentences

    store = FeatureStore(save_store(Path("store.h5"), count))
    paint(Path("photos/0.jpg"))
    init(f"--preset fast --features store.h5 --images photos {OWN}")
    with contextlib.chdir("study"):
        run_main(sentences)
        run_main(detected_features, "imported")
    copy = FeatureStore("study/data/derived/features/imported/detected.h5")
    assert list(copy) == list("01234") and copy.provenance == BUTD
    assert np.array_equal(copy["4"].features, store["4"].features)
    assert [path.name for path in Path("study/data/derived/pictures").iterdir()] == ["0.jpg"]


@pytest.mark.slow
def test_imported_features_run_to_the_report_without_photographs():
    def import_features(seed):
        np.save("all.npy", np.random.default_rng(seed).random((5, 512, 2), np.float32))
        assert simmt("import", "all.npy", "--images", "all.txt", "-o", "store.h5").failure == 0

    Path("all.txt").write_text("0\n1\n2\n3\n4\n")
    import_features(0)
    small = ["model.encoder_layers=1", "model.decoder_layers=1", "model.width=16"]
    small += ["train.minutes=null", "train.epochs=3", "evaluate.policies=[wait-1]"]
    init(f"--preset fast --features store.h5 {OWN} --set {' --set '.join(small)}")
    dvc("repro")
    with Path("study/results/scores.csv").open() as file:
        scored = {(row["system"], row["features"], row["regions"]) for row in csv.DictReader(file)}
    assert scored == {
        ("nmt", "none", "none"),
        *(("mmt", "imported", regions) for regions in ("detected", "shuffled")),
    }
    assert Path("study/results/report.html").stat().st_size
    assert Path("store.h5").stat().st_nlink == 1

    model = "study/results/models/de/mmt-imported-1"
    command = ("translate", model, "--features", "store.h5", "--image", "3")
    assert simmt(*command, stdin=b"A dog runs.").failure == 0
    import_features(1)
    assert "was trained on features of" in simmt(*command, stdin=b"A dog runs.").failure
    ran = [line.split("'")[1] for line in dvc("repro").splitlines() if "Running stage" in line]
    assert "train_image@mmt-imported-de-1" in ran
    assert not [stage for stage in ran if "text" in stage or stage == "vocabulary"]


@pytest.mark.slow
def test_imported_boxes_are_scored_for_grounding():
    boxes = np.zeros((5, 2, 5), np.float32) + np.float32([0, 0, 1, 1, 1])
    np.savez("all.npz", features=np.ones((5, 2, 8)), boxes_and_areas=boxes)
    Path("all.txt").write_text("train00000\ntrain00001\nval00000\ntest00000\ntest00001\n")
    simmt("import", "all.npz", "--images", "all.txt", "-o", "store.h5")
    small = ['demo.scenes={"train":2,"val":1,"test":2}', "train.epochs=1", "text_systems={}"]
    init(f"--preset demo --langs de --features store.h5 --set {' --set '.join(small)}")
    dvc("repro")
    with Path("study/results/scores.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] == "grounding"]
    assert {row["regions"] for row in rows} == {"detected", "shuffled"}


def test_link_replaces_an_old_pipeline_only_when_asked(quick):
    init("--preset demo")
    pipeline = Path("study/dvc.yaml")
    current = pipeline.read_text(encoding="utf-8")
    pipeline.write_text("stages: {}\n")
    assert "simmt link --pipeline" in inside("link").err
    assert "simmt link --pipeline" in inside("check").out
    assert pipeline.read_text() == "stages: {}\n"
    inside("link", "--pipeline")
    assert YAML(typ="safe").load(pipeline) == YAML(typ="safe").load(current)
    pipeline.unlink()
    inside("link", "--pipeline")
    assert pipeline.read_text(encoding="utf-8") == current


@pytest.mark.parametrize("given", ["./mine", "./mine/model.safetensors"])
def test_a_folder_of_weights_is_linked_file_by_file(quick, given):
    Path("mine").mkdir()
    for name in ("model.safetensors", "config.json"):
        Path("mine", name).touch()
    init(f"--preset fast --weights {given}")
    assert params()["features"]["detr"]["weights"] == "data/weights/detr"
    assert Path("study/data/weights/detr/config.json").is_symlink()


@pytest.mark.parametrize(
    ("options", "is_kept"),
    [
        ([], True),
        (["--langs", "fr"], False),
        (["--set", "langs=[fr]"], False),
        (["--text-only"], False),
    ],
)
def test_rivals_keeps_its_retrieval_system_only_where_it_can_describe(tmp_path, options, is_kept):
    done = simmt("init", tmp_path / "w", "--preset", "rivals", *options)
    plan = read_plan(tmp_path / "w")
    assert not done.failure and "reranked" in plan.block("evaluate.rerankers")
    assert bool(plan.block("evaluate.retrieval")) == bool(plan.descriptions) == is_kept


def test_a_built_system_goes_with_its_model_unless_the_user_edited_it(tmp_path):
    fewer = "--preset", "rivals", "--set", "image_systems={mmt: {features: [res4]}}"
    said = simmt("init", tmp_path / "w", *fewer).err
    assert "Skipped retrieval, because it needs describer-res4" in said
    assert "Skipped reranked-neighbours, because it needs neighbours-res4" in said
    edited = simmt(
        "init", tmp_path / "x", *fewer, "--set", "evaluate.rerankers.reranked.models=[n]"
    )
    assert "reranked.models names n, which does not exist" in edited.failure


def test_a_describer_is_left_out_where_the_corpus_has_no_descriptions(tmp_path):
    done = simmt("init", tmp_path / "w", "--preset", "rivals", "--langs", "fr")
    systems = read_plan(tmp_path / "w").params.image_systems
    assert "no descriptions" in done.err and "mmt" in systems
    assert not [name for name, each in systems.items() if each.describes == "target"]


@pytest.mark.parametrize(
    ("options", "follows"),
    [
        ("--text-only", "best"),
        ("--text-only --langs ro,fr-CA", "best"),
        ("--text-only --langs cs", "fast-text"),
        ("--text-only --source de", "fast-text"),
        ("--text-only --langs de --set corpus.source=tr", "fast-text"),
        ("--set langs=[cs]", "fast"),
        ("--text-only --langs de,cs --set pretrained.base.hub=own/{source}-{target}", "best"),
    ],
)
def test_best_is_a_small_model_where_t5_lacks_the_languages(tmp_path, options, follows):
    done = simmt("init", tmp_path / "w", "--preset", "best", *options.split())
    recipe = system_of(read_plan(tmp_path / "w"), "nmt").recipe
    assert recipe.train == system_of(Preset(follows).plan, "nmt").recipe.train
    assert (f"follows the preset {follows}," in done.err) == (follows != "best")


def test_the_small_model_keeps_the_languages_and_features_of_best():
    init("--preset best --source de --text-only")
    assert params()["langs"] == ["en", "fr"]
    simmt("init", "other", "--preset", "best", "--langs", "cs", "--weights", "own/encoder")
    (settings,) = read_plan(Path("other")).params.features.values()
    assert (settings.detector, settings.weights) == ("encoder", "own/encoder")


def test_best_sees_the_picture_without_boxes_too():
    (preset := Preset("best")).use_descriptions(Path("descriptions.json"))
    mmt, nmt = (system_of(preset.plan, name) for name in ("mmt", "nmt"))
    assert mmt.features == ["descriptions"] and not mmt.needs_alignments
    assert (mmt.start.name, mmt.recipe.train.steps) == ("base", nmt.recipe.train.steps)


def test_best_gives_no_language_a_worse_recipe_for_the_sake_of_another(tmp_path):
    done = simmt("init", tmp_path / "w", "--preset", "best", "--langs", "de,cs")
    assert "not en into cs. Leave that out here" in done.failure
    assert not (tmp_path / "w").exists()


def test_teachers_are_scored_without_being_trained_again(tmp_path):
    (preset := Preset(TAUGHT)).leave_out_images()
    plan = read_plan(tmp_path, preset.values)
    folders = {run.name: run.folder.relative_to(plan.root) for run in plan.scored_runs("de")}
    assert folders == {
        **{f"{name}-1": Path("results/teachers/de", name) for name in ("plain-whole", "plain")},
        **{name: Path("results/models/de", name) for name in ("nmt-1", "whole-1")},
    }
