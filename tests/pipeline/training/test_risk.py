import random
from dataclasses import replace

import pytest
import torch
from sacrebleu import sentence_bleu
from torch.nn import functional

from simmt.model import Translator
from simmt.model.fusions import FUSIONS
from simmt.model.vocabulary import BOS, EOS, PAD, UNK
from simmt.pipeline.plan.training import RiskParams, Train
from simmt.pipeline.training import budget
from simmt.pipeline.training import risk as risk_module
from simmt.pipeline.training.optimizer import learning_rate
from simmt.pipeline.training.regimes import Regime
from simmt.pipeline.training.risk import Risk, _drawn
from tests.devices import DEVICES
from tests.models import new_model, vocabularies
from tests.training import SENTENCES, GoldRegions, copying, fit

BLIND = ("none", "imagination")  # their translations do not depend on the picture


def test_ids_are_drawn_as_often_as_they_are_likely():
    torch.manual_seed(0)
    chances = torch.tensor([0, 0.6, 0, 0.3, 0.1, 0])
    shares = _drawn(chances.log().expand(20_000, -1)).bincount(minlength=6) / 20_000
    assert shares.tolist() == pytest.approx(chances.tolist(), abs=0.01)
    assert not shares[chances == 0].any()


def test_a_samples_score_is_sacrebleus_with_one_added():
    risk = Risk(RiskParams(), Regime(), vocabularies())
    made, reference = [BOS, 4, 5, 6, 9, EOS, PAD], [BOS, 4, 5, 6, 7, 9, EOS]
    right = sentence_bleu("A B C F", ["A B C D F"], smooth_method="add-k", tokenize="none").score
    assert risk.scores(torch.tensor([made]), torch.tensor([reference])) == pytest.approx(right)


@pytest.mark.parametrize(("made", "reference"), [([4], []), ([4], [5, 6]), ([UNK], [UNK])])
def test_a_sample_without_a_right_word_scores_nothing(made, reference):
    rows = (torch.tensor([[BOS, *ids, EOS]]) for ids in (made, reference))
    assert Risk(RiskParams(), Regime(), vocabularies()).scores(*rows) == 0


def test_unread_words_change_neither_the_samples_nor_their_loss(monkeypatch):
    monkeypatch.setattr(risk_module, "SPARE_IDS", 0)  # so samples end after four ids
    network = new_model(history="cache").network.train()

    def loss(k, *unread):
        risk = Risk(RiskParams(samples=40), Regime(waits=(k,)), vocabularies())
        data = replace(copying()[1], sources=[[4, 5, 6, 7, *unread, EOS]])
        batch = replace(data, targets=[[BOS, 4, 5, 6, EOS]]).batch([0], random.Random(0))
        torch.manual_seed(0)
        encoded = network.encode(batch.source, network.prepare(batch.regions))
        return risk.loss(network, batch, encoded, torch.zeros(())).item()

    assert loss(1, 8, 9) == pytest.approx(loss(1, 12, 13))
    assert loss(2, 8, 9) != pytest.approx(loss(2, 12, 13))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_only_a_difference_in_scores_moves_the_output_layer(tmp_path, monkeypatch, precision):
    def moves(name):
        network = new_model().network
        before = network.output_bias.clone()
        task = copying(precision=precision, risk={"share": 1, "likelihood": 0})
        fit(network, *task, 2, tmp_path / name)
        return not network.output_bias.equal(before)

    assert moves("scored")
    monkeypatch.setattr(Risk, "scores", lambda self, made, references: torch.ones(len(made)))
    assert not moves("alike")


def test_both_phases_run_to_their_ends_and_the_better_one_is_kept(tmp_path):
    scores = iter([1.0, 0.0, 5.0, 0.0, 2.0])
    task = copying(patience=1, risk={"share": 0.4})
    state = fit(new_model().network, *task, 20, tmp_path / "state", scores.__next__)
    assert [row.step for row in state.curve] == [5, 10, 12, 15, 20] and state.best.step == 12


