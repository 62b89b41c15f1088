"""A campaign's judgements as CSV."""

import csv
import io
from pathlib import Path

from simmt.common.errors import InputError
from simmt.pipeline.plan import paths
from simmt.pipeline.tools.assessment.campaign import Campaign
from simmt.pipeline.tools.assessment.judgement_table import REQUIRED, VERSION_COLUMN, read_rows

FORMAT_VERSION = 1
COLUMNS = (
    *(*REQUIRED, "kind", "item", "source_lang", "target_lang"),
    *("text", "seconds", "time", VERSION_COLUMN),
)
# A spreadsheet runs a cell that starts with one of these as a formula, unless ' comes before it.
ESCAPED_STARTS = ("=", "+", "-", "@", "'")


def judgements_path(lang: str, split: str, policy: str) -> Path:
    """Where a workspace keeps judgements, relative to its folder."""
    return paths.JUDGEMENTS / lang / f"{split}.{policy}.csv"


def to_cell(text: str) -> str:
    return f"'{text}" if text.startswith(ESCAPED_STARTS) else text


def from_cell(cell: str) -> str:
    return cell.removeprefix("'") if cell[1:].startswith(ESCAPED_STARTS) else cell


def as_csv(campaign: Campaign) -> str:
    """A row for each system that a judgement counts for."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(COLUMNS)
    languages = campaign.subject.source_lang, campaign.subject.lang
    writer.writerows(
        (
            *(to_cell(each.assessor), each.system, each.segment, f"{each.score:g}", each.kind),
            *(each.item, *languages, to_cell(shown), f"{seconds:.1f}", time, FORMAT_VERSION),
        )
        for each, shown, seconds, time in campaign.records()
    )
    return text.getvalue()


def refuse_losing_judgements(path: Path, campaign: Campaign) -> None:
    """Only an earlier export of the same campaign may be replaced."""
    if not path.is_file() or not path.stat().st_size:
        return
    items = {record.judgement.item for record in campaign.records()}
    try:
        is_earlier = all(row.cells.get("item") in items for row in read_rows(path))
    except InputError:
        is_earlier = False
    if not is_earlier:
        raise InputError(
            f"{path} is not an earlier export of {campaign.path}, so replacing it would lose what "
            "it holds. Move it away, or name another file with -o."
        )
