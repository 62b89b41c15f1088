"""All judgements here are scripted."""

import csv
import io
import shutil
from random import Random

import pytest
from PIL import Image

from simmt.pipeline.evaluation.judgements import rank_files
from simmt.pipeline.tools.assessment.campaign import Campaign
from simmt.pipeline.tools.assessment.export import read_any
from simmt.pipeline.tools.assessment.progress import progress_of
from tests.campaigns import (
    FIRST_LINE,
    REFERENCES,
    SOURCES,
    SYSTEMS,
    assess,
    create,
    judge_all,
    make_workspace,
    query,
    ranked,
    scripted_score,
)
from tests.own_corpus import simmt

SEGMENTS = len(SOURCES) - FIRST_LINE + 1
EXPORT = "data/judgements/de/test.full.csv"


@pytest.fixture
def root(tmp_path):
    return make_workspace(tmp_path)


def exported(root, *options):
    done = assess(root, "export", "campaign.sqlite", *options)
    assert not done.failure, done.failure
    with (root / done.out.strip()).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_export_names_systems_and_segments_as_the_evaluation_does(root):
    file = create(root)
    for name in ("scripted-1", "scripted-2"):
        judge_all(file, name)
    rows = [row for row in exported(root) if row["kind"] == "candidate"]
    assert len(rows) == 3 * SEGMENTS and len({row["item"] for row in rows}) == 2.5 * SEGMENTS
    for row in rows:
        line = int(row["segment"])
        start = {"nmt-1": "Kein", "mmt-f-1": "Ein", "My rival-1": "Ein" if line % 2 else "Der"}
        assert row["text"] == REFERENCES[line - 1].replace("Ein", start[row["system"]])

    ranking = rank_files(root / EXPORT)
    assert [(name, s.cluster, s.n) for name, s in ranking.systems.items()] == [
        (name, cluster, SEGMENTS) for cluster, name in enumerate(SYSTEMS, start=1)
    ]
    assert ranking.segments["nmt-1"][str(FIRST_LINE)].raw == 32
    assert all(check.p < 0.01 for check in ranking.assessors.values())
    assert ranked(file) == ranked(root / EXPORT) == ranked(file, root / EXPORT)


def test_each_segment_has_its_own_source_and_picture(root):
    file = create(root)
    rows = query(file, "SELECT line, source, jpeg FROM segments JOIN pictures ON id = picture")
    assert len(rows) == SEGMENTS and file.stat().st_mode & 0o077 == 0
    for line, source, jpeg in rows:
        assert source == SOURCES[line - 1] and Image.open(io.BytesIO(jpeg)).width == 19 + line


def test_systems_and_a_sample_can_be_chosen(root):
    options = ["--system=nmt-2", "--system=mmt-f", "--system=nmt-masked", "--segments=7"]
    with Campaign(create(root, *options)) as campaign:
        assert campaign.segments() == dict.fromkeys(("nmt-2", "mmt-f-1", "nmt-masked-1"), 7)


def test_a_corpus_of_tokens_without_pictures_still_makes_a_campaign(tmp_path):
    root = make_workspace(tmp_path, has_pictures=False)
    shutil.rmtree(root / "data/derived/text/en/raw")
    (root / "data/derived/text/de/recaser.json").unlink()
    done = assess(root, "create", "c.sqlite", "--assessors=10")
    assert "no recaser" in done.err and "no pictures" in done.err
    with Campaign(root / "c.sqlite") as campaign:
        screen = campaign.screen("assessor-01", 1)
    assert screen.source in SOURCES and not screen.has_picture
    assert screen.text == screen.text.capitalize() and " ." not in screen.text


@pytest.mark.parametrize(
    ("options", "lost", "message"),
    [
        ("--lang=fr", "", "no results for --lang fr. Choose de"),
        ("--split=train", "", "Choose test, val"),
        ("--policy=wait-9", "", "no results for --policy wait-9. Choose full"),
        ("--system=nmt-3", "", "No system called nmt-3 translated test under full. Choose among"),
        ("--assessors=a,A", "", "Two assessors would be called A"),
        ("--assessors=a,,b", "", "'' cannot be an assessor's name"),
        ("--assessors=0", "", "a number from 1"),
        ("--times=3", "", "needs as many assessors"),
        ("--assessors=9 --segments=2", "", "too few for 9 assessors"),
        ("", "data/images/scene9.png", "not under data/images: scene9. Give their folder"),
        ("", "results/evaluation/de/scores.csv", "nothing has been translated. Run `dvc repro`"),
        ("", "results/evaluation/de/nmt-1/test/full.none/translation.txt", "txt. Run `dvc repro`"),
        ("", "params.yaml", "Change to a workspace"),
    ],
)
def test_what_stops_a_campaign_is_explained(options, lost, message, root):
    if lost:
        (root / lost).unlink()
    done = assess(root, "create", "c.sqlite", "--assessors=2", *options.split())
    assert message in done.failure and not [*root.glob("*c.sqlite*")]


