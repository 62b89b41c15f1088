import signal
from itertools import count

import pytest
import torch

from simmt.common.console import Stopped, stoppable
from simmt.common.errors import InputError
from simmt.pipeline.training import trainer
from simmt.pipeline.training.state import Checkpoints, read_state
from tests.disk import room_for
from tests.models import new_model
from tests.training import GoldRegions, copying, fit

STEPS = 23  # an epoch is 5


class Killed(BaseException):
    """Nothing catches this, so nothing is saved on the way out."""


def run(path, on_validation=lambda: None, **options):
    """With dropout, random cuts, a schedule, Muon, and a best score that is not the last."""
    network = new_model("cross-modal").network
    system, data = copying(
        "prefix", GoldRegions(), beta=1, schedule="linear", optimizer="muon", average=2
    )

    def validate():
        on_validation()
        return -abs(network.output_bias.abs().sum().item() - 1.2)

    with stoppable():
        state = fit(network, system, data, STEPS, path, validate, **options)
    return state.curve, {name: each.tolist() for name, each in network.state_dict().items()}


def on_call(number, action):
    calls = count(1)
    return lambda: action() if next(calls) == number else None


def in_each_step(monkeypatch, hook):
    losses = trainer.losses
    monkeypatch.setattr(trainer, "losses", lambda *given: (hook(), losses(*given))[1])


def saved_step(path):
    return read_state(path).step


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    curve, weights = run(tmp_path_factory.mktemp("unbroken") / "state")
    assert max(curve, key=lambda row: row.score) is not curve[-1]
    return curve, weights


@pytest.mark.parametrize("step", [1, 7, 10, 21, STEPS])
def test_sigterm_saves_the_step_under_way(tmp_path, monkeypatch, unbroken, step):
    in_each_step(monkeypatch, on_call(step, lambda: signal.raise_signal(signal.SIGTERM)))
    with pytest.raises(Stopped) as stop:
        run(tmp_path / "state")
    assert (stop.value.exit_status, saved_step(tmp_path / "state")) == (143, step)
    assert run(tmp_path / "state") == unbroken


def test_a_stop_does_not_wait_for_a_validation(tmp_path, unbroken):
    with pytest.raises(Stopped):
        run(tmp_path / "state", on_call(2, lambda: signal.raise_signal(signal.SIGTERM)))
    state = read_state(tmp_path / "state")
    assert (state.step, len(state.curve)) == (10, 1)
    assert run(tmp_path / "state") == unbroken


def test_a_killed_run_goes_on_from_its_last_checkpoint(tmp_path, monkeypatch, unbroken):
    def kill():
        raise Killed

    steps = []
    monkeypatch.setattr(Checkpoints, "is_due", property(lambda _: len(steps) % 6 == 0))
    in_each_step(monkeypatch, lambda: steps.append(1))
    in_each_step(monkeypatch, on_call(15, kill))
    with pytest.raises(Killed):
        run(tmp_path / "state")
    assert saved_step(tmp_path / "state") == 12
    assert run(tmp_path / "state") == unbroken
    assert len(steps) == 14 + STEPS - 12


def test_a_finished_run_is_not_repeated(tmp_path, monkeypatch, unbroken):
    run(tmp_path / "state")
    monkeypatch.setattr(trainer, "losses", None)
    assert run(tmp_path / "state") == unbroken


def test_a_truncated_checkpoint_is_named(tmp_path):
    path = tmp_path / "state"
    run(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match=f"{path} is damaged.*Delete it"):
        run(path)


def test_a_nan_loss_leaves_the_last_checkpoint(tmp_path, monkeypatch, unbroken):
    monkeypatch.setattr(Checkpoints, "is_due", True)
    losses, factor = trainer.losses, on_call(5, lambda: torch.nan)

    def spoiled(*arguments):
        found = losses(*arguments)
        return found._replace(translation=found.translation * (factor() or 1))

    monkeypatch.setattr(trainer, "losses", spoiled)
    with pytest.raises(InputError, match="no longer a number"):
        run(tmp_path / "state")
    assert saved_step(tmp_path / "state") == 4
    assert run(tmp_path / "state") == unbroken


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, unbroken):
    path = tmp_path / "state"
    with pytest.raises(Stopped):
        run(path, on_call(2, lambda: signal.raise_signal(signal.SIGTERM)))
    with pytest.raises(OSError, match=f"too large: '{path}'"), room_for(10_000):
        run(path)
    assert (saved_step(path), list(tmp_path.iterdir())) == (10, [path])
    assert run(path) == unbroken


def test_work_on_edited_features_is_not_saved(tmp_path):
    store = tmp_path / "detected.h5"
    store.write_text("old")
    with pytest.raises(InputError, match=r"detected\.h5 changed"):
        run(tmp_path / "state", lambda: store.write_text("edited"), watched=[store])
    assert not (tmp_path / "state").exists()
