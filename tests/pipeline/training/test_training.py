import copy
import random
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from simmt.common.errors import InputError
from simmt.common.hardware import product_type
from simmt.model import Translator
from simmt.model.fusions import FUSIONS
from simmt.model.inputs import Step
from simmt.model.vocabulary import BOS, EOS, PAD
from simmt.pipeline.plan.training import Train
from simmt.pipeline.runtime.cache import WorkCache
from simmt.pipeline.training import budget
from simmt.pipeline.training import optimizer as muon
from simmt.pipeline.training.batches import prefetched
from simmt.pipeline.training.losses import losses, smoothed_loss
from simmt.pipeline.training.optimizer import Optimizer, learning_rate
from simmt.pipeline.training.regimes import Regime
from tests.devices import DEVICES
from tests.models import new_model
from tests.training import SENTENCES, GoldRegions, copying, fit


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("words", [0, 3, 40])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_smoothed_loss_and_its_gradients_are_the_kl_divergences(
    monkeypatch, smoothing, words, device
):
    monkeypatch.setattr("simmt.pipeline.training.losses.BLOCK", 20)
    torch.manual_seed(0)
    inputs = [torch.randn(s, device=device, requires_grad=True) for s in ((words, 5), (47, 5), 47)]
    gold = torch.randint(1, 47, (words,), device=device)
    target = torch.full((words, 47), smoothing / 45, device=device)
    target[:, PAD], target[range(words), gold] = 0, 1 - smoothing
    plain = functional.kl_div(functional.linear(*inputs).log_softmax(1), target, reduction="sum")
    fused = smoothed_loss(*inputs, gold, smoothing)
    torch.testing.assert_close(fused, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each / 3, inputs) for each in (fused, plain)))


def test_the_loss_in_bfloat16_is_near_the_exact_one(monkeypatch):
    monkeypatch.setattr("simmt.pipeline.training.losses.BLOCK", 20)
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((40, 5), (47, 5), 47)]
    exact = smoothed_loss(*inputs, gold := torch.randint(1, 47, (40,)), 0.1)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = smoothed_loss(*inputs, gold, 0.1)
    assert rounded != exact and rounded.item() == pytest.approx(exact.item(), rel=0.005)
    for ours, right in zip(
        *(torch.autograd.grad(e, inputs) for e in (rounded, exact)), strict=True
    ):
        assert (ours - right).norm() < 0.02 * right.norm()


