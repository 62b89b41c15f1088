"""Translations made elsewhere: `data/translations/LANG/SYSTEM/SPLIT.POLICY[.SEED].txt`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.image_files import CLUTTER
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import Plan, Run, Split, System, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.systems.decoder import Decoder, SplitInput
from simmt.pipeline.systems.outputs import Output

FILE_NAME = re.compile(r"([\w-]+)\.(full|wait-[1-9]\d*)(?:\.(\d+))?\.(?:txt|log|out)(?:\.gz)?")


class Files(System):
    """Its folders declare it, and its files say which splits, policies and seeds it has."""

    is_costly = False

    @classmethod
    def declared(cls, plan: Plan) -> Iterator[Self]:
        root = plan.root / paths.OUTSIDE_TRANSLATIONS
        found = {path.name for lang in plan.params.langs for path in root.glob(f"{lang}/[!.]*")}
        for name in sorted(name for name in found if not CLUTTER.fullmatch(name)):
            yield cls(name, f"{paths.OUTSIDE_TRANSLATIONS}/*/{name}")

    def runs(self, plan: Plan, lang: str) -> list[Run]:
        return [plan.run(self, lang, seed) for seed in self._files(plan, lang)]

    def decoder(self, plan: Plan, run: Run, machine: Machine | None = None) -> Decoder:
        is_checked = self.name not in plan.params.evaluate.unchecked
        return FileDecoder(run, self._files(plan, run.lang)[run.seed], is_checked)

    def _files(self, plan: Plan, lang: str) -> dict[int, dict[tuple[str, str], Path]]:
        """By seed, and then by split and policy."""
        folder = plan.root / paths.OUTSIDE_TRANSLATIONS / lang / self.name
        splits = [s.name for s in (*plan.scored_splits(lang), *plan.scored_descriptions(lang))]
        files: dict[int, dict[tuple[str, str], Path]] = {}
        for path in [folder] if folder.is_file() else sorted(folder.glob("[!.]*")):
            if path.is_dir() or CLUTTER.fullmatch(path.name):
                continue
            name = FILE_NAME.fullmatch(path.name)
            if path == folder or not name or name[1] not in splits:
                raise InputError(
                    f"Cannot tell what {path} translates. Name it {folder.parent}/SYSTEM/"
                    f"SPLIT.POLICY.txt, with a split among {', '.join(splits)} and a policy such "
                    "as full or wait-1."
                )
            if not re.fullmatch(r"[^\W_][\w .+-]*", self.name):
                raise InputError(
                    f"{folder} needs another name, made of letters, digits, spaces and . + - _"
                )
            of_seed = files.setdefault(seed := int(name[3] or 1), {})
            if (first := of_seed.setdefault((name[1], name[2]), path)) != path:
                raise InputError(f"{first} and {path} are both seed {seed}. Rename one.")
        return files


class FileDecoder(Decoder):
    def __init__(self, run: Run, files: dict[tuple[str, str], Path], is_checked: bool) -> None:
        super().__init__(run.system.name, None, run.lang, run.seed)
        self.files, self.is_checked = files, is_checked

    def policies(self, split: Split) -> list[str]:
        return [policy for name, policy in self.files if name == split.name]

    def translate(self, given: SplitInput, policy: str) -> Output:
        # It loads sacremoses, which takes a moment.
        from simmt.pipeline.corpus.translations import (
            IN_WORKSPACE,
            like_reference,
            read_translations,
        )

        path, reference = self.files[given.split.name, policy], given.split.text(self.lang)
        references, file = read_lines(reference), read_translations(path)
        lines = file.parallel_to(reference, len(references))
        lines = like_reference(lines, references, path, self.lang, IN_WORKSPACE, self.is_checked)
        rows, delays = Selection.load(given.split).lines, None
        if file.delays is not None:
            if [file.source_lengths[row] for row in rows] == [*map(len, given.sources)]:
                delays = [file.delays[row] for row in rows]
            else:
                notice(
                    f"{path} counts other source words than ours, so its latency is left out. "
                    "Run SimulEval on the output of `simmt tokenize`."
                )
        kept = [lines[row] for row in rows]
        return Output(self.condition(given, policy), self.seed, kept, delays)
