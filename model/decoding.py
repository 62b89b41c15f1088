"""Choosing a translation's ids: greedily under a policy, or by a beam over whole sentences.

Batches and streams both run on the one loop of `Search`.
"""

from copy import copy, deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from simmt.common.errors import InputError
from simmt.model import kernels
from simmt.model.config import NetworkConfig
from simmt.model.folder import Model
from simmt.model.inputs import RegionBatch, pad_words
from simmt.model.network import Prediction
from simmt.model.placeholders import IDS, has_placeholders
from simmt.model.policies import Policy
from simmt.model.reading import last_ids
from simmt.model.vocabulary import BOS, EOS, PAD, UNK, Vocabulary

LONGEST_DESCRIPTION = 60  # ids
SPARE_IDS = 16  # by which the targets grow
BY_ROW = (  # what `Search` knows of each unfinished sentence
    *("unfinished", "source", "source_words", "positions", "read"),
    *("target", "length", "last", "written", "between_words"),
)
NO_READ_HEAD = (
    "This model has not learnt when to read. Choose another policy, or train the model with "
    "`learn_policy: true`."
)


class Predictor(Protocol):
    """`Network`, or a stand-in that keeps its work on the source and the target in other forms.

    An encoding and each part of a past have `select(rows)`, which may use up the old one. Several
    predictions from one past may share memory, and then only the newest one's past is whole.
    """

    config: NetworkConfig
    # Whether rows may be at different positions. Each part of a past then has `rewound(rows)`,
    # which takes back the last step wherever `rows` is True.
    own_pace: bool

    def prepare(self, regions: RegionBatch) -> Any: ...

    def encode(self, source: Tensor, visual: Any, past: Any) -> Any: ...

    def predict(self, target: Tensor, encoded: Any, read: Tensor, past: Any) -> Prediction: ...


@dataclass
class Hypothesis:
    ids: list[int] = field(default_factory=list)  # without EOS
    delays: list[int] = field(default_factory=list)  # source words read when each word was written
    log_probability: float = 0.0  # with EOS; only of a forced translation


def output_limit(ids_read: Tensor, config: NetworkConfig) -> Tensor:
    """It depends only on what was read, so it tells nothing about the rest of the source."""
    if config.describes:
        return torch.full_like(ids_read, LONGEST_DESCRIPTION)
    return torch.where(ids_read > 0, 2 * ids_read + 10, 0)


def rule_out(scores: Tensor, vocabulary: Vocabulary, between_words: Tensor, is_due: Tensor) -> None:
    """Give minus infinity to the ids that may not come next. A row that `is_due` must end."""
    scores[:, PAD : BOS + 1] = -torch.inf
    if vocabulary.open_subwords:
        scores[:, UNK] = -torch.inf
        scores[:, EOS].masked_fill_(~between_words, -torch.inf)
    if is_due.any():
        scores[is_due, vocabulary.first_open :] = -torch.inf
        scores[is_due & between_words, EOS + 1 :] = -torch.inf


def rule_out_placeholders(
    scores: Tensor, source: Tensor, ids_read: Tensor, target: Tensor, between_words: Tensor
) -> None:
    """A placeholder is a word of its own, which may be written as often as it has been read."""
    is_read = torch.arange(source.shape[1], device=source.device) < ids_read[:, None]
    owed = source.new_zeros(len(source), IDS.stop + 1)
    owed.scatter_add_(1, source.clamp(max=IDS.stop), is_read.long())
    owed.scatter_add_(1, target.clamp(max=IDS.stop), torch.full_like(target, -1))
    scores[:, IDS].masked_fill_((owed[:, IDS] < 1) | ~between_words[:, None], -torch.inf)


