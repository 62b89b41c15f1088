"""Install environment.yml into a folder, with no conda tool. `./run` calls this."""

import asyncio
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import rattler
import yaml
from rattler.exceptions import SolverError

ROOT = Path(__file__).resolve().parent.parent
CUDA_VERSION = "12.9"


def machine_packages(build: str) -> list[rattler.VirtualPackage]:
    def detected() -> list[rattler.VirtualPackage]:
        return rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())

    if build == "cuda" and not any(str(p.into_generic()).startswith("__cuda") for p in detected()):
        # Lets a login node with no driver install the build that the compute nodes need.
        os.environ["CONDA_OVERRIDE_CUDA"] = CUDA_VERSION
    return detected()


async def solve(build: str, channels: list[str], specs: list[str]) -> list[rattler.RepoDataRecord]:
    machine = machine_packages(build)
    specs = specs + [f"{name}[build={build}*]" for name in ("pytorch", "torchvision", "detectron2")]
    with suppress(SolverError):
        return await rattler.solve(channels, specs, virtual_packages=machine)
    others = [spec for spec in specs if not spec.startswith("detectron2")]
    try:
        records = await rattler.solve(channels, others, virtual_packages=machine)
    except SolverError as error:
        advice = " If NVIDIA's driver is older than CUDA 12, update it or set SIMMT_BUILD=cpu."
        raise RuntimeError(
            f"{error}\nconda-forge has no {build} build of torch that suits this machine."
            + advice * (build == "cuda")
        ) from None
    print(
        f"run: conda-forge has no {build} build of detectron2 for this machine, so the BUTD "
        "detector and the demo will not run here. Everything else will.",
        file=sys.stderr,
    )
    return records


async def install_packages(prefix: Path, build: str, channels: list[str], specs: list[str]) -> None:
    records = await solve(build, channels, specs)
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


def main(prefix: Path, build: str) -> None:
    environment = yaml.safe_load((ROOT / "environment.yml").read_text())
    specs = [entry for entry in environment["dependencies"] if isinstance(entry, str)]
    (pip_section,) = (entry for entry in environment["dependencies"] if isinstance(entry, dict))
    asyncio.run(install_packages(prefix, build, environment["channels"], specs))
    requirements = shlex.split(" ".join(pip_section["pip"]))
    python = [str(prefix / "bin" / "python"), "-I", "-W", "ignore", "-m"]
    options = ["-qq", "--no-compile", "--no-warn-script-location"]
    print("run: installing the Python packages", file=sys.stderr, flush=True)
    subprocess.run([*python, "pip", "install", *options, *requirements], cwd=ROOT, check=True)
    # Every stage imports torch anew, which takes seconds longer without bytecode. A few
    # packages ship files that do not compile, so the status is ignored.
    subprocess.run([*python, "compileall", "-qq", "-j0", *map(str, prefix.glob("lib/python3.??"))])


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), sys.argv[2])
        status = 0
    except Exception as error:
        print(f"run: {error}", file=sys.stderr, flush=True)
        status = 1
    # rattler's threads can crash the interpreter while it shuts down.
    os._exit(status)
