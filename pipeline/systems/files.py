"""Translations made elsewhere: `data/translations/LANG/SYSTEM/SPLIT.POLICY[.SEED].txt`."""

import re
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.image_files import CLUTTER
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.corpus.translations import like_reference, read_translations
from simmt.pipeline.plan import Plan, Split, paths
from simmt.pipeline.systems.decoder import Decoder, SplitInput
from simmt.pipeline.systems.outputs import Output

FILE_NAME = re.compile(r"([\w-]+)\.(full|wait-[1-9]\d*)(?:\.(\d+))?\.(?:txt|log|out)(?:\.gz)?")


class FileDecoder(Decoder):
    """It reads its translations from files, by split and policy."""

    def __init__(self, system: str, lang: str, seed: int) -> None:
        super().__init__(system, None, lang, seed)
        self.files: dict[tuple[str, str], Path] = {}

    def policies(self, split: Split) -> list[str]:
        return [policy for name, policy in self.files if name == split.name]

    def translate(self, given: SplitInput, policy: str) -> Output:
        path, reference = self.files[given.split.name, policy], given.split.text(self.lang)
        references, file = read_lines(reference), read_translations(path)
        lines = file.parallel_to(reference, len(references))
        # Words are parted at any space here, but a tab may part columns.
        lines = [re.sub(r"[^\S\t]", " ", line) for line in lines]
        lines = like_reference(lines, references, path, self.lang)
        rows, delays = Selection.load(given.split).lines, None
        if file.delays is not None:
            if [file.source_lengths[row] for row in rows] == [*map(len, given.sources)]:
                delays = [file.delays[row] for row in rows]
            else:
                notice(
                    f"{path} counts other source words than ours, so its latency is left out. "
                    "Run SimulEval on the output of `simmt tokenize`."
                )
        kept = [" ".join(lines[row].split()) for row in rows]
        return Output(self.condition(given, policy), self.seed, kept, delays)


def outside_decoders(plan: Plan, lang: str) -> list[FileDecoder]:
    root = plan.root / paths.OUTSIDE_TRANSLATIONS / lang
    splits = [split.name for split in (*plan.scored_splits(lang), *plan.scored_descriptions(lang))]
    taken = {*plan.evaluated_systems(lang)}
    decoders: dict[tuple[str, int], FileDecoder] = {}
    for path in sorted([*root.glob("[!.]*"), *root.glob("[!.]*/[!.]*")]):
        if path.is_dir() or CLUTTER.fullmatch(path.name):
            continue
        system, name = path.parent.name, FILE_NAME.fullmatch(path.name)
        if path.parent == root or not name or name[1] not in splits:
            raise InputError(
                f"Cannot tell what {path} translates. Name it {root}/SYSTEM/SPLIT.POLICY.txt, with "
                f"a split among {', '.join(splits)} and a policy such as full or wait-1."
            )
        if system in taken or not re.fullmatch(r"[^\W_][\w .+-]*", system):
            raise InputError(
                f"{path.parent} needs another name: one that no system in params.yaml has, made "
                "of letters, digits, spaces and . + - _"
            )
        seed = int(name[3] or 1)
        decoder = decoders.setdefault((system, seed), FileDecoder(system, lang, seed))
        if (first := decoder.files.setdefault((name[1], name[2]), path)) != path:
            raise InputError(f"{first} and {path} are both seed {seed}. Rename one.")
    return list(decoders.values())