class Search:
    """At each step, every unfinished sentence reads a word or writes an id. Finished ones leave.

    The policy counts words, and has no say inside one.
    """

    source: Tensor  # [batch, source positions]
    source_words: Tensor  # [batch]
    positions: Tensor  # [batch, reads]: how many source positions are seen after so many reads

    def __init__(
        self, model: Model, network: Predictor, regions: RegionBatch, policy: Policy
    ) -> None:
        self.network, self.device = network, model.network.device
        self.source_vocabulary = model.source_vocabulary
        self.target_vocabulary = model.target_vocabulary
        self.copies = has_placeholders(model.target_vocabulary)
        self.policy, self.read_head = policy, model.read_head
        self.own_pace = network.own_pace and network.config.history == "cache"
        self.visual = network.prepare(regions)
        size = len(regions.mask)
        self.hypotheses = [Hypothesis() for _ in range(size)]
        self.unfinished = torch.arange(size, device=self.device)
        self.offered = 0  # source positions
        self.source_ended = False
        self.read = torch.ones_like(self.unfinished)
        self.written = torch.zeros_like(self.unfinished)
        self.between_words = torch.ones_like(self.unfinished, dtype=torch.bool)
        self.last = torch.full_like(self.unfinished, BOS)
        self.target = self.last[:, None]  # padded
        self.length = torch.ones_like(self.unfinished)  # of the target, in ids
        self.encoded: Any = None
        self.past: Any = None
        self.past_is_stale = False
        self._predictions: dict[int, Prediction] = {}

    def offer(self, sources: list[list[int]], ended: bool) -> None:
        """Give the source words so far: a whole batch's, or one sentence's again and again.

        Only the new words pass through a causal encoder. A bidirectional one waits for the end.
        """
        if self.network.config.shape.bidirectional and not ended:
            return
        sources = [[*ids, *[EOS] * ended] for ids in sources]
        ends = [[0, *self.source_vocabulary.word_ends(ids)] for ids in sources]
        self.positions = pad_words(ends, self.device)
        self.source_words = self.read.new_tensor([len(each) - 1 - ended for each in ends])
        self.source_ended = ended
        self.source = pad_words(sources, self.device)
        new = self.source[:, self.offered :]
        self.encoded = self.network.encode(new, self.visual, self.encoded)
        self.offered += new.shape[1]

    def __getstate__(self) -> dict[str, Any]:
        """A copy predicts again, as a prediction may hold a session of ONNX Runtime."""
        return vars(self) | {"_predictions": {}}

    def under(self, policy: Policy) -> "Search":
        """Another search of the whole sources that this one was offered. Neither has begun."""
        self.encoded = self.encoded.select(self.unfinished)  # less what only more source would need
        other = copy(self)
        other.policy, other.encoded = policy, deepcopy(self.encoded)
        other.hypotheses = [Hypothesis() for _ in self.hypotheses]
        return other

    def advance(self, forced: Tensor | None = None) -> None:
        """Write until all is finished or the policy needs a word that has not been offered.

        `forced` ([batch, positions], with EOS) is written in place of the best ids.
        """
        while self.offered and len(self.unfinished):
            reads = self._wants_to_read()
            readers = int(reads.sum())
            if readers and not self.source_ended and self.read >= self.source_words:
                return  # a stream waits for its next word
            # If the policy has paid for a prediction, the rows that do not read can use it.
            if not readers or (readers < len(reads) and self.own_pace and self._predictions):
                self._write(reads, forced)
            else:
                self.read, self._predictions = self.read + reads, {}
                self.past_is_stale = self.network.config.history == "recompute"

    def next_word(self, without: int = 0) -> Tensor:
        return self._predict(without).logits.log_softmax(dim=1)

    def likeliest(self, without: int = 0) -> Tensor:
        return kernels.best_columns(self._predict(without).logits)

    def doubt(self) -> Tensor:
        if (head := self.read_head) is None:
            raise InputError(NO_READ_HEAD)
        made = self._predict()
        read_last = last_ids(self.source, self.positions.gather(1, self.read[:, None]))[:, 0]
        summary = head.summary(made.states, made.logits)
        doubts: Tensor = head(summary, read_last, self.read - self.written)
        return doubts.sigmoid()

    def _wants_to_read(self) -> Tensor:
        may_read = self.between_words
        if self.source_ended:
            may_read = may_read & (self.read <= self.source_words)
        return may_read & self.policy.reads(self) if may_read.any() else may_read

    def _predict(self, without: int = 0) -> Prediction:
        if without < 0:
            raise InputError(f"without={without} would show a policy unread words. Give 0 or more.")
        if without not in self._predictions:
            is_stale = self.network.config.history == "recompute" if without else self.past_is_stale
            past = None if is_stale else self.past
            new = self.last[:, None] if past else self.target[:, : int(self.length[0])]
            read = (self.read - without).clamp(min=1) if without else self.read
            seen = self.positions.gather(1, read[:, None])
            self._predictions[without] = self.network.predict(new, self.encoded, seen, past)
        return self._predictions[without]

    def _write(self, reads: Tensor, forced: Tensor | None) -> None:
        """Each row writes an id, unless it `reads`."""
        if self._predictions and [*self._predictions][-1] != 0:
            self._predictions = {}  # only the newest prediction's past is whole
        made, words_read = self._predict(), self.read.minimum(self.source_words)
        if forced is None:
            ids = made.best(partial(self._rule_out, words_read))
        else:
            ids = forced[self.unfinished, self.length - 1]
            self._add_to_scores(ids, reads)
        self.past, self.past_is_stale, self._predictions = made.past, False, {}
        if reads.any():
            self.past = [part.rewound(reads) for part in self.past]
            self.read, ids = self.read + reads, ids.masked_fill(reads, PAD)

        if self.length.max() == self.target.shape[1]:
            self.target = functional.pad(self.target, (0, SPARE_IDS), value=PAD)
        self.target.scatter_(1, self.length[:, None], ids[:, None])
        self.length, self.last = self.length + ~reads, self.last.where(reads, ids)
        self.between_words = self.last < self.target_vocabulary.first_open
        ends_word = self.between_words & ~reads
        self.written = self.written + ends_word
        ended = []
        columns = (each.tolist() for each in (self.unfinished, ids, ends_word, words_read))
        for place, (row, each, is_whole, delay) in enumerate(zip(*columns, strict=True)):
            if each == EOS:
                ended.append(place)
            elif each != PAD:
                self.hypotheses[row].ids.append(each)
                self.hypotheses[row].delays += [delay] * is_whole
        if ended:
            self._drop(ended)

    def _rule_out(self, words_read: Tensor, scores: Tensor) -> None:
        ids_read = self.positions.gather(1, words_read[:, None])[:, 0]
        is_due = output_limit(ids_read, self.network.config) < self.length
        rule_out(scores, self.target_vocabulary, self.between_words, is_due)
        if self.copies:
            rule_out_placeholders(scores, self.source, ids_read, self.target, self.between_words)

    def _add_to_scores(self, ids: Tensor, reads: Tensor) -> None:
        chosen = self.next_word().gather(1, ids[:, None])[:, 0].masked_fill(reads, 0)
        for row, score in zip(self.unfinished.tolist(), chosen.tolist(), strict=True):
            self.hypotheses[row].log_probability += score

    def _drop(self, places: list[int]) -> None:
        """The last rows fill their places, so that no others need be moved."""
        order = [*range(len(self.unfinished))]
        for place in reversed(places):
            order[place] = order[-1]
            order.pop()
        rows = self.unfinished.new_tensor(order)
        for name in BY_ROW:
            setattr(self, name, getattr(self, name).index_select(0, rows))
        if order:
            self.encoded = self.encoded.select(rows)
            self.past = [part.select(rows) for part in self.past]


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
    source, copies = source[rows], has_placeholders(vocabulary)
    target, past = torch.full((len(rows), 1), BOS, device=device), None
    scores = torch.full((len(sources), size), -torch.inf, device=device)
    scores[:, 0] = 0
    while len(unfinished):
        made = network.predict(target[:, -1:], encoded, lengths[:, None] + 1, past)
        steps, between_words = made.logits.log_softmax(dim=1), target[:, -1] < vocabulary.first_open
        is_due = output_limit(lengths, network.config) < target.shape[1]
        rule_out(steps, vocabulary, between_words, is_due)
        if copies:
            rule_out_placeholders(steps, source, lengths, target, between_words)
        # At most `size` of these end, so `size` others are left to go on with.
        totals, best = steps.add_(scores.view(-1, 1)).view(len(unfinished), -1).topk(2 * size)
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
        source, target = source[rows], torch.cat([target[rows], ids[:, None]], dim=1)
        past = [part.select(rows) for part in made.past]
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
