"""Laying out a workspace: git, DVC, the pipeline, its params, and links to its inputs."""

import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from simmt.common.atomic import write_text
from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.plugins import mark_as_own
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.parsing import PARAMS_FILE
from simmt.pipeline.runtime.dvc_files import PIPELINE_FILE, recorded

HERE = Path(__file__).parent
# Stages depend on these, so they must exist even when empty.
OPTIONAL_FOLDERS = (
    paths.RESOURCES,
    paths.OUTSIDE_TRANSLATIONS,
    paths.OUTSIDE_MODELS,
    paths.JUDGEMENTS,
    paths.PLUGINS,
)
# These are not committed: in a clone, `--allow-missing` excuses a folder only if all of it is gone.
EXTRACTION_FOLDERS = (paths.WEIGHTS, paths.IMPORTED)
PLACEHOLDER = ".gitkeep"

GIT_IGNORES = """\
# Inputs, and what the pipeline makes
/data/*
!/data/README.md
/results/
/.work/
/dvc_plots/
"""
DVC_IGNORES = "__pycache__\n.DS_Store\nThumbs.db\n.gitkeep\n._*\n.*.partial\n/.work\n"
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def create_workspace(
    folder: Path, params_text: str, links: Mapping[Path, Path], empty_folders: list[Path]
) -> None:
    """`links` maps places in the workspace to the user's files, which are never changed."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder for the workspace.")
    if not shutil.which("git"):
        raise InputError("A workspace needs git. Install it.")
    for target in links.values():
        if not target.exists():
            raise InputError(f"{target} does not exist. Check the path.")
        if folder.resolve().is_relative_to(target.resolve()):
            raise InputError(f"{folder} lies inside the input {target}. Put it elsewhere.")
    existed = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _fill(folder, params_text, links, [*OPTIONAL_FOLDERS, *empty_folders])
    except BaseException:
        for child in folder.iterdir():
            shutil.rmtree(child) if child.is_dir() else child.unlink()
        if not existed:
            folder.rmdir()
        raise
    if outer := _repository_around(folder.resolve()):
        notice(
            f"{folder} is a git repository of its own, inside the repository {outer}. Commit the "
            "study in the workspace, and list that folder in the outer one's .gitignore."
        )


def _repository_around(folder: Path) -> Path | None:
    """Unless it ignores the folder. Git's exit status is 0 then, and 128 outside a repository."""
    command = ["git", "check-ignore", "--quiet", "--", f"./{folder.name}"]
    if subprocess.run(command, cwd=folder.parent, capture_output=True).returncode != 1:
        return None
    return next((each for each in folder.parents if (each / ".git").exists()), None)


def _fill(folder: Path, params_text: str, links: Mapping[Path, Path], kept: list[Path]) -> None:
    _call(folder, "git", "init", "--quiet")
    run_dvc(folder, "init")
    mark_as_own(folder)
    # `dvc plots` warns of a revision that lacks the folder of live curves.
    placeholders = [place / PLACEHOLDER for place in (*kept, paths.LIVE_PLOTS)]
    files = {
        PARAMS_FILE: params_text,
        PIPELINE_FILE: installed_pipeline(),
        Path("data/README.md"): (HERE / "data.md").read_text(encoding="utf-8"),
        Path(".gitignore"): GIT_IGNORES,
        Path(".dvcignore"): DVC_IGNORES,
        Path(".dvc/config"): DVC_CONFIG,
    } | dict.fromkeys(placeholders, "")
    for name, text in files.items():
        write_text(folder / name, text)
    make_empty_folders(folder)
    for name, target in links.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).symlink_to(target.resolve())
    _call(folder, "git", "add", "--force", *map(str, files))
    try:
        _call(folder, "git", "commit", "--quiet", "--message", "Start a simmt workspace")
    except InputError:
        notice("git could not commit the new files. Commit them before using `dvc exp`.")


def installed_pipeline() -> str:
    return (HERE / "pipeline.yaml").read_text(encoding="utf-8")


def make_empty_folders(folder: Path) -> None:
    """All but those in which the last run had files: empty, they would count as changed."""
    deps = recorded(folder, "deps")
    for place in (*EXTRACTION_FOLDERS, *OPTIONAL_FOLDERS):
        if not (folder / place).exists() and not deps.get(folder / place, {}).get("nfiles"):
            write_text(folder / place / PLACEHOLDER, "")


def run_dvc(folder: Path, *arguments: str) -> None:
    _call(folder, "env", "DVC_NO_ANALYTICS=1", sys.executable, "-m", "dvc", *arguments)


def _call(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")
