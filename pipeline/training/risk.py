"""Minimum-risk training (Shen et al. 2016): learning from the BLEU of the model's own samples.

Under wait-k a model must often guess, and no reference shows it how to go on from a wrong guess.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from simmt.model import kernels
from simmt.model.decoding import rule_out
from simmt.model.inputs import Packed
from simmt.model.network import Encoded, Network
from simmt.model.vocabulary import BOS, EOS, PAD, SPECIAL_SYMBOLS, UNK, Vocabulary
from simmt.pipeline.metrics.sacrebleu_metrics import Bleu
from simmt.pipeline.plan.training import RiskParams
from simmt.pipeline.training.batches import Batch
from simmt.pipeline.training.regimes import Regime, visible_positions

# Samples differ by about so much BLEU, so this brings the gradient to the size of the likelihood's.
BLEU_SCALE = 10
SPARE_IDS = 8  # a sample is cut off so far beyond the batch's longest reference
# For Bleu's statistics: one more match and n-gram from bigrams on (Lin and Och 2004), if
# any word matches.
SMOOTHING = np.array([0, 0, 0, 1, 1, 1, 0, 1, 1, 1])


class Risk:
    def __init__(
        self, params: RiskParams, regime: Regime, vocabularies: tuple[Vocabulary, Vocabulary]
    ) -> None:
        self.params, self.waits = params, torch.tensor(regime.waits)
        self.source_vocabulary, self.target_vocabulary = vocabularies
        self.bleu = Bleu()

    def thinned(self, batch: Batch) -> Batch:
        """So that the samples are about as many as the batch's sentences were."""
        return batch.every(self.params.samples)

    def loss(
        self, network: Network, batch: Batch, encoded: Encoded, on_references: Tensor
    ) -> Tensor:
        """Its gradient makes a sentence's better samples likelier, and its worse ones less so."""
        sentences = torch.arange(len(batch.source), device=network.device)
        rows = sentences.repeat_interleave(self.params.samples)
        waits = self.waits[torch.randint(len(self.waits), sentences.shape)].to(network.device)
        encoded = encoded.select(rows)
        network.eval()
        target, read = self.sample(network, batch, encoded, rows, waits[rows])
        network.train()
        torch.clear_autocast_cache()  # the weights that sampling rounded would pass no gradient

        scores = self.scores(target, batch.target[rows]).view(len(sentences), -1)
        gains = (scores - scores.mean(dim=1, keepdim=True)).view(-1, 1) / BLEU_SCALE
        layout = Packed.of(network.taught(target[:, 1:]) != PAD)
        states, _ = network.decode(target[:, :-1], encoded, read, layout=layout)
        logits = kernels.linear(states, *network.output_layer())
        token_losses = functional.cross_entropy(
            logits, layout.pack(target[:, 1:]), reduction="none"
        )
        on_samples = (token_losses * layout.pack(gains.expand_as(read))).mean()
        return on_samples + self.params.likelihood * on_references

    @torch.no_grad()
    def sample(
        self, network: Network, batch: Batch, encoded: Encoded, rows: Tensor, waits: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For each of `rows`, padded ids from BOS on, and the source positions that each saw.

        `encoded` has those rows already.
        """
        vocabulary, past = self.target_vocabulary, None
        source = batch.source[rows]
        source_ends = (source != PAD) & (source < self.source_vocabulary.first_open)
        target = rows.new_full((len(rows), 1), BOS)
        has_ended = torch.zeros_like(rows, dtype=torch.bool)
        while not has_ended.all() and target.shape[1] < batch.target.shape[1] + SPARE_IDS:
            target_ends = target < vocabulary.first_open
            read = visible_positions(source_ends, target_ends, waits)
            made = network.predict(target[:, -1:], encoded, read[:, -1:], past)
            logits, past = made.logits, made.past
            rule_out(logits, vocabulary, target_ends[:, -1], is_due=torch.zeros_like(has_ended))
            ids = _drawn(logits).masked_fill(has_ended, PAD)
            has_ended |= ids == EOS
            target = torch.cat([target, ids[:, None]], dim=1)
        return target, read

    def scores(self, made: Tensor, references: Tensor) -> Tensor:
        """Each row's smoothed BLEU."""
        # An unknown word of a reference is some real word, which writing the mark does not match.
        wanted = [line.replace(SPECIAL_SYMBOLS[UNK], "<other>") for line in self._lines(references)]
        statistics = self.bleu.statistics(self._lines(made), wanted)
        scores = self.bleu.from_totals(statistics + SMOOTHING * (statistics[:, 2:3] > 0))
        return torch.from_numpy(scores).to(made.device, torch.float32)

    def _lines(self, target: Tensor) -> list[str]:
        decode = self.target_vocabulary.decode
        return [" ".join(decode(each for each in ids if each > EOS)) for ids in target.tolist()]


def _drawn(logits: Tensor) -> Tensor:
    """One id a row. torch.multinomial would draw a number for every id of the vocabulary."""
    sums = logits.float().softmax(dim=1).cumsum(dim=1)
    return torch.searchsorted(sums, (1 - torch.rand_like(sums[:, :1])) * sums[:, -1:])[:, 0]
