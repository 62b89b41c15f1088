"""What training minimises."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from simmt.model import kernels
from simmt.model.inputs import Loss, Step
from simmt.model.network import Encoded, Network
from simmt.model.vocabulary import PAD
from simmt.pipeline.training.batches import Batch

BLOCK = 1024  # words of the vocabulary
LARGEST_ODDS = 1e25  # against the gold word; beyond them, the gradient could overflow
BITS = math.log2(math.e)  # torch takes powers of 2 in half the time of those of e
SAMPLES = 3072  # ids, which stand for all those that the corpus lacks
SURPRISE = 0.005  # the highest share of a new text's ids that the corpus may lack, for sampling


class Losses(NamedTuple):
    translation: Tensor  # per target id
    fusion: Tensor
    extra: Tensor  # the consistency loss and those from plugins
    encoded: Encoded


def losses(
    network: Network,
    batch: Batch,
    smoothing: float,
    plugins: Sequence[Loss] = (),
    consistency: float = 0,
    unused: Tensor | None = None,
) -> Losses:
    """`unused` is from `unused_ids`."""
    multiples = None if unused is None else _sampled(unused, batch)
    translation, step, encoded = _one_pass(network, batch, smoothing, multiples)
    extra = sum((loss(step) for loss in plugins), translation.new_zeros(()))
    if consistency:  # R-Drop (Liang et al. 2021)
        again, other, _ = _one_pass(network, batch, smoothing, multiples)
        translation = (translation + again) / 2
        extra = extra + consistency * _divergence(step, other)
    return Losses(translation, network.fusion.loss(step), extra, encoded)


def unused_ids(network: Network, targets: list[list[int]]) -> Tensor | None:
    """Marks the ids that no target has, if a sample of them will do for the softmax's sum.

    Most of a pretrained output layer is for other languages, and costs a CPU a fifth of a step.
    Leaving them out for good would let their scores drift above the right ones (Jean et al. 2015).
    """
    weight, _ = network.output_layer()
    if weight.requires_grad or not weight.is_cpu:
        return None
    counts = torch.tensor([*chain(*targets)]).bincount(minlength=len(weight))
    is_ample = (counts == 1).sum() < SURPRISE * counts.sum()  # by Good and Turing's estimate
    return counts == 0 if is_ample and (counts == 0).sum() > 2 * SAMPLES else None


def _sampled(unused: Tensor, batch: Batch) -> Tensor:
    """How many ids each one stands for. The source's are likely rivals, so they always count."""
    multiples = (~unused).float()
    multiples[batch.source] = multiples[batch.target] = 1
    rest = (multiples == 0).nonzero()[:, 0]
    drawn = rest[torch.randperm(len(rest))[:SAMPLES]]
    return multiples.index_fill_(0, drawn, len(rest) / max(1, len(drawn)))


def _one_pass(
    network: Network, batch: Batch, smoothing: float, multiples: Tensor | None
) -> tuple[Tensor, Step, Encoded]:
    visual, layout = network.prepare(batch.regions), batch.target_layout
    encoded = network.encode(batch.source, visual, layout=batch.source_layout)
    packed, _ = network.decode(batch.target[:, :-1], encoded, batch.read, layout=layout)
    gold = layout.pack(network.taught(batch.target[:, 1:], batch.read))
    output_layer = network.output_layer()
    states, gold = packed.flatten(0, -2), gold.flatten()
    words = (gold != PAD).sum().clamp(min=1)
    translation = smoothed_loss(states, *output_layer, gold, smoothing, multiples) / words

    def last_states() -> Tensor:
        places = ((batch.target[:, 1:] != PAD).sum(dim=1) - 1).clamp(min=0)
        return layout.unpack(packed).take_along_dim(places[:, None, None], dim=1)[:, 0]

    seen = encoded.states, visual, encoded.attention, batch.alignment
    step = Step(batch.source != PAD, *seen, states, gold, output_layer, batch.source, last_states)
    return translation, step, encoded


def _divergence(one: Step, other: Step) -> Tensor:
    """The mean of the two KL divergences, per target id. The softmaxes' sums cancel out of it."""
    ours, theirs, is_real = one.logits(), other.logits(), one.gold != PAD
    each = ((ours.softmax(dim=1) - theirs.softmax(dim=1)) * (ours - theirs)).sum(dim=1) / 2
    return (each * is_real).sum() / is_real.sum().clamp(min=1)