def test_a_damaged_picture_leaves_no_file_and_pictures_can_be_left_out(root):
    (root / "data/images/scene9.png").write_text("not a picture")
    assert "scene9.png" in assess(root, "create", "c.sqlite", "--assessors=2").failure
    assert not [*root.glob("*c.sqlite*")]
    assert query(create(root, "--no-pictures"), "SELECT * FROM pictures") == []


def test_no_command_replaces_judgements(root):
    file = create(root)
    assert "no judgements yet" in assess(root, "export", file).failure
    judge_all(file, "scripted-1", most=5)
    early = exported(root)
    shutil.copy(file, root / "old.sqlite")
    judge_all(file, "scripted-1", most=10)
    assert len(exported(root)) > len(early)

    judge_all(other := create(root, file="other.sqlite"), "scripted-1", most=20)
    before = {path: path.read_bytes() for path in (file, root / EXPORT, root / "params.yaml")}
    assert "may hold judgements" in assess(root, "create", file, "--assessors=2").failure
    for arguments in ([other], ["old.sqlite"], [file, "-o", file], [file, "-o", "params.yaml"]):
        assert "is not an earlier export" in assess(root, "export", *arguments).failure
    assert before == {path: path.read_bytes() for path in before}


def test_a_second_export_keeps_the_organisers_edits(root):
    file = create(root, "--no-controls", "--system=nmt")
    judge_all(file, "scripted-1", most=4)
    judge_all(file, "scripted-2", most=2)
    query(file, "UPDATE items SET time = '2020-01-01T00:00:0' || position || '+00:00'")
    query(file, "UPDATE items SET time = '2020-01-02T00:00:00+00:00' WHERE position = 4")
    edited = [row | {"note": ""} for row in exported(root)]
    edited[0] |= {"score": "1", "note": "by phone; a typo"}
    del edited[1]
    with (root / EXPORT).open("w", encoding="utf-8-sig", newline="") as out:
        writer = csv.DictWriter(out, [*reversed(edited[0])], delimiter=";")
        writer.writeheader()
        writer.writerows(edited)
    before = (root / EXPORT).read_text(encoding="utf-8-sig")

    judge_all(file, "scripted-1", most=7)
    with Campaign(file) as campaign:
        campaign.judge("scripted-2", 2, 100, 1, is_correction=True)
    for _ in range(2):
        assert "stay out (1 in all)" in assess(root, "export", file).err
        after = (root / EXPORT).read_text(encoding="utf-8")
        assert after.startswith(before) and after.count("\n") == before.count("\n") + 4
    scores = rank_files(root / EXPORT).segments["nmt-1"]
    assert len(scores) == 8
    assert [scores[edited[row]["segment"]].raw for row in (0, -1)] == [1, 100]


def test_a_spreadsheet_takes_no_name_or_text_for_a_formula(root):
    names = ["=SCRIPTED(1)", "'@scripted"]
    file = create(root, assessors=",".join(names))
    for name in names:
        judge_all(file, name, most=9)
    query(file, "UPDATE items SET text = ?", '-1+2, "x"')
    rows = exported(root)
    assert {row["assessor"] for row in rows} == {f"'{name}" for name in names}
    assert {row["text"] for row in rows} == {'\'-1+2, "x"'}
    assert set(rank_files(root / EXPORT).assessors) == set(names)


def test_the_status_does_not_leave_an_assessor_out_after_one_item(root):
    judge_all(file := create(root, assessors=3), "scripted-1", most=1)
    assert assess(root, "status", file).out.splitlines()[1].endswith("Too early to check")


def test_the_status_shows_progress_and_quality_control(root):
    file = create(root, assessors=3)
    judge_all(file, "scripted-1")
    judge_all(file, "scripted-2", lambda source, text: 50, most=6)
    lines = [" ".join(line.split()) for line in assess(root, "status", file).out.splitlines()]
    assert lines[1] == "scripted-1 72 72 Passes (p = 0.00098, 10 pairs)"
    assert lines[2].startswith("scripted-2 6 73 Left out so far: a constant score")
    assert lines[3] == "scripted-3 0 72 Not started"
    assert [line.split()[-1] for line in lines[6:]] == [str(SEGMENTS)] * 3


def coverage(file):
    with Campaign(file) as campaign:
        return {counted for counted, _ in progress_of(campaign).coverage.values()}


def at_random(source, text):
    return Random(source + text).randint(0, 100)


