"""The decoder of a trained phrase-based system."""

from functools import cached_property

from simmt.pipeline.plan import Plan, Split, paths
from simmt.pipeline.runtime.cache import files_key
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import About, Decoder, SplitInput, cached
from simmt.pipeline.systems.nbest import Candidate, NBestLists
from simmt.pipeline.systems.outputs import Output
from simmt.pipeline.systems.phrase_based import PhraseBased
from simmt.pipeline.systems.phrase_based.thot import FEATURES


class PhraseBasedDecoder(Decoder):
    def __init__(self, plan: Plan, name: str, lang: str, machine: Machine) -> None:
        super().__init__(name, None, lang, plan.params.seeds[0])
        self.folder, self.cache = plan.root / paths.model(lang, name), machine.cache
        # One decoding serves it and all its rerankers.
        rerankers = plan.params.evaluate.rerankers.values()
        self.size = max((each.candidates for each in rerankers if each.lists_of == name), default=1)

    def about(self) -> About:
        return About("A phrase-based system, trained with the library Thot and tuned on val.")

    def policies(self, split: Split) -> list[str]:
        return ["full"] if split.source_lang else []

    def translate(self, given: SplitInput, policy: str) -> Output:
        return self.after_reading_all(given, self.lists(given).texts())

    def lists(self, given: SplitInput) -> NBestLists:
        lines = [" ".join(words) for words in given.sources]

        def compute() -> object:
            return self._system.nbest(lines, self.size).candidates

        what = f"the translation of {given.split.name} by {self.folder}"
        inputs = files_key(sorted(self.folder.glob("[!.]*"))), lines, self.size
        kind = list[list[Candidate]]
        return NBestLists(
            FEATURES, cached(self.cache, what, "phrases", inputs, compute, kind, len(lines))
        )

    @cached_property
    def _system(self) -> PhraseBased:
        return PhraseBased(self.folder)
