"""What `dvc.yaml` declares, and what `dvc.lock` records, perhaps from another machine."""

import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import read_lines

PIPELINE_FILE, LOCK_FILE = Path("dvc.yaml"), Path("dvc.lock")
FINGERPRINTS = Path("data/code/inputs.json")  # a file of params, with a key for each outside input
STAGE_VARIABLE = "DVC_STAGE"  # DVC sets it to the name of the stage that it runs
OUTDATED = (
    "dvc.yaml is not made for this version of simmt. Run `simmt link --pipeline`, which keeps your "
    "own stages and your finished work."
)


def read_stages(file: Path) -> tuple[str, dict[str, Any]]:
    """The text of either file, and its stages."""
    text = "".join(f"{line}\n" for line in read_lines(file))
    try:
        document = YAML(typ="safe").load(text)
    except YAMLError as error:
        raise InputError(f"{file} is not valid YAML. Mend it:\n{error}") from None
    stages = document.get("stages", {}) if isinstance(document, dict) else None
    if not (isinstance(stages, dict) and all(isinstance(each, dict) for each in stages.values())):
        raise InputError(f"{file} is not a list of stages. Restore it from git, or delete it.")
    return text, stages


def needs_upgrade(workspace: Path) -> bool:
    """In the releases before 0.3.0, no stage `code` had an output that persists."""
    file = workspace / PIPELINE_FILE
    stages = read_stages(file)[1] if file.exists() else {}
    return {"data/code": {"persist": True}} not in (stages.get("code", {}).get("outs") or [])


@dataclass(frozen=True)
class Declaration:
    deps: list[Path] = field(default_factory=list)
    params: list[str] = field(default_factory=list)  # dotted keys
    outs: list[Path] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)  # keys of FINGERPRINTS


def _resolver(workspace: Path) -> Any:
    """DVC's own templating. Opening the whole project would cost seconds a stage."""
    from dvc.fs import localfs
    from dvc.parsing import DataResolver

    pipeline = YAML(typ="safe").load(workspace / PIPELINE_FILE)
    return DataResolver(SimpleNamespace(fs=localfs, config={}), str(workspace.absolute()), pipeline)


def declaration_of(stage: str, workspace: Path) -> Declaration | None:
    from dvc.exceptions import DvcException

    name = stage.rpartition(":")[2]
    try:
        return _declared(_resolver(workspace).resolve_one(name)[name], workspace)
    except (DvcException, FileNotFoundError, KeyError):
        return None


def declarations(workspace: Path) -> dict[str, Declaration]:
    """Of all stages, in their order in the file. There are none if DVC cannot read that."""
    from dvc.exceptions import DvcException

    try:
        stages = _resolver(workspace).resolve()["stages"]
    except (DvcException, FileNotFoundError, KeyError):
        return {}
    return {name: _declared(stage, workspace) for name, stage in stages.items()}


def _declared(stage: Any, workspace: Path) -> Declaration:
    def paths(*kinds: str) -> list[Path]:
        entries: list[Any] = [entry for kind in kinds for entry in stage.get(kind, [])]
        # An output with options is a mapping from its path to them.
        return [workspace / (e if isinstance(e, str) else next(iter(e))) for e in entries]

    params = stage.get("params", [])
    inputs = [k for e in params if isinstance(e, dict) for k in e.get(str(FINGERPRINTS)) or ()]
    keys = [key for key in params if isinstance(key, str)]
    return Declaration(paths("deps"), keys, paths("outs", "metrics"), inputs)


def stage_call(command: object) -> tuple[str, list[str]]:
    """The module and the arguments in the command of one of simmt's stages, or else blanks."""
    unquoted = re.sub("['\"]", "", str(command))
    call = re.search(r"simmt\.pipeline\.stages\.(\w+)((?: +[\w-]+(?![^\s;&|]))*)", unquoted)
    return (call[1], call[2].split()) if call else ("", [])


def records(workspace: Path) -> dict[str, Any]:
    """By the stages' names. The file keeps those of stages that `params.yaml` no longer has."""
    file = workspace / LOCK_FILE
    return _records(file.read_bytes()) if file.exists() else {}


@lru_cache(1)
def _records(text: bytes) -> dict[str, Any]:
    stages: dict[str, Any] = (YAML(typ="safe").load(text) or {}).get("stages", {})
    return stages


def recorded(workspace: Path, kind: Literal["deps", "outs"]) -> dict[Path, dict[str, Any]]:
    stages = records(workspace).values()
    return {workspace / entry["path"]: entry for stage in stages for entry in stage.get(kind, [])}


def recorded_file(workspace: Path, out: Path, member: str = "") -> Path | None:
    """Where DVC's own cache keeps an output, or a file in it.

    DVC deletes an output before its stage runs, but the lock file still names its content.
    """

    def in_cache(digest: str) -> Path:
        return _cache_folder(workspace.absolute()) / "files" / "md5" / digest[:2] / digest[2:]

    digest = recorded(workspace, "outs").get(out, {}).get("md5")
    if digest and member and (listing := in_cache(digest)).exists():
        members = {each["relpath"]: each["md5"] for each in json.loads(listing.read_bytes())}
        digest = members.get(member)
    return in_cache(digest) if digest else None


@cache
def _cache_folder(workspace: Path) -> Path:
    command = [sys.executable, "-m", "dvc", "cache", "dir"]
    asked = subprocess.run(command, cwd=workspace, capture_output=True, text=True)
    return workspace / asked.stdout.strip()


def add_to_cache(workspace: Path, file: Path) -> None:
    """For an output that changed after its stage, as `dvc checkout` stops at an unsaved file."""
    from dvc.repo import Repo

    digest = hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest()
    with Repo(str(workspace)) as repo:
        repo.cache.local.add(str(file.absolute()), repo.fs, digest)


def pull_missing(workspace: Path, places: Sequence[Path]) -> None:
    """Complete the outputs in or around `places`.

    `dvc repro --pull --allow-missing` pulls no dep that is partly there, such as a folder of
    models of which one was just trained.
    """
    missing = [
        path
        for path, entry in recorded(workspace, "outs").items()
        if any(path.is_relative_to(place) or place.is_relative_to(path) for place in places)
        if not path.exists()  # even an empty folder, or DVC would run its stage
        or sum(each.is_file() for each in (path, *path.rglob("*"))) < entry.get("nfiles", 1)
    ]
    if not missing:
        return
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    with Repo(str(workspace)) as repo:
        # The lock file keeps the stages of systems that are no longer listed.
        current = {workspace / out.def_path for out in repo.index.outs}
        if targets := [str(path) for path in missing if path in current]:
            notice(f"Pulling {name_some(targets, 3)}.")
            try:
                repo.pull(targets)
            except DvcException as error:
                raise InputError(
                    f"Cannot pull {name_some(targets, 3)} ({error}). Have them pushed, or make "
                    "them with `dvc repro` where the inputs are."
                ) from None
