"""What may import what."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from simmt.pipeline.runtime.sources import files_reached
from tests.imports import PACKAGE, imported_files, imports_of
from tests.shared import ROOT

ENTRANCES = ("cli", "stages", "agent.py", "tools/cluster", "tools/server")
# From the top. A folder imports only from itself and from the lines below its own.
LAYERS = [
    ("cli", "stages", "agent.py"),
    ("tools",),
    ("workspace",),
    ("report",),
    ("evaluation",),
    ("systems",),
    ("training", "extraction"),
    ("corpus",),
    ("plan",),
    ("metrics", "runtime"),
]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}
PIPELINE = [
    path
    for path in sorted((PACKAGE / "pipeline").glob("**/*.py"))
    if path.parent.name != "pipeline"
]
PIPELINE.append(PACKAGE / "pipeline/agent.py")
STAGES = [f"pipeline/stages/{path.name}" for path in PACKAGE.glob("pipeline/stages/*.py")]
LIGHT_STAGES = ", ".join(
    f"simmt.pipeline.stages.{path.stem}"
    for path in sorted(PACKAGE.glob("pipeline/stages/[a-z]*.py"))
    if path.stem != "report"
)


def folder_of(path):
    parts = path.relative_to(PACKAGE).parts
    return parts[1] if parts[0] == "pipeline" else None


@pytest.mark.parametrize("package", ["model", "features"])
def test_the_libraries_stand_alone(package):
    names = {name for path in (ROOT / package).rglob("*.py") for name in imports_of(path)}
    ours = {name.split(".")[1] for name in names if name.startswith("simmt.")}
    assert ours == {package, "common"}


def test_imports_go_down_the_layers():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {other.relative_to(PACKAGE)}"
        for path in PIPELINE
        for other in imported_files(path)
        if (ours := folder_of(path)) != (theirs := folder_of(other)) and theirs
        if DEPTH[theirs] <= DEPTH[ours]
    ]
    assert {*map(folder_of, PIPELINE)} == DEPTH.keys() and upward == []


def test_no_stage_needs_what_stands_beside_the_pipeline():
    reached = files_reached(STAGES, lambda file: False)
    folders = {folder_of(PACKAGE / file) for file in reached}
    assert "training" in folders and not folders & {"tools", "workspace"}


def test_no_files_import_each_other_in_a_circle():
    graph = {p: {f for f in imported_files(p) if f.name != "__init__.py"} for p in PIPELINE}
    assert set(TopologicalSorter(graph).static_order()) >= set(PIPELINE)


def test_only_the_entrances_read_the_environment_or_the_current_folder():
    readers = [
        f"{path.relative_to(PACKAGE)}, line {node.lineno}"
        for path in PIPELINE
        if not any(path.is_relative_to(PACKAGE / "pipeline" / each) for each in ENTRANCES)
        for node in ast.walk(ast.parse(path.read_bytes()))
        if getattr(node, "attr", None) in ("environ", "getenv", "cwd", "getcwd", "chdir", "argv")
    ]
    assert readers == []


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("simmt.model", {"detectron2", "cv2", "h5py", "pandas", "dvc", "pydantic"}),
        ("simmt.features", {"detectron2", "torch", "cv2"}),
        ("simmt.pipeline.cli", {"torch", "numpy", "pydantic"}),
        ("simmt.pipeline.workspace.examples", {"torch", "pandas", "dvc"}),
        ("simmt.pipeline.tools.assessment.candidates", {"torch"}),
        ("simmt.pipeline.tools.assessment.creating", {"torch"}),
        ("simmt.pipeline.evaluation.judgements", {"torch"}),
        ("simmt.pipeline.tools.server.assessment", {"torch"}),
        ("simmt.pipeline.tools.server.running", {"torch"}),
        ("simmt.pipeline.plan", {"torch", "pandas", "dvc"}),
        pytest.param(LIGHT_STAGES, {"torch", "pandas", "dvc", "sacremoses", "scipy"}, id="stages"),
    ],
)
def test_imports_stay_light(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(module.split(", ")) <= set(loaded)
    assert not unwanted & set(loaded)


def test_the_pipeline_is_short_and_names_no_source_file():
    text = (ROOT / "dvc.yaml").read_text()
    assert len(text.splitlines()) < 300 and "src/" not in text and ".py" not in text


def test_the_checkout_is_a_demo_workspace():
    demo = ROOT / "pipeline" / "workspace" / "presets" / "demo.yaml"
    committed = subprocess.run(["git", "show", ":params.yaml"], cwd=ROOT, capture_output=True)
    if committed.returncode:
        pytest.skip("needs a git checkout")
    assert committed.stdout == demo.read_bytes()
