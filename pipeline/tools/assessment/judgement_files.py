"""Reading judgements from a campaign, its export, a plain CSV or Appraise's export."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.pipeline.metrics.direct_assessment import (
    HIGHEST_SCORE,
    LEAST_PAIRS,
    LOWEST_SCORE,
    Judgement,
    Kind,
    Ranking,
    rank,
)
from simmt.pipeline.tools.assessment.campaign import Campaign
from simmt.pipeline.tools.assessment.database import is_database
from simmt.pipeline.tools.assessment.export import FORMAT_VERSION, from_cell
from simmt.pipeline.tools.assessment.judgement_table import (
    APPRAISE_KINDS,
    REQUIRED,
    VERSION_COLUMN,
    Row,
    read_rows,
)

# What the reader of a ranking should be told.

RECOMMENDED_SEGMENTS = 500
ENOUGH_SEGMENTS = 450  # the recommendation is a rough one


def remarks_on(ranking: Ranking) -> list[str]:
    """Whole sentences about who is left out or unchecked, and about too few judgements."""
    checks = ranking.assessors
    remarks = [f"{name} is left out: {c.left_out}." for name, c in checks.items() if c.left_out]
    unchecked = [name for name, check in checks.items() if check.p is None and not check.left_out]
    if not any(check.pairs for check in checks.values()):
        remarks.append("No degraded item has a judged original, so no assessor was checked.")
    elif unchecked:
        remarks.append(
            f"These assessors are kept unchecked, since they judged fewer than {LEAST_PAIRS} "
            f"degraded items with their originals: {', '.join(unchecked)}."
        )
    if ranking.unranked:
        remarks.append(
            "These systems are not ranked, since all their assessors are left out: "
            f"{', '.join(ranking.unranked)}."
        )
    if thin := [name for name, each in ranking.systems.items() if each.n < ENOUGH_SEGMENTS]:
        whom = "every system" if len(thin) == len(ranking.systems) else name_some(thin)
        remarks.append(
            f"About {RECOMMENDED_SEGMENTS} judged segments a system are recommended. There are "
            f"fewer for {whom}, so take the ranking as preliminary."
        )
    return remarks


KINDS = {kind.value: kind for kind in Kind} | {
    name.casefold(): kind for name, kind in zip(APPRAISE_KINDS, Kind, strict=True)
}
NUMBER = re.compile(r"\+?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")


def rank_files(*files: Path, pair: str | None = None, uses_controls: bool = True) -> Ranking:
    """The ranking of all the files' judgements together. It has at least one system."""
    ranking = rank(read_judgements(files, pair), uses_controls)
    if not ranking.systems:
        reasons = [f"{name} ({check.left_out})" for name, check in ranking.assessors.items()]
        raise InputError(
            f"Nothing in {_listed(files)} can be ranked, since every assessor is left out: "
            f"{name_some(reasons)}. Collect more judgements."
        )
    return ranking


def read_judgements(files: Sequence[Path], pair: str | None = None) -> list[Judgement]:
    """`pair`, such as eng-deu, chooses among the languages of files that name several."""
    by_pair: dict[str, list[Judgement]] = defaultdict(list)
    for number, path in enumerate(files):
        if path.exists() and any(path.samefile(other) for other in files[:number]):
            raise InputError(f"{path} is given twice. Name each file once.")
        for languages, judgement in _read_file(path):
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


def _read_file(path: Path) -> list[tuple[str, Judgement]]:
    """Each judgement with its language pair, which is blank if the file names none."""
    if is_database(path):
        with Campaign(path) as campaign:
            languages = _pair(campaign.subject.source_lang, campaign.subject.lang)
            return [(languages, record.judgement) for record in campaign.records()]
    return [
        (_pair(row.cells.get("source_lang"), row.cells.get("target_lang")), _judgement(row))
        for row in read_rows(path)
    ]


def _judgement(row: Row) -> Judgement:
    place, cells = row
    if empty := [name for name in REQUIRED if not cells[name]]:
        raise InputError(f"{place} has no {empty[0]}. Fill it in, or remove the row.")
    if not (kind := KINDS.get(cells.get("kind", "").casefold() or Kind.CANDIDATE)):
        raise InputError(
            f"{place}: the kind {cells['kind'][:40]!r} is unknown. Write one of "
            f"{', '.join([*Kind, *APPRAISE_KINDS])}, or rename the column."
        )
    assessor, item = cells["assessor"], None
    if VERSION_COLUMN in cells:
        _check_version(cells[VERSION_COLUMN], place)
        assessor, item = from_cell(assessor), cells.get("item") or None
    segment, score = _without_decimals(cells["segment"]), _score(cells["score"], place)
    return Judgement(assessor, cells["system"], segment, score, kind, item)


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