def smoothed_loss(
    states: Tensor,
    weight: Tensor,
    bias: Tensor,
    gold: Tensor,
    smoothing: float,
    multiples: Tensor | None = None,
) -> Tensor:
    """The summed KL divergence from a target with 1 - smoothing on the gold word.

    The other words, padding apart, share the rest evenly.
    states: [words, width]; weight: [vocabulary, width]; gold: [words]. A gold PAD adds nothing.
    On a CPU the output layer and the loss are one kernel, as the logits outgrow the cache.
    There `multiples` says how often the softmax's sum counts each word of a frozen layer.
    """
    confidence, share = 1 - smoothing, smoothing / (len(weight) - 2)
    entropy = -confidence * math.log(confidence) - smoothing * math.log(share or 1)
    is_real = gold != PAD
    if states.is_cpu and is_real.any():
        if not is_real.all():
            states, gold = states[is_real], gold[is_real]
            return smoothed_loss(states, weight, bias, gold, smoothing, multiples)
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else states.dtype
        with torch.autocast("cpu", enabled=False):
            loss: Tensor = _InBlocks.apply(  # type: ignore[no-untyped-call]
                states.to(weight.dtype), weight, bias, gold, confidence, share, dtype, multiples
            )
        if loss.isfinite():
            return loss - len(gold) * entropy
    log_probabilities = functional.linear(states, weight, bias).log_softmax(1, weight.dtype)
    # One gather for both columns, since each gather costs a gradient of the full size.
    columns = torch.stack([gold, torch.full_like(gold, PAD)], dim=1)
    on_gold, on_padding = log_probabilities.gather(1, columns).unbind(dim=1)
    on_others = log_probabilities.sum(dim=1) - on_gold - on_padding
    return -((confidence * on_gold + share * on_others + entropy) * is_real).sum()


class _InBlocks(torch.autograd.Function):
    """The cross-entropy is the log of the softmax's sum, less the target's mean logit.

    Only the first part needs every logit. Each block of words is used up while it is in cache.
    The result is infinite if a gold word is too unlikely for this way.
    """

    @staticmethod
    def forward(
        context: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor,
        gold: Tensor,
        confidence: float,
        share: float,
        dtype: torch.dtype,
        multiples: Tensor | None,
    ) -> Tensor:
        gold_rows = weight[gold]
        shift = -(states * gold_rows).sum(dim=1) - bias[gold]
        sums, expected, blocks = torch.zeros_like(shift), torch.zeros_like(states), []
        factors, shifts = (states * BITS).to(dtype), (shift * BITS).to(dtype)
        shift = shifts.to(shift.dtype) / BITS  # any shift will do, if it is the one that was used
        summed = weight, bias * BITS
        if multiples is not None:
            ids = multiples.nonzero()[:, 0]
            summed = weight.index_select(0, ids), bias[ids] * BITS + multiples[ids].log2()
        for rows, biases in zip(*(each.to(dtype).split(BLOCK) for each in summed), strict=True):
            odds = kernels.product(rows, factors, shifts).add_(biases[:, None])  # [block, words]
            odds.exp2_()
            sums += odds.sum(dim=0)
            expected += kernels.product(odds.T, rows.T)
            if any(context.needs_input_grad[1:]):
                blocks.append(odds)
        sums[sums > LARGEST_ODDS] = torch.inf

        wanted = (confidence - share) * gold_rows + share * weight[PAD + 1 :].sum(dim=0)
        wanted_bias = (confidence - share) * bias[gold] + share * bias[PAD + 1 :].sum()
        context.shares = confidence, share
        context.save_for_backward(
            states, weight, gold, sums, expected / sums[:, None] - wanted, *blocks
        )
        return (sums.log() - shift - (states * wanted).sum(dim=1) - wanted_bias).sum()

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        states, weight, gold, sums, of_states, *blocks = context.saved_tensors
        (scale,), (confidence, share) = outer, context.shares
        if not blocks:  # a pretrained output layer stays as it is
            return of_states * scale, *[None] * 7
        states, scales = states * scale, scale.expand(len(gold))
        normalised, factors = (states / sums[:, None]).to(blocks[0]), (scale / sums).to(blocks[0])
        of_weight, of_bias = torch.empty_like(weight), weight.new_empty(len(weight))
        even, parts = share * states.sum(dim=0), (of_weight.split(BLOCK), of_bias.split(BLOCK))
        for odds, rows, biases in zip(blocks, *parts, strict=True):
            torch.sub(kernels.product(odds, normalised.T), even, out=rows)
            biases.copy_(odds @ factors)
        of_weight[PAD] += even
        of_bias[PAD + 1 :] -= share * scales.sum()
        of_weight.index_add_(0, gold, states, alpha=share - confidence)
        of_bias.index_add_(0, gold, scales, alpha=share - confidence)
        return of_states * scale, of_weight, of_bias, *[None] * 5
