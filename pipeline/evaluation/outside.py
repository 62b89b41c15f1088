"""Translations made elsewhere: `data/translations/LANG/SYSTEM/SPLIT.POLICY[.SEED].txt`."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from simmt.common.errors import InputError
from simmt.pipeline.common import paths
from simmt.pipeline.common.textfiles import read_lines, read_parallel_lines
from simmt.pipeline.corpus.image_files import CLUTTER
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.evaluation.outputs import NONE, Condition, Output
from simmt.pipeline.evaluation.tokenised import check_tokenised

FILE_NAME = re.compile(r"([\w-]+)\.(full|wait-[1-9]\d*)(?:\.(\d+))?\.txt(?:\.gz)?")


def outside_outputs(lang: str, splits: Collection[str], taken: Collection[str]) -> Iterator[Output]:
    """`taken` holds the names of the workspace's own systems."""
    root = paths.OUTSIDE_TRANSLATIONS / lang
    seen: dict[tuple[Condition, int], Path] = {}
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
        condition, seed = Condition(system, NONE, lang, name[1], name[2], NONE), int(name[3] or 1)
        if (first := seen.setdefault((condition, seed), path)) != path:
            raise InputError(f"{first} and {path} are both seed {seed}. Rename one.")
        reference = paths.text(lang, condition.split)
        references = read_lines(reference)
        lines = [" ".join(s.split()) for s in read_parallel_lines(path, len(references), reference)]
        check_tokenised(lines, references, path, lang)
        kept = [lines[line] for line in Selection.load(condition.split).lines]
        yield Output(condition, seed, kept, None)
