"""The distribution simmt-model. tests/end_to_end/test_installed.py really installs it."""

import subprocess
import sys
import tomllib
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from setuptools import find_packages

from simmt.model import TextTranslator
from simmt.model.folder import write_model
from tests.models import new_model
from tests.shared import ROOT

SETTINGS = tomllib.loads((ROOT / "model/pyproject.toml").read_text())
THIN, WHOLE = SETTINGS["project"], tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
TEXT = "A b, c d. E f g!"
SCRIPT = f"""
import sys
folder, *blocked = sys.argv[1:]
sys.modules.update(dict.fromkeys(set(blocked) - sys.modules.keys()))
from simmt.model import *
print(TextTranslator.load(folder).translate([{TEXT!r}], wait_k=2)[0].text)
try:
    TextTranslator.load(folder, precision="int8")
except InputError as error:
    print(error)
"""


def brought_by(lines):
    for each in map(Requirement, lines):
        if not each.marker or each.marker.evaluate({"extra": ""}):
            yield canonicalize_name(each.name)
            yield from brought_by(metadata.requires(each.name) or [])


def test_it_translates_raw_text_with_all_other_packages_blocked(tmp_path):
    allowed = {"simmt", *brought_by(THIN["dependencies"])}
    blocked = [
        module
        for module, owners in metadata.packages_distributions().items()
        if allowed.isdisjoint(map(canonicalize_name, owners))
    ]
    assert {"onnxruntime", "pydantic", "dvc"} < set(blocked)
    write_model(new_model(subwords=True), tmp_path)
    arguments = [tmp_path, "simmt.features", "simmt.pipeline", *blocked]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *arguments], capture_output=True, text=True
    )
    assert done.stderr == ""
    translation, refusal = done.stdout.splitlines()
    assert translation == TextTranslator.load(tmp_path).translate([TEXT], wait_k=2)[0].text != ""
    assert "pip install onnx onnxruntime" in refusal


def test_it_asks_for_what_the_pipeline_does_but_admits_more_of_torch():
    names = {Requirement(line).name for line in THIN["dependencies"]}
    assert names == {"numpy", "sacremoses", "safetensors", "torch"}
    asked = {*THIN["dependencies"], *THIN["optional-dependencies"]["onnx"]}
    assert [Requirement(line).name for line in asked - {*WHOLE["dependencies"]}] == ["torch"]
    assert "simmt-model" not in {Requirement(line).name for line in WHOLE["dependencies"]}


def test_it_lists_every_package_of_the_model():
    found = {f"simmt.model.{name}" for name in find_packages(ROOT / "model")}
    listed = set(SETTINGS["tool"]["setuptools"]["packages"])
    assert listed == {"simmt", "simmt.common", "simmt.model", *found}
