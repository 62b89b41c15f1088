"""Train the demo's detector on the drawn scenes."""

from simmt.features.butd.checkpoint import write_checkpoint
from simmt.pipeline.common import paths
from simmt.pipeline.common.params import StageParams, load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.demo.detector import train_detector
from simmt.pipeline.demo.params import Demo


class TrainDemoParams(StageParams):
    demo: Demo


def main() -> None:
    params = load(TrainDemoParams)
    write_checkpoint(paths.DEMO_DETECTOR, train_detector(paths.DEMO, params.demo.detector))


if __name__ == "__main__":
    run_stage(main)
