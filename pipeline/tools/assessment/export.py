"""A campaign's judgements for other programs: as CSV, or straight to a ranking."""

import csv
import io
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from simmt.common.atomic import write_text
from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.common.textfiles import read_text
from simmt.pipeline.evaluation.judgement_table import (
    LEFT_OUT_COLUMN,
    REQUIRED,
    VERSION_COLUMN,
    TableRow,
    read_rows,
    with_column,
    with_rows,
)
from simmt.pipeline.evaluation.judgements import FORMAT_VERSION, to_cell
from simmt.pipeline.tools.assessment.campaign import Campaign
from simmt.pipeline.tools.assessment.database import is_database

COLUMNS = (
    *(*REQUIRED, "kind", "item", "source_lang", "target_lang"),
    *("text", "seconds", "time", VERSION_COLUMN, "split", "policy", "as_of"),
    LEFT_OUT_COLUMN,
)
Cells = dict[str, str]


def read_any(path: Path) -> Iterable[TableRow]:
    """As `read_rows` does, but the file may be a campaign itself."""
    if not is_database(path):
        return read_rows(path)
    with Campaign(path) as campaign:
        return [TableRow(str(path), cells) for cells in _rows(campaign)]


def as_csv(campaign: Campaign) -> str:
    writer = csv.DictWriter(text := io.StringIO(), COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(_rows(campaign))
    return text.getvalue()


def write_export(path: Path, campaign: Campaign) -> None:
    """An earlier export only gains the judgements made since, so the organiser's edits stay."""
    if not path.is_file() or not path.stat().st_size:
        write_text(path, as_csv(campaign))
        return
    rows = _rows(campaign)
    text, earlier = _earlier_export(path, campaign, {row["item"] for row in rows})
    as_of, items = _as_of(earlier, path), {row["item"] for row in earlier}
    new, removed = [], set()
    for row in rows:
        time, is_there = datetime.fromisoformat(row["time"]), row["item"] in items
        # One that is there and is newer was corrected by its assessor. The later row counts.
        if not as_of or time > as_of or (time == as_of and not is_there):
            new.append(row)
        elif not is_there:
            removed.add(row["item"])
    if new and earlier and "as_of" not in earlier[0]:
        raise InputError(
            f"{path} lacks some judgements. It does not say when it was exported, so simmt cannot "
            "tell whether you removed them. If you never edited the file, delete it and export "
            "again. Otherwise name another file with -o, and copy your edits to that."
        )
    if removed:
        notice(f"Judgements that were removed from {path} stay out ({len(removed):,} in all).")
    updated, decided = with_rows(path, text, new) if new else text, _decisions(campaign)
    rows_now = (row.cells for row in read_rows(path, updated))
    if any(decided.get(r["assessor"]) not in (None, r.get(LEFT_OUT_COLUMN)) for r in rows_now):
        updated = with_column(path, updated, LEFT_OUT_COLUMN, decided)
    if updated != text:
        write_text(path, updated)


def _decisions(campaign: Campaign) -> Cells:
    """Whether an assessor is left out, for those on whom the organiser has decided."""
    decided = (each for each in campaign.assessors() if each.is_left_out is not None)
    return {to_cell(each.name): "yes" if each.is_left_out else "no" for each in decided}


def _rows(campaign: Campaign) -> list[Cells]:
    """One for each system that a judgement counts for."""
    records, subject, decided = campaign.records(), campaign.subject, _decisions(campaign)
    as_of = max((record.time for record in records), default="")
    rows = (
        (
            *(to_cell(each.assessor), each.system, each.segment, f"{each.score:g}", each.kind),
            *(each.item, subject.source_lang, subject.lang, to_cell(shown), f"{seconds:.1f}"),
            *(time, FORMAT_VERSION, subject.split, subject.policy, as_of),
            decided.get(to_cell(each.assessor), ""),
        )
        for each, shown, seconds, time in records
    )
    return [dict(zip(COLUMNS, map(str, row), strict=True)) for row in rows]


def _earlier_export(path: Path, campaign: Campaign, items: set[str]) -> tuple[str, list[Cells]]:
    """Its text and its rows."""
    try:
        rows = [*read_rows(path, text := read_text(path))]
        if not (foreign := [row.place for row in rows if row.cells.get("item") not in items]):
            return text, [row.cells for row in rows]
        cause = f"{foreign[0]} is none of that campaign's judgements."
    except InputError as error:
        cause = str(error)
    raise InputError(
        f"{path} is not an earlier export of {campaign.path}, so the judgements cannot be added "
        f"to it. Move it away, or name another file with -o. If it is one, mend this: {cause}"
    )


def _as_of(rows: list[Cells], path: Path) -> datetime | None:
    """The time of the campaign's latest judgement when the rows were exported."""
    try:
        times = (datetime.fromisoformat(row.get("as_of") or row.get("time", "")) for row in rows)
        return max((time.replace(tzinfo=time.tzinfo or UTC) for time in times), default=None)
    except ValueError:
        raise InputError(
            f"The times in {path} were changed or removed, so it is not known which judgements "
            "are new. Name another file with -o, and copy your edits to it."
        ) from None
