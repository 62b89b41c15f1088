"""Against the real SimulEval, in a venv of its own: its pin of tqdm clashes with sacremoses'."""

import csv
import json
import random
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from simmt.common.textfiles import write_lines
from simmt.features import FeatureStore
from simmt.model import Translator
from simmt.pipeline.metrics.latency import corpus_latency
from simmt.pipeline.systems.outputs import Output, write_output
from tests.imports import file_of, imports_of, reached_from
from tests.models import WORDS
from tests.shared import ROOT
from tests.stores import BUTD, made_with, save_model, save_store

CHANCE = random.Random(0)
SOURCES = [CHANCE.choices(WORDS, k=CHANCE.randint(1, 12)) for _ in range(40)]
REFERENCES = [" ".join(CHANCE.choices(WORDS, k=CHANCE.randint(1, 12))).upper() for _ in SOURCES]
IMAGES = [str(CHANCE.randrange(3)) for _ in SOURCES]
AGENT = "--agent-class simmt.pipeline.agent.Agent --source source --target target --output theirs"


@pytest.fixture(scope="module")
def simuleval(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simuleval")
    venv.create(folder, symlinks=True, with_pip=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", "simuleval==1.1.4"], check=True)
    # Its own packages come first; torch and the like are borrowed, to save their download.
    (packages,) = folder.glob("lib/*/site-packages")
    borrowed = [path for path in sys.path if path.endswith("site-packages")]
    write_lines(packages / "borrowed.pth", [str(ROOT / "src"), *borrowed])

    def run(options):
        command = [folder / "bin" / "simuleval", *options.split()]
        return subprocess.run(command, capture_output=True, text=True)

    return run


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(Path("nmt")), save_model(Path("mmt"), BUTD), save_store(Path("store.h5"))
    lines = {"source": map(" ".join, SOURCES), "target": REFERENCES, "images": IMAGES}
    for name, each in lines.items():
        write_lines(Path(name), each)


def instances(folder):
    found = map(json.loads, Path(folder, "instances.log").read_text().splitlines())
    return [each | {"reference": each["reference"].strip()} for each in found]


def write_ours(model, wait_k):
    """As the evaluation does it. Returns the latencies."""
    regions = [FeatureStore("store.h5")[image] for image in IMAGES]
    made = Translator.load(model).translate(SOURCES, wait_k, regions)
    delays = [each.delays for each in made]
    output = Output(None, 1, [each.text for each in made], delays)
    write_output(Path("ours"), output, SOURCES, REFERENCES)
    return corpus_latency(delays, [*map(len, SOURCES)], [len(r.split()) for r in REFERENCES])


@pytest.mark.slow
@pytest.mark.parametrize(("model", "wait_k"), [("nmt", 1), ("mmt", 3), ("mmt", None)])
def test_simuleval_gets_our_log_and_our_latencies(simuleval, model, wait_k):
    ours = write_ours(model, wait_k)
    done = simuleval(
        f"{AGENT} --model {model} --features store.h5 --images images "
        f"--latency-metrics AL LAAL AP DAL {f'--wait-k {wait_k}' if wait_k else ''}"
    )
    assert done.returncode == 0, done.stderr
    assert instances("theirs") == instances("ours")
    with Path("theirs/scores.tsv").open() as file:
        (theirs,) = csv.DictReader(file, delimiter="\t")
    assert {name: float(theirs[name.upper()]) for name in ours} == pytest.approx(ours, abs=6e-4)


@pytest.mark.slow
def test_simuleval_scores_our_log(simuleval):
    ours = write_ours("nmt", 2)
    done = simuleval(
        "--score-only --output ours --source-type text --target-type text --latency-metrics AL"
    )
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) == pytest.approx(ours["al"], abs=6e-4)


@pytest.mark.slow
def test_a_later_start_keeps_each_line_with_its_image(simuleval):
    write_ours("mmt", 2)
    simuleval(f"{AGENT} --model mmt --wait-k 2 --features store.h5 --images images --start-index 7")
    assert instances("theirs") == instances("ours")[7:]


@pytest.mark.slow
def test_another_detector_is_refused(simuleval):
    save_store(Path("other.h5"), provenance=made_with(detector="detr"))
    done = simuleval(f"{AGENT} --model mmt --features other.h5 --images images")
    assert "has those of detr" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("side", ["source", "target"])
def test_raw_text_is_refused_before_any_is_translated(simuleval, side):
    write_lines(Path(side), [*["a"] * 39, "Two dogs."])
    assert f"{side}, line 40: 'Two'" in simuleval(f"{AGENT} --model nmt").stderr


def test_the_agent_imports_only_what_its_page_installs():
    files = {(agent := file_of("simmt.pipeline.agent")), *reached_from(agent)}
    packages = {name.partition(".")[0] for file in files for name in imports_of(file)}
    # h5py brings numpy, and SimulEval its own tqdm.
    installed = {"simmt", "simuleval", "torch", "safetensors", "h5py", "numpy", "tqdm"}
    # The tokeniser is loaded on first use, and the agent is given tokens.
    # Without ONNX Runtime, the plain network decodes.
    # Only a model that began as a pretrained translator loads transformers.
    optional = {"sacremoses", "onnx", "onnxruntime", "transformers"}
    assert packages - sys.stdlib_module_names - optional <= installed
