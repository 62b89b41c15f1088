"""The step that a GPU takes. Without a GPU, its code runs on the CPU."""

import random
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import torch

from benchmarks.step_calls import as_on_a_gpu, calls_of, traced
from simmt.common.errors import InputError
from simmt.model.fusions import FUSIONS
from simmt.model.layers import Dropout
from simmt.pipeline.training import budget, graphs
from simmt.pipeline.training.graphs import FixedShapes, GraphedStep, rounded_up
from simmt.pipeline.training.losses import losses
from simmt.pipeline.training.state import State
from simmt.pipeline.training.trainer import Trainer
from tests.devices import DEVICES, needs_gpu
from tests.models import new_model, random_regions
from tests.training import CPU, GoldRegions, copying

NO_DROPOUT = {"dropout": 0.0, "attention_dropout": 0.0, "activation_dropout": 0.0}


class OwnPictures(GoldRegions):
    """A step that kept an earlier batch's features would go wrong on these."""

    def __getitem__(self, row):
        return random_regions(row, 2)


def new_trainer(fusion="cross-modal", device="cpu", regime="multi-path", dropout=0.0, **train):
    settings, data = copying(regime, OwnPictures(), beta=1, **train)
    network = new_model(fusion, rotary=True, **NO_DROPOUT).network.to(device)
    for each in network.modules():
        if isinstance(each, Dropout):  # the fusion has its own
            each.rate = dropout
    return Trainer(network, settings, replace(data, device=network.device), State(100))


def with_graphs(trainer, recorder=None):
    """A GPU has real ones."""
    if trainer.network.device == CPU:
        parts = trainer.step, trainer.network, trainer.optimizer
        trainer._step = GraphedStep(*parts, recorder or Repeating())
    return trainer


def curve(trainer, steps=12):
    batches = trainer.data.batches(seed=0)
    for _ in range(steps):
        trainer.update(next(batches))
    return torch.tensor(trainer.collect_losses())


class Repeating:
    """Like a CUDA graph, it works on the memory that it was given at first."""

    def warm_up(self, work):
        return work()

    def record(self, work):
        return work


class Tracing(Repeating):
    """A trace also repeats only the operators, and none of Python."""

    def record(self, work):
        return torch.no_grad()(traced(work))


def test_sizes_are_rounded_to_few():
    assert sorted({rounded_up(size) for size in range(1, 129)}) == [8, 16, 24, 32, 48, 64, 96, 128]
    assert all(size <= rounded_up(size) <= max(size + 7, 1.5 * size) for size in range(1, 3000))


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("regime", ["prefix", "multi-path"])
def test_it_has_the_losses_and_gradients_of_the_cpus_step(fusion, regime):
    network, (_, data) = new_model(fusion).network, copying(regime, OwnPictures())
    batch, padded = data.batch(list(range(19)), random.Random(0)), FixedShapes()
    batch.regions.mask[3] = False  # a sentence without a picture
    batch.alignment[3] = 0
    padded(data.batch(list(range(16, 40)), random.Random(1)))  # what it leaves must not show

    def outcome(batch, where):
        with where:
            found = losses(network, batch, smoothing=0.1)
        both = found.translation + found.fusion
        return found[:2], torch.autograd.grad(both, [*network.parameters()])

    assert padded(batch).source.shape == (24, 8)
    expected = outcome(batch, nullcontext())
    torch.testing.assert_close(
        outcome(padded(batch), as_on_a_gpu()), expected, atol=1e-4, rtol=1e-3
    )


@pytest.mark.parametrize("fusion", FUSIONS)
def test_the_host_never_waits(fusion):
    trainer, padded = new_trainer(fusion, optimizer="muon", precision="bfloat16"), FixedShapes()
    batch, rate = next(trainer.data.batches(seed=0)), torch.tensor(0.01)
    assert calls_of(lambda: trainer.step(batch, rate)).waiting  # the CPU's step does look
    with as_on_a_gpu():
        assert not calls_of(lambda: trainer.step(padded(batch), rate)).waiting


@pytest.mark.parametrize("optimizer", [{}, {"optimizer": "muon"}, {"relative_lr": True}])
def test_replaying_one_graph_trains_as_plain_steps_do(optimizer):
    train = optimizer | {"schedule": "linear", "weight_decay": 0.1}
    expected, trainer = curve(new_trainer(**train)), with_graphs(new_trainer(**train), Tracing())
    with as_on_a_gpu():
        found = curve(trainer)
    assert len(trainer._step.replays) == 1
    torch.testing.assert_close(found, expected, atol=0, rtol=2e-3)


