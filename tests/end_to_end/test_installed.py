"""What a newcomer does, from the last commit. These download packages and DETR's weights."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from ruamel.yaml import YAML

import simmt
from benchmarks.demo import failed_findings
from simmt.model import TextTranslator
from simmt.model.folder import write_model
from tests.models import new_model
from tests.shared import ROOT
from tests.workspaces import stages_in

pytestmark = pytest.mark.slow


def run(script, cwd, first_on_path=None):
    """With none of this environment's programs on the path."""
    path = [p for p in os.environ["PATH"].split(os.pathsep) if not p.startswith(sys.prefix)]
    dropped = ("SIMMT_", "PYTHONPATH", "OMP_NUM_THREADS")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    variables["PATH"] = os.pathsep.join(map(str, filter(None, [first_on_path, *path])))
    done = subprocess.run(
        ["bash", "-ec", f"exec 2>&1; {script}"], cwd=cwd, env=variables, stdout=subprocess.PIPE
    )
    assert done.returncode == 0, done.stdout.decode()[-5000:]
    return done.stdout.decode()


@pytest.fixture
def scratch(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # gigabytes


def test_the_demo_in_a_fresh_clone(scratch):
    run(f"git clone '{ROOT}' simmt", scratch)
    clone = scratch / "simmt"
    assert "report" in stages_in(run("./run dvc repro", clone))
    assert [*failed_findings(clone)] == []

    assert stages_in(run("./run dvc repro", clone)) == set()
    assert run("git status --short", clone) == "?? dvc.lock\n"
    edited = run("echo >> pipeline/report/page.py; ./run dvc repro", clone)
    assert stages_in(edited) == {"report"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_after_a_plain_pip_install(scratch, source):
    run(f"'{sys.executable}' -m venv venv", scratch)
    installs = {
        "wheel": f"git clone '{ROOT}' clone; pip wheel --no-deps ./clone; rm -rf clone; "
        "pip install simmt-*.whl",
        "git": f"pip install 'git+{ROOT.as_uri()}'",
    }
    programs = scratch / "venv/bin"
    run(installs[source], scratch, programs)
    log = run("simmt init demo --preset demo && cd demo && dvc repro", scratch, programs)
    params = YAML(typ="safe").load(scratch / "demo/params.yaml")
    assert "For BUTD" in log and list(params["features"]) == ["detr"]
    assert sum(params["demo"]["scenes"][split] for split in ("train", "val", "test")) <= 600
    assert "mmt-sup-ft" in (scratch / "demo/results/report.html").read_text(encoding="utf-8")


def files_of(wheel):
    return {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("simmt/")}


def test_the_model_alone_in_a_new_environment(scratch):
    run(f"git clone '{ROOT}' clone; '{sys.executable}' -m venv venv", scratch)
    programs, text = scratch / "venv/bin", "A b, c d. E f g!"
    (folder := scratch / "trained").mkdir()
    write_model(new_model(subwords=True), folder)
    (expected,) = TextTranslator.load(folder).translate([text], wait_k=2)
    (scratch / "use.py").write_text(
        "import sys\nfrom simmt.model import TextTranslator\n"
        "translator = TextTranslator.load('trained', precision=sys.argv[1])\n"
        f"print(translator.translate([{text!r}], wait_k=2)[0].text)\n"
    )

    address = ROOT.as_uri().replace("://", "://localhost")  # an older pip demands a host
    run(f"pip install 'simmt-model @ git+{address}#subdirectory=model'", scratch, programs)
    listed = json.loads(run("pip list --format json 2>/dev/null", scratch, programs))
    versions = {each["name"]: each["version"] for each in listed}
    assert versions["simmt-model"] == simmt.__version__
    assert not {"simmt", "dvc", "onnxruntime", "pydantic", "h5py"} & versions.keys()
    assert run("python use.py float32", scratch, programs) == f"{expected.text}\n"
    assert "pip install onnx" in run("! python use.py int8", scratch, programs)

    run("pip install './clone/model[onnx]'", scratch, programs)
    assert run("python use.py float32", scratch, programs) == f"{expected.text}\n"
    assert run("python use.py int8", scratch, programs).strip()
    left = run("git status --short --ignored", scratch / "clone").splitlines()
    assert all(line.startswith("!! model/.shared/") for line in left)


def test_the_two_wheels_hold_the_same_model(scratch):
    run(f"git clone '{ROOT}' clone; '{sys.executable}' -m venv venv", scratch)
    # `build` makes the sdist first, and the wheel from that.
    builds = "pip install build; python -m build clone/model; pip wheel --no-deps ./clone"
    run(builds, scratch, scratch / "venv/bin")
    (thin,), (whole,) = scratch.glob("clone/model/dist/*.whl"), scratch.glob("simmt-*.whl")
    others = ("simmt/features/", "simmt/pipeline/")
    assert files_of(thin) == {name for name in files_of(whole) if not name.startswith(others)}
    assert {"simmt/model/text/reader.py", "simmt/common/moses.py"} < files_of(thin)
