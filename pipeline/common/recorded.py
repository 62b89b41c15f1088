"""What `dvc.lock` records, which may have been made on another machine."""

import json
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ruamel.yaml import YAML

from simmt.common.errors import InputError, name_some
from simmt.pipeline.common import role
from simmt.pipeline.common.console import notice

LOCK_FILE = Path("dvc.lock")


def recorded(kind: Literal["deps", "outs"], folder: Path = Path()) -> dict[Path, dict[str, Any]]:
    lock = YAML(typ="safe").load(folder / LOCK_FILE) if (folder / LOCK_FILE).exists() else None
    stages = (lock or {}).get("stages", {}).values()
    return {Path(entry["path"]): entry for stage in stages for entry in stage.get(kind, [])}


def earlier_file(out: Path, member: str = "") -> Path:
    """Where the last version of an output, or of a file in it, would be. It may not exist.

    DVC deletes an output before its stage runs, but the lock file still names its content.
    A job comes before that deletion, and could find the lock file half written.
    """
    if out.exists() or role.job_shard() or not (digest := recorded("outs").get(out, {}).get("md5")):
        return out / member
    if member and (listing := _in_cache(digest)).exists():
        members = {each["relpath"]: each["md5"] for each in json.loads(listing.read_bytes())}
        return _in_cache(members[member]) if member in members else out / member
    return _in_cache(digest)


def _in_cache(digest: str) -> Path:
    return _cache_folder(Path.cwd()) / "files" / "md5" / digest[:2] / digest[2:]


@cache
def _cache_folder(workspace: Path) -> Path:
    command = [sys.executable, "-m", "dvc", "cache", "dir"]
    asked = subprocess.run(command, cwd=workspace, capture_output=True, text=True)
    return Path(asked.stdout.strip())


def pull_missing(places: Sequence[Path]) -> None:
    """Complete the outputs in or around `places`.

    `dvc repro --pull --allow-missing` pulls no dep that is partly there, such as a folder of
    models of which one was just trained.
    """
    missing = [
        path
        for path, entry in recorded("outs").items()
        if any(path.is_relative_to(place) or place.is_relative_to(path) for place in places)
        and sum(each.is_file() for each in (path, *path.rglob("*"))) < entry.get("nfiles", 1)
    ]
    if not missing:
        return
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    with Repo() as repo:
        # The lock file keeps the stages of systems that are no longer listed.
        current = {Path(out.def_path) for out in repo.index.outs}
        if targets := [str(path) for path in missing if path in current]:
            notice(f"Pulling {name_some(targets, 3)}.")
            try:
                repo.pull(targets)
            except DvcException as error:
                raise InputError(
                    f"Cannot pull {name_some(targets, 3)} ({error}). Have them pushed, or make "
                    "them with `dvc repro`."
                ) from None
