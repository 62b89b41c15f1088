"""Finding, reading and ranking files of judgements: our exports, plain CSV or Appraise's."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.model.policies import is_fixed
from simmt.pipeline.corpus.image_files import CLUTTER
from simmt.pipeline.evaluation.judgement_table import (
    APPRAISE_KINDS,
    REQUIRED,
    VERSION_COLUMN,
    TableRow,
    read_rows,
)
from simmt.pipeline.metrics.direct_assessment import (
    HIGHEST_SCORE,
    LOWEST_SCORE,
    ItemKind,
    Judgement,
    Ranking,
    rank,
)
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import is_train

FORMAT_VERSION = 1  # of a campaign's export
# A spreadsheet runs a cell that starts with one of these as a formula, unless ' comes before it.
ESCAPED_STARTS = ("=", "+", "-", "@", "'")
KINDS = {kind.value: kind for kind in ItemKind} | {
    name.casefold(): kind for name, kind in zip(APPRAISE_KINDS, ItemKind, strict=True)
}
NUMBER = re.compile(r"\+?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")


# From a file, each judgement with its language pair, which is blank if the file names none.
Reader = Callable[[Path], list[tuple[str, Judgement]]]


@dataclass(frozen=True)
class Judged:
    """The ranking of one file of a workspace."""

    lang: str
    split: str
    policy: str
    ranking: Ranking


def judgements_path(lang: str, split: str, policy: str) -> Path:
    """Where a workspace keeps judgements, relative to its folder."""
    return paths.JUDGEMENTS / lang / f"{split}.{policy}.csv"


def judgement_files(root: Path) -> list[Path]:
    """Whatever lies where judgements belong, so that a misnamed file is not passed over."""
    folder = root / paths.JUDGEMENTS
    loose = (path for path in folder.glob("[!.]*") if not path.is_dir())
    found = sorted([*loose, *folder.glob("[!.]*/[!.]*")])
    return [path for path in found if not CLUTTER.fullmatch(path.name)]


def read_judged(plan: Plan, path: Path) -> Judged:
    lang, (split, _, policy) = path.parent.name, path.stem.partition(".")
    langs, splits = plan.params.langs, [name for name in plan.all_splits if not is_train(name)]
    policies = [*plan.params.evaluate.policies, *plan.params.evaluate.own_policies]
    is_policy = policy in policies or is_fixed(policy)
    is_in_place = path.is_file() and path == plan.root / judgements_path(lang, split, policy)
    if not (is_in_place and lang in langs and split in splits and is_policy):
        raise InputError(
            f"Cannot tell what {path} judges. Move it away, or name it "
            f"{judgements_path('LANG', 'SPLIT', 'POLICY')}, with a language among "
            f"{', '.join(langs)}, a split among {', '.join(splits)} and a policy such as "
            f"{policies[0]}."
        )
    ranking = rank_files(path)
    # Only our own exports are sure to name languages as the workspace does.
    cells = next(read_rows(path)).cells
    if VERSION_COLUMN in cells and (judged := cells.get("target_lang") or lang) != lang:
        raise InputError(f"{path} judges translations into {judged}. Move it out of {lang}.")
    return Judged(lang, split, policy, ranking)


def read_csv(path: Path) -> list[tuple[str, Judgement]]:
    return [
        (_pair(row.cells.get("source_lang"), row.cells.get("target_lang")), _judgement(row))
        for row in read_rows(path)
    ]


def rank_files(
    *files: Path, pair: str | None = None, uses_controls: bool = True, read: Reader = read_csv
) -> Ranking:
    """The ranking of all the files' judgements together. It has at least one system."""
    ranking = rank(_read_judgements(files, pair, read), uses_controls)
    if not ranking.systems:
        reasons = [f"{name} ({check.left_out})" for name, check in ranking.assessors.items()]
        raise InputError(
            f"Nothing in {_listed(files)} can be ranked, since every assessor is left out: "
            f"{name_some(reasons)}. Collect more judgements."
        )
    return ranking


