"""Decoding through ONNX Runtime, beside the network that it stands for."""

import copy
import os
import random
import subprocess
import sys
import threading

import pytest
import torch

from simmt.common.hardware import in_parallel
from simmt.model import InputError, Translator, kernels, translator
from simmt.model.fast.choice import KNOWN_FUSIONS, predictor_for
from simmt.model.fast.network import FastNetwork
from simmt.model.fast.screen import Screen
from simmt.model.fusions import FUSIONS, Fusion
from simmt.model.inputs import pad_regions
from simmt.model.layers import DecoderLayer
from tests.models import FEATURE_WIDTH, WORDS, new_model, random_regions

RNG = random.Random(0)
SENTENCES = [RNG.choices(WORDS, k=RNG.randint(0, 9)) for _ in range(40)]
REGIONS = [random_regions(seed, 1 + seed % 4) if seed % 5 else None for seed in range(40)]


def with_varied_norms(network):
    for parameter in network.parameters():
        if parameter.dim() == 1:  # norms and biases start as no change
            parameter.data += torch.rand_like(parameter) - 0.5
    return network


@torch.inference_mode()
def logits_of(predictor, source_parts=(6,), target_parts=(6,), rows=slice(None)):
    source, target = torch.randint(4, 16, (2, 3, 6), generator=torch.Generator())[:, rows]
    regions = pad_regions([random_regions(seed) for seed in range(3)][rows], FEATURE_WIDTH, "cpu")
    visual, encoded, past = predictor.prepare(regions), None, None
    for part in source.split(source_parts, dim=1):
        encoded = predictor.encode(part, visual, encoded)
    for part in target.split(target_parts, dim=1):
        made = predictor.predict(part, encoded, torch.tensor([[5], [2], [6]])[rows], past)
        past = made.past
    return made.logits


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("rotary", [False, True])
def test_words_given_in_parts_to_either_network_equal_the_whole(fusion, rotary):
    network = with_varied_norms(new_model(fusion, rotary=rotary).network)
    for each in (network, predictor_for(network, "float32")):
        found = logits_of(each, (2, 1, 3), (3, 2, 1))
        torch.testing.assert_close(found, logits_of(network), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("fusion", ["none", "cross-modal", "gated", "selective", "imagination"])
@pytest.mark.filterwarnings("error")
def test_the_usual_fusions_get_the_fast_network(fusion):
    assert fusion in KNOWN_FUSIONS
    assert isinstance(predictor_for(new_model(fusion).network, "float32"), FastNetwork)


@pytest.mark.parametrize(
    ("model", "how"),
    [
        ({"history": "cache", "subwords": True}, {"wait_k": 2}),
        ({"history": "recompute", "rotary": True}, {"wait_k": 1}),
        ({"history": "cache"}, {"policy": "wait-if-worse-1"}),
        ({"bidirectional": True}, {}),
        ({"subwords": True}, {"beam": 3}),
    ],
)
def test_it_translates_as_the_plain_network_does(monkeypatch, model, how):
    model = new_model("cross-modal", **model)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    fast = Translator(model).translate(SENTENCES, regions=REGIONS, **how)
    monkeypatch.setattr(translator, "predictor_for", lambda network, precision: network)
    assert fast == Translator(model).translate(SENTENCES, regions=REGIONS, **how)
    assert len({each.text for each in fast}) > 10


def test_int8_is_close_and_no_sentence_depends_on_its_batch():
    network = with_varied_norms(new_model("cross-modal", width=32, feed_forward=40).network)
    rounded, exact = logits_of(int8 := predictor_for(network, "int8")), logits_of(network)
    assert 1e-4 < (rounded - exact).norm() / exact.norm() < 0.1
    torch.testing.assert_close(logits_of(int8, rows=slice(1, 2))[0], rounded[1], atol=1e-4, rtol=0)


def test_the_screen_finds_the_best_id_among_those_that_int8_cannot_tell_apart():
    torch.manual_seed(0)
    weight, bias, states = torch.randn(2001, 32), torch.zeros(2001), torch.randn(60, 32)
    weight[1000:2000] = weight[:1000] + 0.005 * torch.randn(1000, 32)
    weight[-1] = states[0]
    screen, logits = Screen(weight, bias), states @ weight.T
    assert screen.best(states.numpy(), lambda scores: None).equal(logits.argmax(dim=1))

    def rule_out(scores):
        scores[:, 700:1500] = -torch.inf

    rule_out(logits)
    assert screen.best(states.numpy(), rule_out).equal(logits.argmax(dim=1))
    assert screen.best(0 * states.numpy(), rule_out) is None  # all are candidates


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_screened_network_writes_the_same_words(monkeypatch, precision):
    model = new_model(history="cache", subwords=True)
    expected = Translator(model, precision=precision).translate(SENTENCES, 2)
    monkeypatch.setattr("simmt.model.fast.network.SCREENED_FROM", 0)
    monkeypatch.setattr("simmt.model.fast.screen.CANDIDATE_COST", 0)
    monkeypatch.delattr(kernels, "best_columns")
    assert Translator(model, precision=precision).translate(SENTENCES, 2) == expected


def test_a_stream_can_be_copied_while_its_policy_waits(monkeypatch):
    monkeypatch.setattr("simmt.model.fast.network.SCREENED_FROM", 0)
    stream = Translator(new_model(history="cache")).stream(policy="wait-if-unsure-1-99")
    first, *rest = max(SENTENCES, key=len)
    assert not stream.push(first)
    copied, own = (
        [*map(each.push, rest), each.finish()] for each in (copy.deepcopy(stream), stream)
    )
    assert copied == own and any(own)


def test_a_fusion_of_the_users_own_keeps_the_plain_network():
    model = new_model()
    model.network.fusion = type("Own", (Fusion,), {})(None, 0, None)
    assert predictor_for(model.network, "float32") is model.network
    with pytest.raises(InputError, match="needs the plain network"):
        Translator(model, precision="int8")


def test_without_onnx_runtime_the_plain_network_decodes(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    network = new_model().network
    assert predictor_for(network, "float32") is network
    with pytest.raises(InputError, match="pip install onnx onnxruntime"):
        predictor_for(network, "int8")


def test_an_edit_of_the_network_is_never_ignored(monkeypatch):
    forward, network = DecoderLayer.forward, new_model().network
    monkeypatch.setattr(
        DecoderLayer, "forward", lambda self, states, *rest: forward(self, states.tanh(), *rest)
    )
    with pytest.warns(UserWarning, match="perhaps after an edit"):
        assert predictor_for(network, "float32") is network


def test_an_edit_that_shows_only_in_long_sentences_is_noticed(monkeypatch):
    def windowed(ids, earlier):
        distances = (
            torch.arange(ids.shape[1])[:, None] + earlier - torch.arange(ids.shape[1] + earlier)
        )
        return torch.where((distances >= 0) & (distances < 16), 0.0, -torch.inf)

    monkeypatch.setattr(kernels, "causal_mask", windowed)
    network = new_model().network
    with pytest.warns(UserWarning, match="perhaps after an edit"):
        assert predictor_for(network, "float32") is network


def test_a_used_translator_follows_its_weights_and_can_be_copied():
    used, pair = Translator(model := new_model()), ([WORDS[:3]], [WORDS[:2]])
    before = used.score(*pair)
    with torch.no_grad():
        model.network.target_embedding.weight.mul_(2)
    assert before != used.score(*pair) == Translator(model).score(*pair)
    assert copy.deepcopy(used).score(*pair) == used.score(*pair)


def test_onnx_runtime_reports_to_nobody():
    variables = {key: os.environ[key] for key in os.environ if key != "ORT_DISABLE_TELEMETRY"}
    check = (
        "import os, sys, simmt.model;"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", check], env=variables, text=True)
    assert said.split() == ["1", "False"]  # it is set before the library starts


def test_parallel_work_keeps_its_order_its_errors_and_torchs_threads():
    threads, both = torch.get_num_threads(), threading.Barrier(2, timeout=60)

    def work(number):
        if number > 1:
            both.wait()
        return 6 // number, torch.get_num_threads()

    results = in_parallel(work, [3, 2, 1, 0], workers=2)
    assert [next(results) for _ in range(3)] == [(2, 1), (3, 1), (6, 1)]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert torch.get_num_threads() == threads
