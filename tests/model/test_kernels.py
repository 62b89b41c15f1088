from unittest.mock import Mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from simmt.model import Translator, kernels
from tests.devices import needs_gpu
from tests.models import new_model, random_regions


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
@pytest.mark.parametrize("is_narrow", [False, True])
def test_linear_and_its_gradients_equal_torchs(rows, inputs, outputs, is_narrow, monkeypatch):
    monkeypatch.setattr(kernels, "_blas_is_narrow", lambda: is_narrow)
    shapes = ((*rows, inputs), (outputs, inputs), (outputs,))
    operands = [torch.randn(shape, requires_grad=True) for shape in shapes]
    errors = torch.randn(*rows, outputs)
    made = [each(*operands) for each in (kernels.linear, functional.linear)]
    both = [(each, *torch.autograd.grad(each, operands, errors)) for each in made]
    torch.testing.assert_close(*both, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(("is_narrow", "calls"), [(False, 0), (True, 3)])
def test_onednn_gets_a_wide_layers_products_where_blas_is_narrow(is_narrow, calls, monkeypatch):
    monkeypatch.setattr(kernels, "_blas_is_narrow", lambda: is_narrow)
    states, weight = (torch.randn(rows, 512, requires_grad=True) for rows in (128, 512))
    spy = Mock(side_effect=lambda left, right, *_: left @ right.T)
    monkeypatch.setattr(torch.ops, "mkldnn", Mock(_linear_pointwise=spy))
    kernels.linear(states, weight).sum().backward()
    assert spy.call_count == calls


def test_a_torch_without_the_private_operator_gives_the_same_product(monkeypatch):
    left, right = torch.randn(20, 16), torch.randn(1030, 16)
    expected = kernels.linear(left, right)
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    torch.testing.assert_close(kernels.linear(left, right), expected)


def test_the_best_column_is_the_first_of_equals():
    scores = torch.randn(50, 99).round()
    assert torch.equal(kernels.best_columns(scores), scores.argmax(dim=1))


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
