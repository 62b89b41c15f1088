"""Scripted judgements as each format version stored them. The files are never made again."""

import shutil
from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.evaluation.judgements import rank_files
from simmt.pipeline.tools.assessment.campaign import Campaign
from simmt.pipeline.tools.assessment.export import read_any, write_export

FIRST = Path(__file__).parent / "version-1"


@pytest.mark.parametrize("name", ["scripted-campaign.sqlite", "scripted-judgements.csv"])
def test_the_judgements(name):
    ranking = rank_files(FIRST / name, read=read_any)
    raw = {system: score.raw for system, score in ranking.systems.items()}
    assert raw == {"My rival-1": 91.5, "mmt-f-1": 91.5, "nmt-1": 31.5}
    assert ranking.segments["nmt-1"]["39"].raw == 33
    check = ranking.assessors["scripted-1"]
    assert (check.judgements, check.pairs, check.reference_mean) == (5, 2, 90)


def test_an_old_export_never_gets_back_its_last_rows_unasked(tmp_path):
    whole = (FIRST / "scripted-judgements.csv").read_text()
    (export := tmp_path / "export.csv").write_text(whole)
    with Campaign(Path(shutil.copy(FIRST / "scripted-campaign.sqlite", tmp_path))) as campaign:
        write_export(export, campaign)
        assert export.read_text() == whole
        export.write_text(edited := "".join(whole.splitlines(keepends=True)[:3]))
        with pytest.raises(InputError, match="cannot tell whether you removed them"):
            write_export(export, campaign)
    assert export.read_text() == edited


def test_an_old_campaign_is_upgraded_only_by_a_change(tmp_path):
    file = Path(shutil.copy(FIRST / "scripted-campaign.sqlite", tmp_path))
    with Campaign(file) as serving, Campaign(file) as campaign:
        records, people = campaign.records(), campaign.assessors()
        assert file.read_bytes() == (FIRST / file.name).read_bytes()
        added = campaign.hand_over("scripted-1", "scripted-9", is_whole=True)
        assert serving.records() == records and serving.assessors() == [*people, added]
        assert serving.successors("scripted-1") == ["scripted-9"]