def _read_judgements(files: Sequence[Path], pair: str | None, read: Reader) -> list[Judgement]:
    """`pair`, such as eng-deu, chooses among the languages of files that name several."""
    by_pair: dict[str, list[Judgement]] = defaultdict(list)
    for number, path in enumerate(files):
        if path.exists() and any(path.samefile(other) for other in files[:number]):
            raise InputError(f"{path} is given twice. Name each file once.")
        for languages, judgement in read(path):
            by_pair[languages].append(judgement)
    if not by_pair:
        raise InputError(f"There are no judgements in {_listed(files)}. Collect some first.")

    pairs = sorted(filter(None, by_pair))
    if pair and pair.casefold() not in pairs:
        raise InputError(
            f"There are no judgements of the pair {pair} in {_listed(files)}. "
            + (f"Choose among {name_some(pairs)}." if pairs else "Remove --pair.")
        )
    if not pair and len(pairs) > 1:
        raise InputError(
            f"The judgements in {_listed(files)} are of several language pairs: "
            f"{name_some(pairs)}. Keep one pair a file, or choose one with `simmt rank --pair`."
        )
    chosen = [each for name in ([pair.casefold()] if pair else pairs) for each in by_pair[name]]
    judgements = _without_copies(chosen + by_pair[""])
    _notice_spellings({each.assessor for each in judgements}, "assessors")
    _notice_spellings({each.system for each in judgements}, "systems")
    return judgements


def _judgement(row: TableRow) -> Judgement:
    place, cells = row
    if empty := [name for name in REQUIRED if not cells[name]]:
        raise InputError(f"{place} has no {empty[0]}. Fill it in, or remove the row.")
    if not (kind := KINDS.get(cells.get("kind", "").casefold() or ItemKind.CANDIDATE)):
        raise InputError(
            f"{place}: the kind {cells['kind'][:40]!r} is unknown. Write one of "
            f"{', '.join([*ItemKind, *APPRAISE_KINDS])}, or rename the column."
        )
    assessor, item = cells["assessor"], None
    if VERSION_COLUMN in cells:
        _check_version(cells[VERSION_COLUMN], place)
        assessor, item = _from_cell(assessor), cells.get("item") or None
    segment, score = _without_decimals(cells["segment"]), _score(cells["score"], place)
    return Judgement(assessor, cells["system"], segment, score, kind, item)


def to_cell(text: str) -> str:
    return f"'{text}" if text.startswith(ESCAPED_STARTS) else text


def _from_cell(cell: str) -> str:
    return cell.removeprefix("'") if cell[1:].startswith(ESCAPED_STARTS) else cell


def _without_decimals(cell: str) -> str:
    """A spreadsheet may have written 12 as 12.0 or 12,00."""
    return re.sub(r"^(\d+)[.,]00?$", r"\1", cell)


def _score(cell: str, place: str) -> float:
    # A score has no thousands, so a comma can only be a decimal one.
    if NUMBER.fullmatch(cell) and (score := float(cell.replace(",", "."))) <= HIGHEST_SCORE:
        return score
    raise InputError(
        f"{place}: the score {cell[:40]!r} is not a number from {LOWEST_SCORE} to {HIGHEST_SCORE}. "
        "Correct it, or remove the row."
    )


def _check_version(cell: str, place: str) -> None:
    if cell and _without_decimals(cell) != str(FORMAT_VERSION):
        raise InputError(
            f"{place} has the format {cell[:40]!r}, and this simmt reads format {FORMAT_VERSION}. "
            "Upgrade simmt."
        )


def _without_copies(judgements: Iterable[Judgement]) -> list[Judgement]:
    """Two exports of one campaign overlap. The later one holds any corrections."""
    kept = {
        (each.item, each.system) if each.item else number: each
        for number, each in enumerate(judgements)
    }
    return list(kept.values())


def _notice_spellings(names: Collection[str], what: str) -> None:
    spellings = defaultdict(list)
    for name in sorted(names):
        spellings[name.casefold()].append(name)
    for alike in spellings.values():
        if len(alike) > 1:
            notice(
                f"{' and '.join(alike)} count as different {what}. If they are one, spell it in "
                "one way."
            )


def _pair(source_lang: str | None, lang: str | None) -> str:
    return f"{source_lang}-{lang}".casefold() if source_lang and lang else ""


def _listed(files: Sequence[Path]) -> str:
    return name_some([str(path) for path in files])
