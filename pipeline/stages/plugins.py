"""Note which of the user's own code each system uses, so that an edit reruns only those."""

from simmt.common.atomic import atomic_folder, write_json
from simmt.pipeline.common import paths
from simmt.pipeline.common.params import read_params
from simmt.pipeline.common.plugin_uses import plugin_uses
from simmt.pipeline.common.stage import run_stage


def main() -> None:
    with atomic_folder(paths.PLUGIN_USES) as folder:
        for name, uses in plugin_uses(read_params()).items():
            write_json(folder / name, uses)


if __name__ == "__main__":
    run_stage(main)
