import pytest

from simmt.pipeline.corpus.scenes import write_dataset
from simmt.pipeline.plan.data import Scenes
from tests.workspaces import Workspace

SETTINGS = (
    "corpus.splits={train: train, val: val, test: test}",
    *("images.missing=drop", "features.butd.regions=4", "evaluate.policies=[wait-1]"),
    *("model.encoder_layers=1", "model.decoder_layers=1", "model.width=16"),
    *("train.minutes=null", "train.steps=20", "train.batch_size=100", "train.validate_on=[wait-1]"),
    "train.validate_every=10",
    "pretrained={}",
    "text_systems={nmt: {train: {steps: 150}}}",  # long enough to be interrupted
    "image_systems={mmt: {}}",
    "fine_tune.recipes.sup-ft.train={lr: 0.0005}",
)


@pytest.fixture(scope="session")
def unstarted(made_once, small_checkpoint):
    """A workspace as `simmt init` leaves it. Three images have yet to arrive, and lie in `late`."""

    def make(root):
        for name in ("inputs", "late"):
            (root / name).mkdir()
        write_dataset(root / "inputs", Scenes(train=63, val=6, test=6))
        for image in sorted((root / "inputs/images").glob("train*"))[:3]:
            image.rename(root / "late" / image.name)
        Workspace(root).run(
            "simmt init study --preset fast --langs de --multi30k inputs/multi30k "
            "--images inputs/images --entities inputs/entities.zip "
            f"--detector butd --weights {small_checkpoint} "
            + " ".join(f"--set '{setting}'" for setting in SETTINGS),
            cwd=root,
        )

    return Workspace(made_once("unstarted", make))


@pytest.fixture(scope="session")
def finished(unstarted, made_once):
    """Every worker shares this one, so tests only read its files, and run no DVC in it."""
    return Workspace(made_once("finished", lambda root: unstarted.copy_to(root).repro()))


@pytest.fixture
def workspace(finished, tmp_path):
    return finished.copy_to(tmp_path)
