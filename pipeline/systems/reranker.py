"""NICT's reranking (Zhang et al. 2017): models rescore n-best lists, with weights tuned on val."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.multi30k import plain_or_gzip
from simmt.pipeline.corpus.selection import Selection, selected_references, selected_sources
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.metrics.metric import present
from simmt.pipeline.plan import VAL, Plan, Run, Split, paths
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.plan.parsing import Name, Params
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.composite import Composite, CompositeDecoder
from simmt.pipeline.systems.decoder import About, Decoder, SplitInput, cached
from simmt.pipeline.systems.mert import mert
from simmt.pipeline.systems.nbest import Candidate, NBestLists, read_nbest
from simmt.pipeline.systems.outputs import Output
from simmt.pipeline.systems.phrase_based import PhraseBasedDecoder

WORDS = "simmt:words"  # a feature of every list; no file or model has such a name


class RerankerParams(Params):
    """Rescore n-best lists. See docs/systems.md#nicts-reranking."""

    lists_of: Name | None = None  # the model or phrase-based system that makes the lists
    files: Name | None = None  # or their folder under `data/resources/n-best/LANG`
    candidates: Annotated[int, Field(ge=2, le=1000)] = 50  # the most translations in a list
    models: list[Name] = []  # the models that rescore them

    @model_validator(mode="after")
    def _has_lists(self) -> Self:
        if (self.lists_of is None) == (self.files is None):
            raise ValueError("give either lists_of or files, to say where its lists come from.")
        return self


class Reranker(Composite):
    blocks = {"evaluate.rerankers": dict[Name, RerankerParams]}

    @classmethod
    def declared(cls, plan: Plan) -> Iterator[Self]:
        for name, key, each in plan.entries("evaluate.rerankers"):
            parts = [("models", model, "any") for model in each.models]
            if each.lists_of and each.lists_of not in plan.block("evaluate.phrase_based"):
                parts.append(("lists_of", each.lists_of, "any"))
            yield cls.of(plan, name, key, each, parts)

    def lacking(self, plan: Plan) -> Iterator[str]:
        for lang in plan.params.langs if self.entry.files else ():
            if not (file := list_file(self.entry.files, plan.splits[VAL], lang)).exists():
                yield f"{self.key} is tuned on {file}. Save val's lists there."

    def decoder(self, plan: Plan, run: Run, machine: Machine) -> Decoder:
        return RerankingDecoder(plan, run, machine)


def list_file(name: str, split: Split, lang: str) -> Path:
    return plain_or_gzip(split.root / paths.N_BEST / lang / name / f"{split.name}.txt")


def lists_from_file(name: str, split: Split, lang: str, is_checked: bool = True) -> NBestLists:
    """The file has the whole split, of which some sentences may not be used."""
    from simmt.pipeline.corpus.translations import IN_WORKSPACE, like_reference  # slow to load

    if not (file := list_file(name, split, lang)).exists():
        raise InputError(
            f"There is no {file}, on which the reranker's weights are tuned. Save the n-best "
            "lists of val there, in Moses' format."
        )
    references, used = read_lines(split.text(lang)), Selection.load(split).lines
    # A decoder may pass over an empty source.
    needed = {line for line, words in zip(used, selected_sources(split), strict=True) if words}
    optional = set(range(len(references))) - (needed if is_checked else set())
    lists = read_nbest(file, len(references), optional)
    firsts = like_reference(lists.texts(), references, file, lang, IN_WORKSPACE, is_checked)
    is_cased, kept = firsts != lists.texts(), [lists.candidates[line] for line in used]
    if is_cased:
        kept = [[each._replace(text=each.text.lower()) for each in own] for own in kept]
    return replace(lists, candidates=kept)


class RerankingDecoder(CompositeDecoder):
    entry: RerankerParams

    def about(self) -> About:
        origin = self.entry.lists_of or f"the files {self.entry.files}"
        judges = f", rescored by {' and '.join(self.parts)}" if self.parts else ""
        summary = f"The {self.entry.candidates} best translations of {origin}{judges}."
        return About(summary, self.is_unconstrained, weights=self._weights)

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
        val = self.plan.splits[VAL]
        lists, references = self._scored_lists(val, "detected"), selected_references(self.lang, val)

        def compute() -> object:
            return [
                *mert(lists, open_metric("bleu", self.lang), references, seed=self.seed).weights
            ]

        # Weights that were tuned with blanks as references lie under the key of the padded files.
        is_padded = len(references) > 1 and not all(map(all, references))
        tuned_on = [*map(present, zip(*references, strict=True))] if is_padded else references
        what, inputs = f"the weights of {self.name}", (lists.candidates, tuned_on, self.seed)
        count, cache = len(lists.feature_names), self.machine.cache
        weights = cached(cache, what, "mert", inputs, compute, list[float], count)
        return dict(zip(lists.feature_names, weights, strict=True))

    def _scored_lists(self, split: Split, kind: str) -> NBestLists:
        lists = self._proposed(split, kind)
        lists = replace(
            lists, candidates=[own[: self.entry.candidates] for own in lists.candidates]
        )
        texts = [[each.text for each in own] for own in lists.candidates]
        lists = lists.with_feature(WORDS, [[len(text.split()) for text in own] for own in texts])
        for name in self.parts:
            scores = self.member(name).score(self.input_of(name, split, kind), texts)
            lists = lists.with_feature(f"simmt:{name}", scores)
        return lists

    def _proposed(self, split: Split, kind: str) -> NBestLists:
        if (name := self.entry.lists_of) is None:
            is_checked = self.name not in self.plan.params.evaluate.unchecked
            return lists_from_file(self.entry.files or "", split, self.lang, is_checked)
        if name not in self.parts:
            given = SplitInput(split, NONE, selected_sources(split), None)
            run = self.plan.run_of_stage(paths.MODELS.name, name, self.lang)
            return PhraseBasedDecoder(self.plan, run, self.machine).lists(given)
        found = self.member(name).n_best(self.input_of(name, split, kind), self.entry.candidates)
        # The rank lets tuning start from the beam's own choice.
        ranked = [[Candidate(text, (-n,), -n) for n, text in enumerate(own)] for own in found]
        return NBestLists(("simmt:rank",), ranked)
