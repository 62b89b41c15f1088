import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from simmt.model import Translator, kernels
from simmt.model.fusions import FUSIONS, Fusion
from simmt.model.inputs import pad_regions
from simmt.model.kernels.one_sentence import OneSentenceNetwork
from tests.devices import needs_gpu
from tests.models import FEATURE_WIDTH, new_model, random_regions


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_keeps_the_mean_and_follows_torchs_seed(rate):
    ones = torch.ones(333, 301, requires_grad=True)
    torch.manual_seed(0)
    first, second = kernels.dropout(ones, rate), kernels.dropout(ones, rate)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-4)
    assert first.mean().item() == pytest.approx(1, abs=0.01)
    assert (first + second == 0).float().mean() == pytest.approx(rate**2, abs=0.01)
    in_groups = first.flatten()[:-1].view(-1, 8) == 0
    assert in_groups.float().mean(dim=0).tolist() == pytest.approx([rate] * 8, abs=0.015)
    assert in_groups[:, :2].all(dim=1).float().mean() == pytest.approx(rate**2, abs=0.01)
    assert torch.equal(*torch.autograd.grad(first.sum(), ones), first)
    torch.manual_seed(0)
    assert torch.equal(kernels.dropout(ones, rate), first)


@given(st.sampled_from([1, 40]), st.integers(1, 4), st.booleans())
def test_attention_equals_torchs(batch, length, is_masked):
    queries, keys, values = (torch.randn(batch, 2, size, 8) for size in (length, 5, 5))
    mask = torch.full((length, 5), -torch.inf).triu(1) if is_masked else None
    expected = functional.scaled_dot_product_attention(queries, keys, values, mask)
    torch.testing.assert_close(kernels.attend(queries, keys, values, mask, 0), expected)


@pytest.mark.parametrize("rows", [(1,), (20,), (1030,), (20, 3)])
@pytest.mark.parametrize(("inputs", "outputs"), [(16, 1030), (1030, 16), (16, 16)])
def test_linear_and_its_gradients_equal_torchs(rows, inputs, outputs):
    shapes = ((*rows, inputs), (outputs, inputs), (outputs,))
    operands = [torch.randn(shape, requires_grad=True) for shape in shapes]
    errors = torch.randn(*rows, outputs)
    made = [each(*operands) for each in (kernels.linear, functional.linear)]
    both = [(each, *torch.autograd.grad(each, operands, errors)) for each in made]
    torch.testing.assert_close(*both, atol=1e-3, rtol=1e-4)


def test_the_best_column_is_the_first_of_equals():
    scores = torch.randn(50, 99).round()
    assert torch.equal(kernels.best_columns(scores), scores.argmax(dim=1))


class EveryHook(Fusion):
    def source_embeddings(self, embeddings, visual, first):
        return embeddings + visual.features.mean()

    def encoder_output(self, states, visual):
        return states.tanh(), None

    def target_embeddings(self, embeddings, visual, first):
        return embeddings * visual.features.std()

    def decoder_attention(self, layer, visual, queries, context):
        return context * queries.sigmoid() + layer * queries


@pytest.mark.parametrize("fusion", [*FUSIONS, "every hook"])
@torch.inference_mode()
def test_words_given_in_parts_to_either_network_equal_the_whole(fusion):
    network = new_model(fusion if fusion in FUSIONS else "none").network
    if fusion not in FUSIONS:
        network.fusion = EveryHook(None, 0, None)
    for parameter in network.parameters():
        if parameter.dim() == 1:  # norms and biases start as no change
            parameter += torch.rand_like(parameter) - 0.5
    visual = network.fusion.prepare(pad_regions([random_regions(0)], FEATURE_WIDTH, "cpu"))
    source, target = torch.randint(4, 16, (2, 1, 6))
    read = torch.tensor([[5]])
    expected, _ = network.predict(target, network.encode(source, visual), read, None)
    for each in (network, *[OneSentenceNetwork(network)] * OneSentenceNetwork.suits(network)):
        encoded = past = None
        for part in source.split([2, 1, 3], dim=1):
            encoded = each.encode(part, visual, encoded)
        for part in target.split([3, 2, 1], dim=1):
            logits, past = each.predict(part, encoded, read, past)
        torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)


@needs_gpu
@pytest.mark.parametrize("history", ["recompute", "cache"])
def test_a_gpu_translates_as_a_cpu_does(history):
    model, regions = new_model("cross-modal", history), [random_regions(0), None]
    expected = Translator(model).translate(["a b c d", "e"], 2, regions)
    model.network.to("cuda")
    assert Translator(model).translate(["a b c d", "e"], 2, regions) == expected
    stream = Translator(model).stream(2, regions[0])
    assert [*(w for word in "abcd" for w in stream.push(word)), *stream.finish()] == expected[
        0
    ].words
