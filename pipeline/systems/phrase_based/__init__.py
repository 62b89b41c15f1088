"""A phrase-based system. The library Thot aligns words, extracts phrases and decodes."""

import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Self

from pydantic import Field

from simmt.common.atomic import atomic_file, atomic_folder
from simmt.pipeline.corpus.selection import selected_references, selected_sources
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.plan import TRAIN, VAL, Plan, Run, Split, System
from simmt.pipeline.plan.parsing import Name, Params
from simmt.pipeline.runtime.cache import content_key, files_key
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import About, Decoder, SplitInput, cached
from simmt.pipeline.systems.nbest import Candidate, NBestLists
from simmt.pipeline.systems.outputs import Output
from simmt.pipeline.systems.phrase_based import thot
from simmt.pipeline.systems.phrase_based.training import train, tune


class PhraseBasedParams(Params):
    """A phrase-based system. See docs/systems.md#a-phrase-based-system."""

    tuning_rounds: Annotated[int, Field(ge=0, le=20)] = 3  # the rounds of MERT on `val`


@dataclass(frozen=True, eq=False)
class PhraseBased(System):
    blocks = {"evaluate.phrase_based": dict[Name, PhraseBasedParams]}

    entry: PhraseBasedParams

    @classmethod
    def declared(cls, plan: Plan) -> Iterator[Self]:
        for name, key, entry in plan.entries("evaluate.phrase_based"):
            yield cls(name, key, entry, seed=plan.params.seeds[0])

    @property
    def is_trained(self) -> bool:
        return True

    def lacking(self, plan: Plan) -> list[str]:
        return [] if thot.has_thot() else [thot.NEEDS_THOT]

    def make(self, plan: Plan, run: Run, machine: Machine) -> None:
        """Train it, and tune its weights on val."""
        source, lang, splits = plan.params.corpus.source, run.lang, plan.splits
        pairs = [selected_references(side, splits[TRAIN])[0] for side in (source, lang)]
        to_tune = [" ".join(words) for words in selected_sources(splits[VAL])]
        references = selected_references(lang, splits[VAL])

        def make(archive: Path, _: object) -> Path:
            with TemporaryDirectory() as scratch, atomic_file(archive) as partial:
                train(pairs[0], pairs[1], model := Path(scratch, "model"))
                if self.entry.tuning_rounds:
                    # The last decoding only tries the last weights.
                    bleu, rounds = open_metric("bleu", lang), self.entry.tuning_rounds + 1
                    tune(model, to_tune, references, bleu, rounds=rounds)
                shutil.move(shutil.make_archive(str(model), "zip", model), partial)
            return archive

        inputs = pairs, to_tune, references, self.entry.model_dump()
        keys = [content_key(code, *inputs) for code in code_keys("phrases")]
        entries = {key: f"training/{key}.zip" for key in keys}
        archive = machine.cache.obtain(
            f"the training of {lang}/{self.name}", entries, _checked, make
        ).value
        if not machine.cache.shard:
            with atomic_folder(run.folder) as folder:
                shutil.unpack_archive(archive, folder)

    def decoder(self, plan: Plan, run: Run, machine: Machine) -> Decoder:
        return PhraseBasedDecoder(plan, run, machine)


def _checked(archive: Path) -> Path:
    with archive.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError("It is cut short.")
    return archive


class PhraseBasedDecoder(Decoder):
    def __init__(self, plan: Plan, run: Run, machine: Machine) -> None:
        super().__init__(name := run.system.name, None, run.lang, run.seed)
        self.folder, self.cache = run.folder, machine.cache
        # One decoding serves it and all its rerankers.
        rerankers = plan.block("evaluate.rerankers").values()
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
            thot.FEATURES, cached(self.cache, what, "phrases", inputs, compute, kind, len(lines))
        )

    @cached_property
    def _system(self) -> thot.PhraseModel:
        return thot.PhraseModel(self.folder)
