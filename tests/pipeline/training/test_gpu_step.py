"""The step that a GPU takes. Without a GPU, its code runs on the CPU."""

import random
from contextlib import nullcontext
from dataclasses import replace

import pytest
import torch

from benchmarks.step_calls import as_on_a_gpu, calls_of, traced
from simmt.common.errors import InputError
from simmt.model.fusions import FUSIONS
from simmt.pipeline.training import graphs
from simmt.pipeline.training.graphs import FixedShapes, GraphedStep, rounded_up
from simmt.pipeline.training.losses import losses
from simmt.pipeline.training.state import State
from simmt.pipeline.training.trainer import Trainer
from tests.devices import needs_gpu
from tests.models import new_model, random_regions
from tests.training import CPU, GoldRegions, copying

NO_DROPOUT = {"dropout": 0.0, "attention_dropout": 0.0, "activation_dropout": 0.0}


class OwnPictures(GoldRegions):
    """A step that kept an earlier batch's features would go wrong on these."""

    def __getitem__(self, row):
        return random_regions(row, 2)


def new_trainer(fusion="cross-modal", device="cpu", regime="multi-path", **train):
    settings, data = copying(regime, OwnPictures(), beta=1, **train)
    network = new_model(fusion, rotary=True, **NO_DROPOUT).network.to(device)
    network.train = lambda mode=True: network  # the fusion's dropout stays off too
    return Trainer(network, settings, replace(data, device=network.device), State(100))


def curve(trainer, steps=12):
    batches = trainer.data.batches(seed=0)
    for _ in range(steps):
        trainer.update(next(batches))
    return torch.tensor(trainer.collect_losses())


class Tracing:
    """Like a CUDA graph, a trace repeats the operators on the same memory, and none of Python."""

    def warm_up(self, work):
        return work()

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


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_replaying_one_graph_trains_as_plain_steps_do(optimizer):
    train = {"optimizer": optimizer, "schedule": "linear", "weight_decay": 0.1}
    expected, trainer = curve(new_trainer(**train)), new_trainer(**train)
    trainer._step = GraphedStep(trainer.step, CPU, Tracing())
    with as_on_a_gpu():
        found = curve(trainer)
    assert len(trainer._step.replays) == 1
    torch.testing.assert_close(found, expected, atol=0, rtol=2e-3)


def test_a_failed_recording_is_explained_once_and_loses_no_step(capsys):
    class Failing(Tracing):
        def record(self, work):
            raise RuntimeError("operation not permitted when stream is capturing\nmore")

    expected, trainer = curve(new_trainer()), new_trainer()
    trainer._step = GraphedStep(trainer.step, CPU, Failing())
    torch.testing.assert_close(curve(trainer), expected, atol=0, rtol=2e-3)
    assert capsys.readouterr().err.count("Recording failed: operation not permitted") == 1


def test_a_plugins_code_is_not_recorded(monkeypatch, capsys):
    network = new_model().network
    monkeypatch.setattr(type(network), "device", torch.device("cuda"))
    assert graphs.graphed(print, network, plugin_losses=[object()]) is print
    assert "your plugin's Python code" in capsys.readouterr().err


def test_spoilt_weights_are_noticed_before_they_are_saved(tmp_path):
    trainer = new_trainer()
    trainer.network.output_bias.data[5] = torch.nan
    with as_on_a_gpu():
        trainer.update(next(trainer.data.batches(seed=0)))  # nothing looks at this step's loss yet
    with pytest.raises(InputError, match="no longer a number"):
        trainer._save(checkpoints=None)


@needs_gpu
@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_cuda_graphs_train_as_the_cpu_does(fusion, optimizer):
    trainer = new_trainer(fusion, "cuda", optimizer=optimizer)
    found, expected = curve(trainer), curve(new_trainer(fusion, optimizer=optimizer))
    assert trainer._step.replays and not trainer._step.has_failed
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0.01)


@needs_gpu
@pytest.mark.parametrize("precision", ["tf32", "bfloat16"])
def test_a_gpu_learns_in_lower_precision_and_goes_on_to_the_risk_phase(precision):
    trainer = new_trainer(device="cuda", precision=precision, risk={"share": 0.1})
    found = curve(trainer, 100)[:, 0]
    assert trainer.risk and found[80:90].mean() < 0.8 * found[:10].mean()


@needs_gpu
def test_a_replayed_cuda_graph_draws_new_dropout():
    settings, data = copying("consecutive", OwnPictures())
    network = new_model("cross-modal", dropout=0.3).network.to("cuda")
    trainer = Trainer(network, settings, replace(data, device=network.device), State(100))
    batch = next(trainer.data.batches(seed=0))
    assert len({float(trainer._step(batch, 0.0)[0]) for _ in range(6)}) == 6
    assert trainer._step.replays


@needs_gpu
def test_cuda_graphs_of_two_shapes_take_turns():
    def losses_on(device):
        trainer = new_trainer(device=device)
        for step in range(12):
            trainer.update(
                trainer.data.batch([*range(step, step + 8 + step % 2)], random.Random(0))
            )
        return trainer, torch.tensor(trainer.collect_losses())

    (trainer, found), (_, expected) = losses_on("cuda"), losses_on("cpu")
    assert len(trainer._step.replays) == 2
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0.01)