@pytest.mark.parametrize("k", [1, 3])
def test_samples_see_what_the_policy_would_have_read(k):
    model = new_model(history="cache", subwords=True)
    network, (source, target) = model.network, vocabularies(subwords=True)
    network.output_bias.data[EOS] = 3
    texts = [["aba", "c", "bb", "d", "e", "f"], ["ca", "b"]]
    data = replace(copying()[1], sources=[[*source.encode(words), EOS] for words in texts])
    batch, rows = data.batch([0, 1], random.Random(0)), torch.tensor([0, 1] * 30)
    encoded = network.encode(batch.source, network.prepare(batch.regions)).select(rows)
    made, read = Risk(RiskParams(), Regime(), (source, target)).sample(
        network, batch, encoded, rows, torch.full_like(rows, k)
    )
    assert not (made[:, 1:] == BOS).any() and not (made == UNK).any()

    logits = functional.linear(
        network.decode(made[:, :-1], encoded, read)[0], *network.output_layer()
    )
    token_losses = functional.cross_entropy(
        logits.mT, made[:, 1:], ignore_index=PAD, reduction="none"
    )
    compared = 0
    for row, ids, surprise in zip(
        rows, made.tolist(), token_losses.sum(dim=1).tolist(), strict=True
    ):
        ids = ids[1 : ids.index(EOS)] if EOS in ids else []
        if ids and target.encode(words := target.decode(ids)) == ids:
            assert Translator(model).score([texts[row]], [words], k)[0] == pytest.approx(
                -surprise, abs=1e-3
            )
            compared += len(words) > 1
    assert compared > 5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.long
def test_the_samples_scores_alone_teach_a_model(tmp_path, device):
    model = new_model(history="cache", dropout=0, attention_dropout=0, activation_dropout=0)
    network, sources = model.network.to(device), [*map(model.source_vocabulary.decode, SENTENCES)]

    def bleu_after(steps, **train):
        system, data = copying("wait-2", batch_size=40, **train)
        data = replace(data, device=network.device, sources=data.sources * 4)
        fit(network, system, replace(data, targets=data.targets * 4), steps, tmp_path / str(steps))
        made = Translator(model).translate(sources, 2)
        return sum(
            sentence_bleu(each.text, [" ".join(words).upper()]).score / len(sources)
            for each, words in zip(made, sources, strict=True)
        )

    start = bleu_after(25)
    assert bleu_after(150, risk={"share": 1, "lr": 0.005, "likelihood": 0}) > start + 10


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("fusion", FUSIONS)
def test_the_samples_reach_every_fusions_weights(tmp_path, fusion, device):
    network = new_model(fusion).network.to(device)
    before = {name: each.clone() for name, each in network.named_parameters()}
    system, data = copying("multi-path", GoldRegions(), risk={"share": 1, "likelihood": 0})
    fit(network, system, replace(data, device=network.device), 3, tmp_path / "state")
    moved = {name for name, each in network.named_parameters() if not each.equal(before[name])}
    assert "source_embedding.weight" in moved
    assert any(name.startswith("fusion.") for name in moved) == (fusion not in BLIND)


@pytest.mark.parametrize("stop_at", [1, 2, 3])  # before, at and after the change, in epochs
def test_a_stopped_run_ends_as_an_unbroken_one(tmp_path, stop_at):
    system, data = copying("multi-path", optimizer="muon", risk={"share": 0.5})
    unbroken, resumed, validations = new_model().network, new_model(seed=1).network, []
    fit(unbroken, system, data, 20, tmp_path / "unbroken")

    def stop():
        validations.append(0.0)
        if len(validations) == stop_at:
            raise KeyboardInterrupt
        return 0.0

    with pytest.raises(KeyboardInterrupt):
        fit(new_model().network, system, data, 20, tmp_path / "broken", stop)
    fit(resumed, system, data, 20, tmp_path / "broken")
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_each_phase_has_a_whole_schedule_of_its_own():
    def rates(steps, **train):
        params = Train(schedule="linear", **train)
        return [learning_rate(params, step, steps, 16) for step in range(1, steps + 1)]

    both = rates(80, lr=0.1, risk={"share": 0.25, "lr": 0.001})
    assert both == rates(60, lr=0.1) + rates(20, lr=0.001)


def test_the_calibration_weighs_both_phases(monkeypatch):
    monkeypatch.setattr(budget, "_seconds_a_step", lambda trainer, *_: 5 if trainer.risk else 1)
    system, data = copying(minutes=1, risk={"share": 0.25})
    assert budget._measure_pace(new_model().network, system, data, lambda: 0)["step"] == 2
