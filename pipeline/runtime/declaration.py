"""What `dvc.yaml` declares about a stage."""

from dataclasses import dataclass, field
from os.path import normpath
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ruamel.yaml import YAML

PIPELINE_FILE = Path("dvc.yaml")
STAGE_VARIABLE = "DVC_STAGE"  # DVC sets it to the name of the stage that it runs


@dataclass(frozen=True)
class Declaration:
    deps: list[Path] = field(default_factory=list)
    params: list[str] = field(default_factory=list)  # dotted keys
    outs: list[Path] = field(default_factory=list)


def _resolver(workspace: Path) -> Any:
    """DVC's own templating. Opening the whole project would cost seconds a stage."""
    from dvc.fs import localfs
    from dvc.parsing import DataResolver

    pipeline = YAML(typ="safe").load(workspace / PIPELINE_FILE)
    return DataResolver(SimpleNamespace(fs=localfs, config={}), str(workspace.absolute()), pipeline)


def deps_by_stage(workspace: Path) -> dict[str, set[Path]]:
    """Relative to the workspace. Empty if DVC cannot fill in the templates, as it will then say."""
    from dvc.exceptions import DvcException

    try:
        stages = _resolver(workspace).resolve()["stages"]
    except DvcException:
        return {}
    return {
        name: {Path(normpath(Path(stage.get("wdir", ""), dep))) for dep in stage.get("deps") or ()}
        for name, stage in stages.items()
    }


def declaration_of(stage: str, workspace: Path) -> Declaration | None:
    from dvc.exceptions import DvcException

    name = stage.rpartition(":")[2]
    try:
        found = _resolver(workspace).resolve_one(name)[name]
    except (DvcException, FileNotFoundError, KeyError):
        return None

    def paths(*kinds: str) -> list[Path]:
        entries: list[Any] = [entry for kind in kinds for entry in found.get(kind, [])]
        # An output with options is a mapping from its path to them.
        return [workspace / (e if isinstance(e, str) else next(iter(e))) for e in entries]

    keys = [key for key in found.get("params", []) if isinstance(key, str)]
    return Declaration(paths("deps"), keys, paths("outs", "metrics"))
