"""Draw the demo's scenes and caption them."""

from simmt.common.atomic import atomic_folder
from simmt.pipeline.common import paths
from simmt.pipeline.common.params import StageParams, load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.demo.dataset import write_dataset
from simmt.pipeline.demo.params import Demo


class DrawParams(StageParams):
    demo: Demo


def main() -> None:
    params = load(DrawParams)
    with atomic_folder(paths.DEMO) as folder:
        write_dataset(folder, params.demo.scenes)


if __name__ == "__main__":
    run_stage(main)
