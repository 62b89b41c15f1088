"""What may import what, and that dvc.yaml knows."""

import re
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from tests.shared import ROOT
from tools.stage_code import code_used_by, has_code, imports_of

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]


@pytest.mark.parametrize("package", ["model", "features"])
def test_the_libraries_stand_alone(package):
    names = {name for path in (ROOT / package).rglob("*.py") for name in imports_of(path)}
    ours = {name.split(".")[1] for name in names if name.startswith("simmt.")}
    assert ours == {package, "common"}


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("simmt.model", {"detectron2", "cv2", "h5py", "pandas", "dvc", "pydantic"}),
        ("simmt.features", {"detectron2", "torch", "cv2"}),
        ("simmt.pipeline.cli", {"torch", "numpy", "pydantic"}),
    ],
)
def test_imports_stay_light(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert module in loaded
    assert not unwanted & set(loaded)


@pytest.mark.parametrize("name", [name for name in STAGES if "python" in STAGES[name]["cmd"]])
def test_a_stage_depends_on_the_code_that_it_imports_and_no_other(name):
    used = code_used_by(re.search(r"python -m (\S+)", STAGES[name]["cmd"])[1])
    declared = [ROOT / dep for dep in STAGES[name]["deps"] if dep.startswith("src/")]
    covered = {file for dep in declared for file in (dep, *dep.rglob("*.py")) if file.is_file()}
    assert set(filter(has_code, covered)) == used, "run tools/stage_code.py"


def test_the_checkout_is_a_demo_workspace():
    demo = ROOT / "pipeline" / "workspace" / "presets" / "demo.yaml"
    committed = subprocess.run(["git", "show", ":params.yaml"], cwd=ROOT, capture_output=True)
    if committed.returncode:
        pytest.skip("needs a git checkout")
    assert committed.stdout == demo.read_bytes()
