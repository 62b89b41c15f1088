"""The translations in a workspace's evaluation, as candidates to judge."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.image_files import find_images
from simmt.pipeline.corpus.selection import Selection, selected_raw, selected_text
from simmt.pipeline.evaluation.about import AboutEvaluation
from simmt.pipeline.evaluation.tables import read_table
from simmt.pipeline.plan import VAL, Plan, paths
from simmt.pipeline.plan.data import NONE
from simmt.pipeline.systems.outputs import DETECTED, TRANSLATION, SystemKey, output_folder
from simmt.pipeline.tools.assessment.database import Subject

RERUN = "Run `dvc repro`, or `dvc pull`."
Tokens = tuple[str, ...]


@dataclass(frozen=True)
class Segment:
    line: int  # of the split's files in the corpus, from 1
    source: str  # detokenised
    reference: Tokens
    picture: Path | None


@dataclass(frozen=True)
class SharedCandidate:
    """A translation of a segment, and all the systems that gave it."""

    segment: Segment
    tokens: Tokens
    systems: tuple[str, ...]


def choose_subject(plan: Plan, lang: str | None, split: str | None, policy: str) -> Subject:
    """Without a language or a split, it is the workspace's first, and a test set before val."""
    lang = _chosen("--lang", lang, plan.params.langs)
    if not (scores := plan.root / paths.evaluation(lang) / "scores.csv").exists():
        raise InputError(f"There is no {scores}, so nothing has been translated. {RERUN}")
    if split in plan.descriptions:
        raise InputError(
            f"{split} is a split of descriptions, and assessors can judge only translations. "
            "Choose a split that has source sentences."
        )
    table = read_table(scores)
    split = _chosen(
        "--split",
        split,
        sorted((s for s in plan.splits if s in set(table["split"])), key=lambda s: s == VAL),
    )
    policies = list(table["policy"][table["split"] == split].unique())
    return Subject(plan.params.corpus.source, lang, split, _chosen("--policy", policy, policies))


def _chosen(option: str, given: str | None, known: Sequence[str]) -> str:
    if not known:
        raise InputError(f"This workspace has no results to give {option} a value. {RERUN}")
    if given and given not in known:
        raise InputError(f"There are no results for {option} {given}. Choose {name_some(known)}.")
    return given or known[0]


def translation_files(plan: Plan, subject: Subject, wanted: Collection[str]) -> dict[str, Path]:
    """By the name of each system's folder, which has its seed.

    A system that is named without a seed gets its lowest. If none is named, all are taken but the
    probes' masked ones, which translate another source than assessors would see, and any ceiling.
    """
    folder = plan.root / paths.evaluation(subject.lang)
    table = read_table(folder / "scores.csv")
    table = table[(table["split"] == subject.split) & (table["policy"] == subject.policy)]
    table = table[table["regions"].isin((NONE, DETECTED))]
    apart = AboutEvaluation.load(folder).unranked

    files: dict[str, Path] = {}
    lowest_seeds: dict[str, str] = {}
    usual = []
    outputs = table[["system", "features", "seed", "regions"]].drop_duplicates()
    outputs = outputs.sort_values("seed", kind="stable")
    for system, features, seed, regions in outputs.itertuples(index=False):
        name = (key := SystemKey(system, features)).model_name(seed)
        place = output_folder(folder / name, subject.split, subject.policy, regions)
        files[name] = place / TRANSLATION
        is_lowest = lowest_seeds.setdefault(name.rpartition("-")[0], name) == name
        if is_lowest and key not in apart:
            usual.append(name)

    names = [name if name in files else lowest_seeds.get(name, name) for name in wanted] or usual
    for name in names:
        if name not in files:
            raise InputError(
                f"No system called {name} translated {subject.split} under {subject.policy}. "
                f"Choose among {name_some(list(files), most=40)}."
            )
        if not files[name].exists():
            raise InputError(f"There is no {files[name]}. {RERUN}")
    return {name: files[name] for name in names}


def read_segments(
    plan: Plan, subject: Subject, spell: Callable[[Sequence[str]], str], images: Path | None
) -> list[Segment]:
    """`spell` is for sources that came as tokens. Without `images` there are no pictures."""
    split, lang = plan.splits[subject.split], subject.source_lang
    sources = selected_raw(lang, split) or [spell(each) for each in selected_text(lang, split)]
    selection, references = Selection.load(split), selected_text(subject.lang, split)
    files = _picture_files(images, set(filter(None, selection.images))) if images else {}
    rows = zip(selection.lines, sources, references, selection.images, strict=True)
    return [
        Segment(line + 1, source, tuple(reference), files.get(image or ""))
        for line, source, reference, image in rows
    ]


def _picture_files(folder: Path, wanted: set[str]) -> dict[str, Path]:
    if not wanted:
        notice("This split has no pictures, so assessors will see only text.")
        return {}
    files = find_images([folder], wanted) if folder.exists() else {}
    if missing := sorted(wanted - files.keys()):
        raise InputError(
            f"{len(missing):,} pictures are not under {folder}: {name_some(missing)}. "
            "Give their folder with --images, or use --no-pictures."
        )
    return files


def read_candidates(
    segments: Sequence[Segment], files: Mapping[str, Path]
) -> list[SharedCandidate]:
    """Systems that translate a segment alike share one candidate."""
    systems: dict[tuple[Segment, Tokens], list[str]] = defaultdict(list)
    for name, path in files.items():
        if len(lines := read_lines(path)) != len(segments):
            raise InputError(
                f"{path} has {len(lines):,} lines, but its split has {len(segments):,}. {RERUN}"
            )
        for segment, line in zip(segments, lines, strict=True):
            systems[segment, tuple(line.split())].append(name)
    return [SharedCandidate(*key, tuple(names)) for key, names in systems.items()]