@pytest.mark.parametrize(
    ("judged", "score", "options", "left_out"),
    [
        (0, scripted_score, [], None),
        (30, at_random, [], "fewer than 5 degraded items"),
        (120, at_random, [], "did not score significantly lower"),
        (120, scripted_score, [], None),
        (120, scripted_score, ["--all"], None),
        (202, scripted_score, [], None),
    ],
)
def test_a_newcomer_takes_over_and_all_who_count_are_checked(
    judged, score, options, left_out, root
):
    file = create(root, assessors=1)
    if judged:
        judge_all(file, "scripted-1", score, most=judged)
    assert not assess(root, "replace", file, "scripted-1", "--by=scripted-2", *options).failure
    judge_all(file, "scripted-2")

    checks = rank_files(file, read=read_any).assessors
    assert checks["scripted-2"].pairs >= 10 and coverage(file) == {SEGMENTS}
    assert all(check.left_out or check.p < 0.01 for check in checks.values())
    assert [left_out in c.left_out for c in checks.values() if c.left_out] == [True] * bool(
        left_out
    )
    counts = dict(query(file, "SELECT assessor, sum(kind = 'candidate') FROM items GROUP BY 1"))
    twice = sum(counts.values()) - 2.5 * SEGMENTS
    assert twice == counts["scripted-1"] if options or left_out else 0 <= twice <= 10


def test_work_is_handed_over_once(root):
    def replace(leaver, newcomer, *options):
        return assess(root, "replace", file, leaver, f"--by={newcomer}", *options)

    judge_all(file := create(root, assessors="ann"), "ann", most=120)
    assert "Choose ann" in replace("nobody", "x").failure
    assert "Two assessors" in replace("ann", "Ann").failure
    link = replace("ann", "bob", "--all").out.split()[-1]
    assert query(file, "SELECT name FROM assessors WHERE token = ?", link[-32:]) == [("bob",)]
    assert not replace("bob", "cat").failure
    for options in ([], ["--all"]):
        assert "already been replaced by bob" in replace("ann", "x", *options).failure
    judge_all(file, "cat")
    assert "no candidates left" in replace("cat", "x").failure
    assert "Replaced by bob. Passes" in assess(root, "status", file).out


def test_one_who_stops_early_is_left_out_once_anyone_is_checked(root):
    judge_all(file := create(root), "scripted-1", at_random, most=20)
    assert "no assessor was checked" in simmt("rank", file).err
    judge_all(file, "scripted-2")
    assert "scripted-1 is left out: fewer than 5" in simmt("rank", file).err
    assert "is left out" not in simmt("rank", file, "--ignore-controls").err
    assert "Too early to check" in assess(root, "status", file).out


def test_an_organiser_leaves_out_an_assessor_in_every_ranking(root):
    file = create(root)
    for name in ("scripted-1", "scripted-2"):
        judge_all(file, name)
    everyone, rows = ranked(file), exported(root)
    with (root / EXPORT).open("w", encoding="utf-8", newline="") as out:
        writer = csv.DictWriter(out, [*[*rows[0]][:12], "note"], extrasaction="ignore")
        writer.writeheader()  # as 0.2.0 wrote it, with a note
        writer.writerows(row | {"note": 'two\nlines, "quoted"'} for row in rows)
    before = exported(root)

    assert "Choose scripted-1" in assess(root, "leave-out", file, "nobody").failure
    assert not assess(root, "leave-out", file, "scripted-2").failure
    assert exported(root) == [
        row | {"assessor_left_out": "yes" * (row["assessor"] == "scripted-2")} for row in before
    ]
    exported(root, "-o", "new.csv")
    assert ranked(file) == ranked(root / EXPORT) == ranked(root / "new.csv") != everyone
    assert "scripted-2 is left out: the organiser" in simmt("rank", file, "--ignore-controls").err
    status = assess(root, "status", file)
    assert "Left out by the organiser" in status.out and "scripted-2 do not count" in status.err
    assert max(coverage(file)) < SEGMENTS

    assess(root, "leave-out", file, "scripted-2", "--undo")
    exported(root)
    assert ranked(file) == ranked(root / EXPORT) == everyone


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: query(file, "PRAGMA user_version = 3"), "has the format 3, and this simmt"),
        (lambda file: query(file, "PRAGMA application_id = 0"), "is not a campaign"),
        (lambda file: file.write_bytes(file.read_bytes()[:9000]), "is damaged"),
    ],
)
def test_a_file_that_is_no_sound_campaign_is_refused(damage, message, root):
    damage(file := create(root, "--segments=5"))
    for done in (assess(root, "status", file), simmt("rank", file)):
        assert f"{file} {message}" in done.failure
    assert "does not exist" in assess(root, "serve", "typo.sqlite").failure
    assert not (root / "typo.sqlite").exists()
