"""Greedy decoding under a policy. Batches and streams both run on this one loop."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from simmt.model.inputs import RegionBatch, pad_words
from simmt.model.layers import KeysValues
from simmt.model.network import Encoded, Network
from simmt.model.policies import Policy
from simmt.model.vocabulary import BOS, EOS, PAD


@dataclass
class Hypothesis:
    ids: list[int] = field(default_factory=list)  # without EOS
    delays: list[int] = field(default_factory=list)  # source words read when each was written
    log_probability: float = 0.0  # with EOS


def output_limit(words_read: Tensor) -> Tensor:
    """It depends only on what was read, so it tells nothing about the rest of the source."""
    return torch.where(words_read > 0, 2 * words_read + 10, 0)


class Search:
    """Writes one position of every unfinished sentence at a time. Finished rows leave the batch."""

    encoded: Encoded
    source_words: Tensor  # [batch]

    def __init__(self, network: Network, regions: RegionBatch, policy: Policy) -> None:
        self.network = network
        self.policy = policy
        self.visual = network.fusion.prepare(regions)
        size = len(regions.mask)
        self.hypotheses = [Hypothesis() for _ in range(size)]
        self.unfinished = torch.arange(size, device=network.device)
        self.source_ended = False
        self.read = torch.ones(size, dtype=torch.long, device=network.device)
        self.written = 0
        self.target = torch.full((size, 1), BOS, device=network.device)
        self.past: list[KeysValues] | None = None
        self.past_is_stale = False
        self._prediction: tuple[Tensor, list[KeysValues]] | None = None

    def offer(self, sources: list[list[int]], ended: bool) -> None:
        """Give the source words so far. The encoder is causal, so more words change no state."""
        self.source_words = self.read.new_tensor([len(ids) for ids in sources])
        self.source_ended = ended
        source = pad_words([[*ids, EOS] if ended else ids for ids in sources], self.network.device)
        self.encoded = self.network.encode(source, self.visual)

    def advance(self, forced: Tensor | None = None) -> None:
        """Write until all is finished or the policy needs a word that has not been offered.

        `forced` ([batch, positions], with EOS) is written in place of the best words.
        """
        while len(self.unfinished) and self._read_enough():
            words_read = self.read.minimum(self.source_words)
            if forced is None:
                allowed = self.next_word().clone()
                allowed[:, [PAD, BOS]] = -torch.inf
                words = allowed.argmax(dim=1)
                words[self.written >= output_limit(words_read)] = EOS
            else:
                words = forced[self.unfinished, self.written]
            self._write(words, words_read)

    def next_word(self) -> Tensor:
        return self._predict()[0]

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

    def _predict(self) -> tuple[Tensor, list[KeysValues]]:
        if self._prediction is None:
            past = None if self.past_is_stale else self.past
            new = self.target[:, -1:] if past else self.target
            states, past = self.network.decode(new, self.encoded, self.read[:, None], past)
            self._prediction = self.network.log_probabilities(states[:, -1]), past
        return self._prediction

    def _write(self, words: Tensor, words_read: Tensor) -> None:
        log_probabilities, self.past = self._predict()
        self.past_is_stale, self._prediction = False, None
        chosen = log_probabilities.gather(1, words[:, None])[:, 0]
        columns = (each.tolist() for each in (self.unfinished, words, words_read, chosen))
        for row, word, delay, log_probability in zip(*columns, strict=True):
            hypothesis = self.hypotheses[row]
            hypothesis.log_probability += log_probability
            if word != EOS:
                hypothesis.ids.append(word)
                hypothesis.delays.append(delay)
        self.target = torch.cat([self.target, words[:, None]], dim=1)
        self.written += 1
        if not (going_on := words != EOS).all():
            self.unfinished, self.target = self.unfinished[going_on], self.target[going_on]
            self.read, self.source_words = self.read[going_on], self.source_words[going_on]
            self.encoded = self.encoded.select(going_on)
            self.past = [layer.select(going_on) for layer in self.past]
