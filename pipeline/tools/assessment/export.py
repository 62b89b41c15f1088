"""A campaign's judgements for other programs: as CSV, or straight to a ranking."""

import csv
import io
from pathlib import Path

from simmt.common.errors import InputError
from simmt.pipeline.evaluation.judgement_table import REQUIRED, VERSION_COLUMN, read_rows
from simmt.pipeline.evaluation.judgements import FORMAT_VERSION, read_csv, to_cell
from simmt.pipeline.metrics.direct_assessment import Judgement
from simmt.pipeline.tools.assessment.campaign import Campaign
from simmt.pipeline.tools.assessment.database import is_database

COLUMNS = (
    *(*REQUIRED, "kind", "item", "source_lang", "target_lang"),
    *("text", "seconds", "time", VERSION_COLUMN),
)


def read_any(path: Path) -> list[tuple[str, Judgement]]:
    """As `read_csv` does, but the file may be a campaign itself."""
    if not is_database(path):
        return read_csv(path)
    with Campaign(path) as campaign:
        pair = f"{campaign.subject.source_lang}-{campaign.subject.lang}".casefold()
        return [(pair, record.judgement) for record in campaign.records()]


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
