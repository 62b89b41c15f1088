"""Teaching a finished translator when to read. Its own weights stay as they are."""

import random
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adamw import adamw

from simmt.common.console import progress
from simmt.model import kernels
from simmt.model.inputs import Packed
from simmt.model.network import Network
from simmt.model.reading import ReadHead, last_ids
from simmt.model.vocabulary import PAD
from simmt.pipeline.training.batches import Batch, TrainingData
from simmt.pipeline.training.regimes import visible_positions

WORDS = 400_000  # of the target, to draw examples from
WAITS = (-1, 0, 1, 1, 2, 2, 3, 4, 6)  # a policy may also run ahead of the source
EPOCHS, BATCH, RATE = 6, 512, 0.003
FEWEST_STEPS = 200
ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.1}
ADAM |= {"fused": True, "amsgrad": False, "maximize": False}


def learn_read_head(network: Network, data: TrainingData, seed: int, label: str) -> ReadHead:
    torch.manual_seed(seed)
    head, rng = ReadHead(network).to(network.device), random.Random(seed)
    network.eval()
    by_tokens = data.params.model_copy(update={"batch_unit": "tokens", "batch_size": 1500})
    whole = replace(data, params=by_tokens, regime=replace(data.regime, cut_share=0))
    groups = (2 * whole.group(rng))[: WORDS // by_tokens.batch_size]
    batches = (whole.batch(rows, rng) for rows in progress(groups, f"{label}: policy", "batch"))
    found = [_examples(network, head, data, each.to(network.device), rng) for each in batches]
    *inputs, divergences = map(torch.cat, zip(*found, strict=True))

    steps = max(FEWEST_STEPS, EPOCHS * len(divergences) // BATCH) if len(divergences) else 0
    weights: list[Tensor] = [*head.parameters()]
    means, squares = ([*map(torch.zeros_like, weights)] for _ in range(2))
    counts = [each.new_zeros(()) for each in weights]
    for step in range(steps):
        rows = torch.randint(len(divergences), (BATCH,)).to(network.device)
        guesses = head(*(each[rows] for each in inputs))
        loss = functional.binary_cross_entropy_with_logits(guesses, divergences[rows])
        gradients, rate = [*torch.autograd.grad(loss, weights)], RATE * (1 - step / steps)
        # The class AdamW would take seconds to import the compiler.
        adamw(weights, gradients, means, squares, [], counts, lr=rate, **ADAM)
    return head


@torch.no_grad()
def _examples(
    network: Network, head: ReadHead, data: TrainingData, batch: Batch, rng: random.Random
) -> tuple[Tensor, ...]:
    """The head's inputs and the true divergence, wherever a policy would have a choice."""
    (of_source, of_target), given = data.vocabularies, batch.target[:, :-1]
    source_ends = (batch.source != PAD) & (batch.source < of_source.first_open)
    target_ends, lengths = given < of_target.first_open, (batch.source != PAD).sum(1, keepdim=True)
    waits = given.new_tensor(rng.choices(WAITS, k=len(given)))
    first_word = visible_positions(source_ends, target_ends[:, :1], torch.ones_like(waits))
    seen = visible_positions(source_ends, target_ends, waits).maximum(first_word)
    is_early = (batch.target[:, 1:] != PAD) & (seen < lengths)  # no later position is needed
    has_choice, layout = target_ends & is_early, Packed.of(is_early)

    encoded = network.encode(batch.source, network.prepare(batch.regions))
    states = [
        layout.unpack(network.decode(given.where(is_early, PAD), encoded, each, layout=layout)[0])
        for each in (seen, lengths)
    ]
    early, late = (kernels.linear(each[has_choice], *network.opening_layer()) for each in states)
    likeness = _likeness(early, late)
    if network.config.hub:  # a word's first piece may say nothing: T5 has "▁" before "blauen"
        goes_on = ~target_ends & (batch.target[:, 1:] >= of_target.first_open) & is_early
        rest = _likeness(*(kernels.linear(s[goes_on], *network.output_layer()) for s in states))
        words = has_choice.flatten().cumsum(dim=0)[goes_on.flatten()] - 1
        likeness.scatter_reduce_(0, words, rest, "prod")
    lags = source_ends.cumsum(dim=1).gather(1, seen - 1) - (target_ends.cumsum(dim=1) - 1)
    read_last = last_ids(batch.source, seen)[has_choice]
    summary = head.summary(states[0][has_choice], early)
    return summary, read_last, lags[has_choice], (1 - likeness).clamp(0, 1)


def _likeness(early: Tensor, late: Tensor) -> Tensor:
    """The cosine of the two distributions. torch's own would copy each of them twice."""
    one, other = early.softmax(dim=1), late.softmax(dim=1)
    lengths: Tensor = one.norm(dim=1) * other.norm(dim=1)
    return one.mul_(other).sum(dim=1) / lengths