@pytest.mark.parametrize(("is_there", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_auto_takes_bfloat16_only_where_the_cpu_has_it(monkeypatch, is_there, dtype):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: is_there)
    assert product_type("auto", torch.device("cpu")) == dtype


@pytest.mark.parametrize("lead", [50, 88, 500])
def test_the_loss_of_a_hopeless_word_is_exact(lead):
    bias = torch.tensor([0.0, 0, 0, lead], requires_grad=True)
    loss = smoothed_loss(torch.ones(1, 2), torch.ones(4, 2), bias, torch.tensor([2]), 0)
    assert loss.item() == pytest.approx(lead)
    assert torch.autograd.grad(loss, bias)[0].tolist() == pytest.approx([0, 0, -1, 1], abs=1e-6)


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("regime", ["prefix", "multi-path"])
def test_skipping_padding_changes_no_gradient(fusion, regime):
    network, (_, data) = new_model(fusion).network, copying(regime, GoldRegions())
    batch = data.batch(list(range(20)), random.Random(0))
    encoded = network.encode(batch.source, network.fusion.prepare(batch.regions))
    states, _ = network.decode(batch.target[:, :-1], encoded, batch.read)
    logits = functional.linear(states, *network.output_layer())
    padded = functional.cross_entropy(logits.mT, batch.target[:, 1:], ignore_index=PAD)
    seen = encoded.states, encoded.visual, encoded.attention, batch.alignment
    last = states[range(20), (batch.target[:, 1:] != PAD).sum(dim=1) - 1]
    step = Step(batch.source != PAD, *seen, None, None, None, batch.source, lambda: last)
    padded += network.fusion.loss(step)
    packed = sum(losses(network, batch, smoothing=0)[:3])
    assert (batch.source == PAD).any() and packed.item() == pytest.approx(padded.item(), rel=1e-5)
    gradients = (torch.autograd.grad(each, [*network.parameters()]) for each in (packed, padded))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_mixed_precision_learns_as_full_precision_does(tmp_path, device):
    def curve(precision):
        system, data = copying("prefix", GoldRegions(), beta=1, precision=precision)
        network = new_model("cross-modal", rotary=True).network.to(device)
        state = fit(network, system, replace(data, device=network.device), 30, tmp_path / precision)
        assert network.output_bias.dtype == torch.float32
        return [row.translation_loss for row in state.curve]

    mixed, full = curve("bfloat16"), curve("float32")
    assert mixed != full and mixed == pytest.approx(full, rel=0.1) and mixed[-1] < 0.8 * mixed[0]


def test_prefetching_keeps_the_order_and_an_errors_place():
    items = prefetched(6 // (3 - number) for number in count())
    assert [next(items) for _ in range(3)] == [2, 3, 6]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_schedules():
    noam = [learning_rate(Train(), step, 10**6, 512) for step in (2000, 4000, 16_000)]
    assert noam == pytest.approx([0.7e-4, 1.4e-4, 0.7e-4], rel=0.01)
    linear = Train(schedule="linear", lr=9, warmup_share=0.2)
    rates = [learning_rate(linear, step, 10, 512) for step in range(1, 11)]
    assert rates == pytest.approx([4.5, 9, 8, 7, 6, 5, 4, 3, 2, 1])


def test_prefix_training_cuts_half_the_pairs_in_proportion():
    rng, prefix = random.Random(0), Regime.named("prefix")
    lengths = [prefix.lengths(10, 20, rng) if prefix.cuts(rng) else (10, 20) for _ in range(2000)]
    assert set(lengths) == {(kept, 2 * kept) for kept in range(1, 11)}
    assert lengths.count((10, 20)) / 2000 == pytest.approx(0.55, abs=0.03)


@given(st.integers(1, 30), st.integers(3, 30), st.randoms())
def test_a_cut_pair_loses_both_ends_and_keeps_a_word(source, target, rng):
    kept_source, kept_target = Regime(cut_share=1).lengths(source, target, rng)
    assert (kept_source == source) == (kept_target == target)
    assert kept_source >= 1 and kept_target >= 2


def test_multi_path_gives_each_pair_its_own_k():
    ends = torch.ones(200, 6, dtype=torch.bool)
    read = Regime.named("multi-path").read(ends, ends[:, :3], random.Random(0))
    paths = {(1, 2, 3), (2, 3, 4), (3, 4, 5), (5, 6, 6), (6, 6, 6)}
    assert set(map(tuple, read.tolist())) == paths


def test_alignments_are_cut_with_the_source():
    _, data = copying("prefix", GoldRegions())
    rows = list(range(40))
    batch = data.batch(rows, random.Random(0))
    kept = (batch.source != PAD).sum(dim=1).tolist()
    has_last_word = [kept[row] >= len(SENTENCES[row]) for row in rows]
    assert not all(has_last_word)
    assert batch.alignment[:, :, 1].sum(dim=1).tolist() == has_last_word
    assert batch.alignment[:, 0, 0].tolist() == [1] * 40


@pytest.mark.parametrize(("unit", "size"), [("sentences", 3), ("tokens", 20)])
def test_an_epoch_holds_every_sentence_once(unit, size):
    _, data = copying(batch_unit=unit, batch_size=size)
    groups = data.group(random.Random(1))
    assert sorted(row for rows in groups for row in rows) == list(range(40))
    assert len(groups) == data.steps_an_epoch()
    assert groups != data.group(random.Random(2))
    for rows in groups:
        lengths = [len(SENTENCES[row]) + 1 for row in rows]
        assert len(rows) * (max(lengths) if unit == "tokens" else 1) <= size
        assert unit == "tokens" or len(set(lengths)) == 1


@pytest.mark.parametrize(("regime", "k"), [("wait-1", 1), ("wait-3", 3), ("consecutive", None)])
def test_training_sees_what_decoding_sees(regime, k):
    model, (_, data), rows = new_model(history="cache"), copying(regime), [3, 4, 5]
    loss, *_ = losses(model.network, data.batch(rows, random.Random(0)), smoothing=0)
    sources = [model.source_vocabulary.decode(SENTENCES[row]) for row in rows]
    scores = Translator(model).score(sources, [" ".join(s).upper() for s in sources], k)
    assert loss.item() == pytest.approx(-sum(scores) / sum(len(s) + 1 for s in sources), rel=1e-4)


IN_PIECES = [["abd", "c", "cae", "f"], ["g", "abab", "bh"], ["ca"]]


def in_pieces(regime, regions=None):
    model = new_model(history="cache", subwords=True)
    source, target = model.source_vocabulary, model.target_vocabulary
    translations = [[word.upper() for word in reversed(words)] for words in IN_PIECES]
    data = replace(
        copying(regime, regions)[1],
        sources=[[*source.encode(words), EOS] for words in IN_PIECES],
        targets=[[BOS, *target.encode(words), EOS] for words in translations],
        vocabularies=(source, target),
    )
    return model, data, translations


@pytest.mark.parametrize(("regime", "k"), [("wait-1", 1), ("wait-2", 2), ("consecutive", None)])
def test_training_on_subwords_sees_what_decoding_sees(regime, k):
    model, data, translations = in_pieces(regime)
    loss, *_ = losses(model.network, data.batch([0, 1, 2], random.Random(0)), smoothing=0)
    scores = Translator(model).score(IN_PIECES, translations, k)
    ids = sum(len(each) - 1 for each in data.targets)
    assert loss.item() == pytest.approx(-sum(scores) / ids, rel=1e-4)


def test_a_prefix_is_cut_between_words():
    _, data, _ = in_pieces("prefix")
    batch = data.batch([0] * 100, random.Random(0))
    for side, vocabulary in zip((batch.source, batch.target), data.vocabularies, strict=True):
        kept = {tuple(ids[ids != PAD].tolist()) for ids in side}
        assert len(kept) >= 4 and all(ids[-1] < vocabulary.first_open for ids in kept)


def test_a_word_in_pieces_is_supervised_and_scored_at_its_last():
    class EveryWord(GoldRegions):
        def supervision(self, row):
            return np.ones((2, len(IN_PIECES[row])), np.float32)

    batch = in_pieces("consecutive", EveryWord())[1].batch([0], random.Random(0))
    assert batch.alignment[0, :, 0].tolist() == [0, 1, 1, 0, 0, 1, 1, 0]
    model = new_model("cross-modal", subwords=True)
    encoded = model.network.encode(batch.source, model.network.fusion.prepare(batch.regions))
    (scored,) = Translator(model).attention(IN_PIECES[:1], [EveryWord()[0]])
    torch.testing.assert_close(scored, encoded.attention[0, [1, 2, 5, 6]])


def test_beta_pulls_attention_to_the_aligned_regions(tmp_path):
    def final_alignment_loss(beta):
        system, data = copying(regions=GoldRegions(), beta=beta, validate_every=4)
        state = fit(new_model("cross-modal").network, system, data, 80, tmp_path / str(beta))
        return state.curve[-1].fusion_loss

    assert final_alignment_loss(1) < 0.5 * final_alignment_loss(0)


def test_early_stopping_keeps_the_best_weights(tmp_path):
    network, (system, data) = new_model().network, copying(patience=2)
    scores, seen = iter([1.0, 5.0, 3.0, 4.0, 9.0]), []

    def validate():
        seen.append(network.output_bias.detach().clone())
        return next(scores)

    curve = fit(network, system, data, 1000, tmp_path / "state", validate).curve
    assert [(row.epoch, row.score) for row in curve] == [(1, 1), (2, 5), (3, 3), (4, 4)]
    assert curve[-1].translation_loss < curve[0].translation_loss
    assert [torch.equal(network.output_bias, each) for each in seen] == [False, True, False, False]


@pytest.mark.parametrize(("steps", "average", "epochs"), [(23, 3, 3), (20, 2, 2), (7, 9, 2)])
def test_a_run_ends_on_the_mean_of_its_last_weights(tmp_path, steps, average, epochs):
    def validated(average):
        network, seen = new_model().network, []

        def validate():
            seen.append(network.output_bias.detach().clone())
            return len(seen)

        fit(network, *copying(average=average), steps, tmp_path / str(average), validate)
        assert torch.equal(network.output_bias, seen[-1])
        return torch.stack(seen)

    torch.testing.assert_close(validated(average)[-1], validated(1)[-epochs:].mean(dim=0))


def test_the_optimizer_equals_torchs_with_clipping():
    torch.manual_seed(0)
    ours = torch.nn.Linear(3, 2)
    theirs = copy.deepcopy(ours)
    optimizer = Optimizer(ours, Train(weight_decay=0.1))
    plain = torch.optim.AdamW(theirs.parameters(), 0.05, (0.9, 0.98), weight_decay=0.1)
    for scale in (100, 0.01, 5, 0.1):
        inputs = torch.randn(4, 3)
        optimizer.step(scale * ours(inputs).square().mean(), 0.05)
        plain.zero_grad()
        (scale * theirs(inputs).square().mean()).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        plain.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_loss_that_is_no_number_stops_training(tmp_path):
    network = new_model().network
    network.output_bias.data[5] = torch.nan
    with pytest.raises(InputError, match="no longer a number"):
        fit(network, *copying(), 3, tmp_path / "state")
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("device", DEVICES)
def test_muon_equals_torchs_and_leaves_the_rest_to_adam(monkeypatch, device):
    polynomial = (3.4445, -4.7750, 2.0315)  # torch's, which has only one
    monkeypatch.setattr(muon, "POLYNOMIALS", [polynomial] * 5)
    torch.manual_seed(0)
    layers = [torch.nn.Linear(*sides) for sides in ((8, 12), (12, 8), (8, 8))]
    ours = torch.nn.Sequential(torch.nn.Embedding(30, 8), *layers).to(device)
    theirs, start = copy.deepcopy(ours), copy.deepcopy(ours)
    optimizer = Optimizer(ours, Train(optimizer="muon", weight_decay=0.5))
    matrices = [layer.weight for layer in theirs[1:]]
    rest = [theirs[0].weight, *(layer.bias for layer in theirs[1:])]
    plain = [
        torch.optim.Muon(matrices, 0.02, 0.5, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, 0.02, (0.9, 0.98), weight_decay=0.5),
    ]
    for scale in (100, 0.01, 5, 0.1):
        ids = torch.randint(30, (40,), device=device)
        optimizer.step(scale * ours(ids).square().mean(), 0.02)
        theirs.zero_grad()
        (scale * theirs(ids).square().mean()).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        for each in plain:
            each.step()
    for one, other, first in zip(*(n.parameters() for n in (ours, theirs, start)), strict=True):
        assert (one - other).norm() < 0.15 * (other - first).norm()  # torch rounds to bfloat16


def test_muons_polynomials_even_out_singular_values():
    values = torch.logspace(0, -2, 16)
    evened = muon.orthogonalised(torch.diag(values)[None])[0].diagonal()
    assert evened.min() > 0.1 and evened.max() < 2


def test_minutes_become_steps_by_one_recorded_calibration(tmp_path, monkeypatch):
    paces = iter([{"step": step, "validation": 2.5} for step in (0.5, 1.5, 2.5)])
    monkeypatch.setattr(budget, "_measure_pace", lambda *_: next(paces))

    def steps(**limits):
        return budget.plan_steps(new_model().network, *copying(**limits), None, WorkCache(tmp_path))

    # An epoch is 5 steps, so with its validation a step takes a second.
    assert [steps(minutes=1), steps(minutes=2), steps(minutes=1, steps=9)] == [57, 117, 9]
    assert steps(epochs=3) == 15
    newer = {"consistency": 1}, {"lora": 4}, {"consistency": 2}
    assert [steps(minutes=1, **setting) for setting in newer] == [28, 19, 28]


@pytest.mark.parametrize("name", ["adam", "muon"])
def test_a_fusion_learns_at_its_own_rate(name):
    def moves(**train):
        torch.manual_seed(0)
        network = torch.nn.ModuleDict({key: torch.nn.Linear(4, 4) for key in ("text", "fusion")})
        before = copy.deepcopy(network.state_dict())
        loss = network["fusion"](network["text"](torch.randn(8, 4))).square().mean()
        Optimizer(network, Train(optimizer=name, lr=0.02, **train)).step(loss, 0.01)
        return {key: each - before[key] for key, each in network.state_dict().items()}

    plain = moves()
    expected = {key: each * (5 if "fusion" in key else 1) for key, each in plain.items()}
    torch.testing.assert_close(moves(fusion_lr=0.1), expected)


def test_a_relative_rate_follows_the_size_of_each_tensor_outside_the_fusion():
    sizes = {"large": 2.0, "small": 0.1, "zero": 0.0, "fusion": 0.1}
    network = torch.nn.ModuleDict({key: torch.nn.Linear(4, 4, bias=False) for key in sizes})
    for key, size in sizes.items():
        torch.nn.init.constant_(network[key].weight, size)
    loss = sum(each.sum() for each in network.parameters())
    Optimizer(network, Train(relative_lr=True)).step(loss, 0.01)
    moves = [size - network[key].weight.mean().item() for key, size in sizes.items()]
    assert moves == pytest.approx([0.02, 0.001, 0.00001, 0.01], rel=1e-3)


@pytest.mark.parametrize("other", [{"lora": 4}, {"optimizer": "muon"}])
def test_a_relative_rate_is_only_for_plain_adam(other):
    with pytest.raises(ValueError, match="neither Muon nor LoRA"):
        Train(relative_lr=True, **other)


def test_an_epoch_has_the_repeated_rows_again():
    _, data = copying()
    repeating = replace(data, repeats=(3, 7, 3))
    rows = [row for group in repeating.group(random.Random(0)) for row in group]
    assert sorted(rows) == sorted([*range(len(SENTENCES)), 3, 3, 7])
    assert repeating.key() != data.key()


def test_multi_path_draws_from_the_listed_k():
    ends = torch.ones(300, 9, dtype=torch.bool)
    read = Regime.named("multi-path", [1, 1, 1, "full"]).read(ends, ends, random.Random(0))
    assert set(read[:, 0].tolist()) == {1, 9}
    assert 200 < (read[:, 0] == 1).sum() < 250