def test_a_failed_recording_is_explained_once_and_loses_no_step(capsys):
    class Failing(Tracing):
        def record(self, work):
            raise RuntimeError("operation not permitted when stream is capturing\nmore")

    expected, trainer = curve(new_trainer()), with_graphs(new_trainer(), Failing())
    torch.testing.assert_close(curve(trainer), expected, atol=0, rtol=2e-3)
    assert capsys.readouterr().err.count("Recording failed: operation not permitted") == 1


def test_a_plugins_code_is_not_recorded(monkeypatch, capsys):
    network = new_model().network
    monkeypatch.setattr(type(network), "device", torch.device("cuda"))
    assert graphs.graphed(print, network, None, plugin_losses=[object()]) is print
    assert "your plugin's Python code" in capsys.readouterr().err


def test_spoilt_weights_are_noticed_before_they_are_saved(tmp_path):
    trainer = new_trainer()
    trainer.network.output_bias.data[5] = torch.nan
    with as_on_a_gpu():
        trainer.update(next(trainer.data.batches(seed=0)))  # nothing looks at this step's loss yet
    with pytest.raises(InputError, match="no longer a number"):
        trainer._save(checkpoints=None)


@pytest.mark.parametrize("kept", ["batch", "rate", "weights"])
def test_a_graph_that_differs_from_the_plain_step_is_dropped_and_does_no_harm(kept, capsys):
    class Faulty(Repeating):
        def record(self, work):
            batch, rate = work.args
            if kept == "batch":
                return partial(work.func, replace(batch, target=batch.target.clone()), rate)
            return partial(work.func, batch, rate.clone() * (kept == "rate"))

    train = {"schedule": "linear", "warmup_share": 0.1}
    expected, trainer = curve(new_trainer(**train)), with_graphs(new_trainer(**train), Faulty())
    torch.testing.assert_close(curve(trainer), expected, atol=0, rtol=2e-3)
    assert capsys.readouterr().err.count("A replayed step differed") == 1


def test_the_pace_leaves_out_the_time_to_record_and_check(monkeypatch):
    trainer, clock = with_graphs(new_trainer()), SimpleNamespace(now=0)
    update = trainer.update

    def timed(batch):
        before = trainer.slow_steps
        update(batch)
        clock.now += 1 + 100 * (trainer.slow_steps - before)

    monkeypatch.setattr(trainer, "update", timed)
    monkeypatch.setattr(budget, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    sizes = [8] * 12 + [16] * 40  # a new shape comes in the second round
    batches = (trainer.data.batch([*range(size)], random.Random(0)) for size in sizes)
    assert budget._seconds_a_step(trainer, batches, seconds=0) == 1
    assert trainer.slow_steps == 4


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("fusion", "optimizer"), [*((each, "muon") for each in FUSIONS), ("cross-modal", "adam")]
)
def test_graphs_train_as_plain_steps_on_a_cpu_do(fusion, optimizer, device):
    trainer = with_graphs(new_trainer(fusion, device, optimizer=optimizer))
    found, expected = curve(trainer, 5), curve(new_trainer(fusion, optimizer=optimizer), 5)
    assert trainer._step.replays and not trainer._step.has_failed
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0.01)


@pytest.mark.parametrize(
    ("device", "precision"),
    [("cpu", "float32"), *(pytest.param("cuda", p, marks=needs_gpu) for p in ("tf32", "bfloat16"))],
)
def test_graphs_learn_and_give_way_to_the_risk_phase(device, precision):
    trainer = with_graphs(new_trainer(device=device, precision=precision, risk={"share": 0.03}))
    step, found = trainer._step, curve(trainer, 100)[:, 0]
    assert step.replays and trainer.risk and found[80:90].mean() < 0.8 * found[:10].mean()


@pytest.mark.parametrize("device", DEVICES)
def test_each_replay_draws_new_dropout_and_its_check_the_same(device):
    trainer = with_graphs(new_trainer(device=device, dropout=0.3))
    trainer.network.train()
    batch = next(trainer.data.batches(seed=0))
    assert len({float(trainer._step(batch, 0.0)[0]) for _ in range(6)}) == 6
    assert trainer._step.replays


@pytest.mark.parametrize("device", DEVICES)
def test_graphs_of_two_shapes_take_turns(device):
    def losses_of(trainer):
        for step in range(8):
            batch = trainer.data.batch([*range(step, step + 8 + step % 2)], random.Random(0))
            trainer.update(batch.to(trainer.network.device))
        return torch.tensor(trainer.collect_losses())

    trainer = with_graphs(new_trainer(device=device))
    torch.testing.assert_close(losses_of(trainer), losses_of(new_trainer()), atol=1e-3, rtol=0.01)
    assert len(trainer._step.replays) == 2
