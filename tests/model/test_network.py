import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from simmt.common.errors import InputError
from simmt.features import Regions
from simmt.model.config import FUSION_TRAITS, NetworkConfig, Shape
from simmt.model.fusions import FUSIONS
from simmt.model.fusions.cross_modal import CrossModalAttention, CrossModalOptions
from simmt.model.inputs import PADDED, RegionBatch, pad_regions
from simmt.model.layers import SelfAttention
from simmt.model.network import Network
from tests.models import FEATURE_WIDTH, SHAPE, new_model, random_regions


@pytest.mark.parametrize(("fusion", "millions"), [("none", 58.4), ("cross-modal", 60.5)])
def test_base_has_as_many_parameters_as_the_authors_model(fusion, millions):
    with torch.device("meta"):
        network = Network(NetworkConfig(Shape(), 9_797, 18_050, fusion, {}, 2048))
    assert round(sum(each.numel() for each in network.parameters()) / 1e6, 1) == millions


def cross_modal(**options):
    return CrossModalAttention(SHAPE, 2, CrossModalOptions(**options)).eval()


def test_alignment_loss_is_kl_per_link_and_skips_unaligned_words():
    attention = torch.tensor([[[0.25, 0.75], [0.5, 0.5], [0.9, 0.1]]])
    alignment = torch.tensor([[[0.5, 0.5], [0.0, 1.0], [0.0, 0.0]]])

    def loss(alignment):
        return cross_modal().loss(SimpleNamespace(attention=attention, alignment=alignment))

    expected = (0.5 * math.log(0.5 / 0.25) + 0.5 * math.log(0.5 / 0.75) + math.log(1 / 0.5)) / 3
    assert loss(alignment) == pytest.approx(expected)
    assert loss(0 * alignment) == 0


def test_masked_regions_are_not_seen():
    fusion, states = cross_modal(), torch.randn(2, 3, SHAPE.width)
    mask = torch.tensor([[True, False], [False, False]])
    features = torch.randn(2, 2, 2)
    changed = torch.where(mask[..., None], features, 99.0)
    (first, attention), (second, _) = (
        fusion.encoder_output(states, fusion.prepare(RegionBatch(each, mask)))
        for each in (features, changed)
    )
    torch.testing.assert_close(first, second)
    torch.testing.assert_close(first[1], fusion.norm(states[1]))
    assert attention[:, 0].tolist() == [[1, 0], [0, 0]]


def test_standardising_uses_only_real_regions():
    fusion = cross_modal(standardize=True)
    features = torch.tensor([[[1.0, 10.0], [3.0, 14.0], [0.0, 0.0]]])
    fusion.calibrate(RegionBatch(features, torch.tensor([[True, True, False]])))
    assert fusion.feature_mean.tolist() == [2, 12]
    assert fusion.feature_deviation.tolist() == pytest.approx([2**0.5, 8**0.5])


@pytest.mark.parametrize("zero_start", [False, True])
def test_a_zero_start_ignores_the_picture_but_can_learn_to_use_it(zero_start):
    fusion = CrossModalAttention(SHAPE, FEATURE_WIDTH, CrossModalOptions(zero_start=zero_start))
    pictures = [pad_regions([random_regions(seed)], FEATURE_WIDTH, "cpu") for seed in (0, 1)]
    fusion.eval().calibrate(pictures[0])
    states = torch.randn(1, 2, SHAPE.width)
    one, other = (fusion.encoder_output(states, fusion.prepare(each))[0] for each in pictures)
    assert torch.equal(one, other) == zero_start
    one[0, 0, 0].backward()
    assert fusion.attention.output.weight.grad.any()


@pytest.mark.parametrize("rotary", [False, True])
def test_rotary_attention_sees_distance_but_not_place(rotary):
    torch.manual_seed(0)
    attention, states = SelfAttention(replace(SHAPE, rotary=rotary)).eval(), torch.randn(1, 3, 16)

    def last_of(order):
        """Position 0 of `states` is only a filler, which nothing attends to."""
        mask = torch.where(torch.tensor(order) == 0, -torch.inf, 0)[None]
        return attention.after(states[:, order], None, mask, PADDED)[0][0, -1]

    torch.testing.assert_close(last_of([1, 2]), last_of([0, 0, 0, 1, 2]))
    assert torch.allclose(last_of([1, 2]), last_of([1, 0, 0, 2]), atol=1e-5) != rotary


def with_images(**options):
    parent = new_model().network
    for parameter in parent.encoder_norm.parameters():
        parameter.data.normal_()
    config = replace(parent.config, fusion="cross-modal", fusion_options=options, feature_width=6)
    return parent, Network(config).eval()


def placed(seed, boxes):
    return Regions(random_regions(seed, len(boxes)), (10, 20), np.float32(boxes))


def encoded(network, images):
    visual = network.fusion.prepare(pad_regions(images, network.config.feature_width, "cpu"))
    return network.encode(torch.tensor([[4, 5, 6]] * len(images)), visual).states


def test_a_model_that_starts_from_a_text_only_one_at_first_computes_the_same():
    parent, network = with_images(geometry=True)
    network.start_from(parent)
    images = [placed(0, [[0, 0, 5, 5]]), None]
    torch.testing.assert_close(encoded(network, images), encoded(parent, [None] * 2))


def test_geometry_sees_boxes_as_shares_of_the_picture_and_needs_them():
    _, network = with_images(geometry=True)
    small, large = placed(0, [[0, 0, 5, 5]]), placed(0, [[0, 0, 10, 10]])
    doubled = replace(large, image_size=(20, 40))
    first, _, second, third = encoded(network, [small, None, large, doubled])
    assert not torch.allclose(first, second, atol=1e-3)
    torch.testing.assert_close(first, third)
    torch.testing.assert_close(first, encoded(network, [small])[0])
    with pytest.raises(InputError, match="features alone"):
        encoded(network, [small.features])


def test_the_traits_that_the_plan_checks_are_those_of_the_fusions():
    assert {n: kind.traits() for n, kind in FUSIONS.items() if n != "none"} == FUSION_TRAITS
