"""What `dvc.yaml` declares about a stage."""

from dataclasses import dataclass, field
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


def declaration_of(stage: str, workspace: Path) -> Declaration | None:
    """DVC's own templating fills it in. Opening the whole project would cost seconds a stage."""
    from dvc.exceptions import DvcException
    from dvc.fs import localfs
    from dvc.parsing import DataResolver

    name, project = stage.rpartition(":")[2], SimpleNamespace(fs=localfs, config={})
    try:
        pipeline = YAML(typ="safe").load(workspace / PIPELINE_FILE)
        found = DataResolver(project, str(workspace.absolute()), pipeline).resolve_one(name)[name]
    except (DvcException, FileNotFoundError, KeyError):
        return None

    def paths(*kinds: str) -> list[Path]:
        entries: list[Any] = [entry for kind in kinds for entry in found.get(kind, [])]
        # An output with options is a mapping from its path to them.
        return [workspace / (e if isinstance(e, str) else next(iter(e))) for e in entries]

    keys = [key for key in found.get("params", []) if isinstance(key, str)]
    return Declaration(paths("deps"), keys, paths("outs", "metrics"))
