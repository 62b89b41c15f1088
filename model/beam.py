"""Beam search, for whole sentences."""

import torch

from simmt.model.decoding import Hypothesis, Predictor, output_limit, rule_out
from simmt.model.folder import Model
from simmt.model.inputs import RegionBatch, pad_words
from simmt.model.vocabulary import BOS, EOS


def beam_search(
    model: Model, network: Predictor, sources: list[list[int]], regions: RegionBatch, size: int
) -> list[list[Hypothesis]]:
    """For each source, the first translations to end, by falling log-probability an id."""
    device, vocabulary = model.network.device, model.target_vocabulary
    source = pad_words([[*ids, EOS] for ids in sources], device)
    encoded = network.encode(source, network.prepare(regions), None)
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in sources]

    unfinished = torch.arange(len(sources), device=device)
    rows = unfinished.repeat_interleave(size)  # `size` rows for each sentence, one after another
    encoded, lengths = encoded.select(rows), source.new_tensor([*map(len, sources)])[rows]
    target, past = torch.full((len(rows), 1), BOS, device=device), None
    scores = torch.full((len(sources), size), -torch.inf, device=device)
    scores[:, 0] = 0
    while len(unfinished):
        logits, past = network.predict(target[:, -1:], encoded, lengths[:, None] + 1, past)
        steps, between_words = logits.log_softmax(dim=1), target[:, -1] < vocabulary.first_open
        is_due = output_limit(lengths, network.config) < target.shape[1]
        rule_out(steps, vocabulary, between_words, is_due)
        # At most `size` of these end, so `size` others are left to go on with.
        totals, best = (scores.view(-1, 1) + steps).view(len(unfinished), -1).topk(2 * size)
        firsts = size * torch.arange(len(unfinished), device=device)[:, None]
        parents, ids = firsts + best // len(vocabulary), best % len(vocabulary)
        for place, rank in ((ids == EOS) & totals.isfinite())[:, :size].nonzero().tolist():
            mean = float(totals[place, rank]) / target.shape[1]
            ended[unfinished[place]].append((mean, target[parents[place, rank], 1:].tolist()))

        scores, ranks = totals.masked_fill(ids == EOS, -torch.inf).topk(size)
        wants_more = ids.new_tensor([len(ended[each]) < size for each in unfinished.tolist()])
        going_on = wants_more.bool() & scores[:, 0].isfinite()
        rows, ids = (each.gather(1, ranks)[going_on].flatten() for each in (parents, ids))
        unfinished, scores, lengths = unfinished[going_on], scores[going_on], lengths[rows]
        target = torch.cat([target[rows], ids[:, None]], dim=1)
        past = [layer.select(rows) for layer in past]
        if not going_on.all():  # a sentence's rows all have the same source
            encoded = encoded.select(rows)

    words = [len(model.source_vocabulary.word_ends(ids)) for ids in sources]
    return [
        [
            Hypothesis(ids, [read] * len(vocabulary.word_ends(ids)))
            for _, ids in sorted(candidates, reverse=True)[:size]
        ]
        for candidates, read in zip(ended, words, strict=True)
    ]
