"""NICT's reranking (Zhang et al. 2017): models rescore n-best lists, with weights tuned on val."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.multi30k import plain_or_gzip
from simmt.pipeline.corpus.selection import Selection, selected_references, selected_sources
from simmt.pipeline.corpus.translations import like_reference
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.plan import VAL, Split, paths
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.systems.decoder import About, Decoder, SplitInput, cached
from simmt.pipeline.systems.mert import mert
from simmt.pipeline.systems.nbest import Candidate, NBestLists, read_nbest
from simmt.pipeline.systems.network.decoder import Team
from simmt.pipeline.systems.outputs import Output
from simmt.pipeline.systems.phrase_based.decoder import PhraseBasedDecoder

WORDS = "simmt:words"  # a feature of every list; no file or model has such a name


def list_file(name: str, split: Split, lang: str) -> Path:
    return plain_or_gzip(split.root / paths.N_BEST / lang / name / f"{split.name}.txt")


def lists_from_file(name: str, split: Split, lang: str) -> NBestLists:
    """The file has the whole split, of which some sentences may not be used."""
    if not (file := list_file(name, split, lang)).exists():
        raise InputError(
            f"There is no {file}, on which the reranker's weights are tuned. Save the n-best "
            "lists of val there, in Moses' format."
        )
    references = read_lines(split.text(lang))
    lists = read_nbest(file, len(references))
    is_cased = like_reference(lists.texts(), references, file, lang) != lists.texts()
    kept = [lists.candidates[line] for line in Selection.load(split).lines]
    if is_cased:
        kept = [[each._replace(text=each.text.lower()) for each in own] for own in kept]
    return replace(lists, candidates=kept)


class RerankingDecoder(Decoder):
    def __init__(self, name: str, team: Team) -> None:
        self.team, self.entry = team, (entry := team.plan.params.evaluate.rerankers[name])
        proposer = [entry.lists_of] if entry.lists_of in team.planned else []
        self.models = list(dict.fromkeys([*entry.models, *filter(None, proposer)]))
        super().__init__(name, team.features_of(*self.models), team.lang, team.seed)

    def about(self) -> About:
        origin = self.entry.lists_of or f"the files {self.entry.files}"
        judges = f", rescored by {' and '.join(self.models)}" if self.models else ""
        summary = f"The {self.entry.candidates} best translations of {origin}{judges}."
        return About(summary, self.team.is_unconstrained(*self.models), weights=self._weights)

    def policies(self, split: Split) -> list[str]:
        has_lists = not self.entry.files or list_file(self.entry.files, split, self.lang).exists()
        return ["full"] if split.source_lang and has_lists else []

    def translate(self, given: SplitInput, policy: str) -> Output:
        lists, weights = self._scored_lists(given.split, given.kind), self._weights
        if unknown := [name for name in lists.feature_names if name not in weights]:
            raise InputError(
                f"{self.name}: the lists of {given.split.name} have a feature {unknown[0]}, which "
                "those of val lack. Make both with one system."
            )
        return self.after_reading_all(
            given, lists.rerank([weights[n] for n in lists.feature_names])
        )

    @cached_property
    def _weights(self) -> dict[str, float]:
        val = self.team.plan.splits[VAL]
        lists, references = self._scored_lists(val, "detected"), selected_references(self.lang, val)

        def compute() -> object:
            return [
                *mert(lists, open_metric("bleu", self.lang), references, seed=self.seed).weights
            ]

        what, inputs = f"the weights of {self.name}", (lists.candidates, references, self.seed)
        count, cache = len(lists.feature_names), self.team.machine.cache
        weights = cached(cache, what, "mert", inputs, compute, list[float], count)
        return dict(zip(lists.feature_names, weights, strict=True))

    def _scored_lists(self, split: Split, kind: str) -> NBestLists:
        lists = self._proposed(split, kind)
        lists = replace(
            lists, candidates=[own[: self.entry.candidates] for own in lists.candidates]
        )
        texts = [[each.text for each in own] for own in lists.candidates]
        lists = lists.with_feature(WORDS, [[len(text.split()) for text in own] for own in texts])
        for name in self.models:
            scores = self.team.member(name).score(self.team.input_of(name, split, kind), texts)
            lists = lists.with_feature(f"simmt:{name}", scores)
        return lists

    def _proposed(self, split: Split, kind: str) -> NBestLists:
        team, name = self.team, self.entry.lists_of
        if name is None:
            return lists_from_file(self.entry.files or "", split, self.lang)
        if name not in team.planned:
            given = SplitInput(split, NONE, selected_sources(split), None)
            return PhraseBasedDecoder(team.plan, name, self.lang, team.machine).lists(given)
        found = team.member(name).n_best(team.input_of(name, split, kind), self.entry.candidates)
        # The rank lets tuning start from the beam's own choice.
        ranked = [[Candidate(text, (-n,), -n) for n, text in enumerate(own)] for own in found]
        return NBestLists(("simmt:rank",), ranked)
