"""Greedy decoding under a policy. Batches and streams both run on this one loop."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from simmt.model import kernels
from simmt.model.inputs import RegionBatch, pad_words
from simmt.model.kernels.one_sentence import OneSentenceNetwork
from simmt.model.network import Network
from simmt.model.policies import Policy
from simmt.model.vocabulary import BOS, EOS, PAD


@dataclass
class Hypothesis:
    ids: list[int] = field(default_factory=list)  # without EOS
    delays: list[int] = field(default_factory=list)  # source words read when each was written
    log_probability: float = 0.0  # with EOS; only of a forced translation


def output_limit(words_read: Tensor) -> Tensor:
    """It depends only on what was read, so it tells nothing about the rest of the source."""
    return torch.where(words_read > 0, 2 * words_read + 10, 0)


class Search:
    """Writes one position of every unfinished sentence at a time. Finished rows leave the batch."""

    source_words: Tensor  # [batch]

    def __init__(
        self, network: Network | OneSentenceNetwork, regions: RegionBatch, policy: Policy
    ) -> None:
        self.network = network
        self.policy = policy
        self.visual = network.fusion.prepare(regions)
        size = len(regions.mask)
        self.hypotheses = [Hypothesis() for _ in range(size)]
        self.unfinished = torch.arange(size, device=network.device)
        self.offered = 0  # source positions
        self.source_ended = False
        self.read = torch.ones(size, dtype=torch.long, device=network.device)
        self.written = 0
        self.target = torch.full((size, 1), BOS, device=network.device)
        # Each kind of network keeps these two in its own form.
        self.encoded: Any = None
        self.past: Any = None
        self.past_is_stale = False
        self._prediction: tuple[Tensor, Any] | None = None

    def offer(self, sources: list[list[int]], ended: bool) -> None:
        """Give the source words so far: a whole batch's, or one sentence's again and again.

        The encoder is causal, so only the new words pass through it.
        """
        self.source_words = self.read.new_tensor([len(ids) for ids in sources])
        self.source_ended = ended
        new = [[*ids, *[EOS] * ended][self.offered :] for ids in sources]
        source = pad_words(new, self.network.device)
        self.encoded = self.network.encode(source, self.visual, self.encoded)
        self.offered += max(map(len, new))

    def advance(self, forced: Tensor | None = None) -> None:
        """Write until all is finished or the policy needs a word that has not been offered.

        `forced` ([batch, positions], with EOS) is written in place of the best words.
        """
        while len(self.unfinished) and self._read_enough():
            words_read = self.read.minimum(self.source_words)
            if forced is None:
                logits = self._predict()[0]
                logits[:, PAD : BOS + 1] = -torch.inf  # the prediction is not asked for again
                is_due = self.written >= output_limit(words_read)
                words = kernels.best_columns(logits).masked_fill_(is_due, EOS)
            else:
                words = forced[self.unfinished, self.written]
                self._add_to_scores(words)
            self._write(words, words_read)

    def next_word(self) -> Tensor:
        return self._predict()[0].log_softmax(dim=1)

    def _read_enough(self) -> bool:
        available = self.source_words + self.source_ended
        while True:
            wanted = self.policy.reads(self)
            possible = wanted & (self.read < available)
            if not possible.any():
                return self.source_ended or not wanted.any()
            self.read = self.read + possible
            self.past_is_stale = self.network.config.history == "recompute"
            self._prediction = None

    def _predict(self) -> tuple[Tensor, Any]:
        """The next word's logits, and the past that writing it leaves."""
        if self._prediction is None:
            past = None if self.past_is_stale else self.past
            new = self.target[:, -1:] if past else self.target
            self._prediction = self.network.predict(new, self.encoded, self.read[:, None], past)
        return self._prediction

    def _add_to_scores(self, words: Tensor) -> None:
        chosen = self.next_word().gather(1, words[:, None])[:, 0]
        for row, score in zip(self.unfinished.tolist(), chosen.tolist(), strict=True):
            self.hypotheses[row].log_probability += score

    def _write(self, words: Tensor, words_read: Tensor) -> None:
        _, self.past = self._predict()
        self.past_is_stale, self._prediction = False, None
        going_on = []
        columns = (each.tolist() for each in (self.unfinished, words, words_read))
        for place, (row, word, delay) in enumerate(zip(*columns, strict=True)):
            if word != EOS:
                self.hypotheses[row].ids.append(word)
                self.hypotheses[row].delays.append(delay)
                going_on.append(place)
        self.target = torch.cat([self.target, words[:, None]], dim=1)
        self.written += 1
        if len(going_on) < len(words):
            rows = words.new_tensor(going_on)
            self.unfinished, self.target = self.unfinished[rows], self.target[rows]
            self.read, self.source_words = self.read[rows], self.source_words[rows]
            if going_on:
                self.encoded = self.encoded.select(rows)
                self.past = [layer.select(rows) for layer in self.past]
