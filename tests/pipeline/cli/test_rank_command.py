"""But for WMT21's and WMT22's in ../shared, all judgements here are scripted."""

import csv
import json

import pytest

from tests.campaigns import ranked
from tests.own_corpus import simmt
from tests.shared import SHARED, needs_shared

HEADER = "assessor,system,segment,score\n"
ROWS = [
    (f"scripted-{n % 2}", system, str(n), f"{base + 1.5 * n}")
    for system, base in (("good", 70), ("bäd", 20))
    for n in range(12)
]
CLEAN = HEADER + "".join(",".join(row) + "\n" for row in ROWS)


def appraise(rows, kind="TGT", pair="eng,deu"):
    return "".join(f"{a},{s},{n},{kind},{pair},{score},1.5,9.25\n" for a, s, n, score in rows)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="scripted.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@needs_shared
@pytest.mark.parametrize("pair", ["bn-hi", "xh-zu"])
@pytest.mark.parametrize("is_appraise", [False, True])
def test_it_equals_the_organisers_results(pair, is_appraise, saved):
    file = SHARED / f"reference/assessment/{pair}.csv"
    expected = json.loads(file.with_suffix(".expected.json").read_text())
    if is_appraise:
        file = saved(appraise([*csv.reader(file.read_text().splitlines())][1:]))
    found = ranked(file)
    assert [*found] == ["systems", "p"] and [*found["systems"]] == [*expected["systems"]]
    for name, scores in expected["systems"].items():
        assert found["systems"][name] == pytest.approx(scores, abs=1e-6)
        significant = {other: p for other, p in found["p"][name].items() if p < 0.05}
        assert significant == pytest.approx(expected["p"][name], rel=1e-6, abs=0)


def test_it_prints_the_scores_and_the_tests(saved):
    done = simmt("rank", saved(CLEAN))
    rows = [line.split() for line in done.out.splitlines()]
    assert rows[0] == ["#", "system", "cluster", "raw", "z", "n"]
    assert rows[1] == ["1", "good", "1", "78.2", "0.938", "12"] and rows[2][:3] == ["2", "bäd", "2"]
    assert rows[-2:] == [["1", "good", "-", "1.7e-05"], ["2", "bäd", "-", "-"]]
    assert "no assessor was checked" in done.err and "preliminary" in done.err


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
VARIANTS = {
    "excel": "\ufeff" + EUROPEAN.replace("\n", "\r\n"),
    "separator line": "sep=;\n" + EUROPEAN,
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title and empty rows": "Our judgements,,,\n\n" + CLEAN + ",,,\n\n",
    "joined": CLEAN.replace("scripted-0,bäd,0", HEADER + "scripted-0,bäd,0"),
    "spaces": CLEAN.replace(",", " , "),
    "other columns": "Score,Note,System,Segment,Assessor,Username\n"
    + "".join(f'"{x.replace(".", ",")}","a,\nb",{s},{n},{a},u\n' for a, s, n, x in ROWS),
    "appraise": appraise(ROWS),
    "appraise in excel": appraise(ROWS).replace(",", ";").replace(".", ","),
    "appraise with a header": "username,system,itemId,itemType,srcLang,trgLang,score,timeStart,"
    + "timeEnd\n"
    + appraise(ROWS),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_result(name, saved):
    assert ranked(saved(VARIANTS[name])) == ranked(saved(CLEAN, "clean.csv"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no table"),
        (HEADER, "There are no judgements in"),
        (
            "rater,system,segment,score\na,b,1,2\n",
            "line 1 has no column called assessor, only 'rat",
        ),
        ("assessor,system,segment,score,Score\n", "line 1 has two columns for the score"),
        (CLEAN + "a,b,1,101\n", "line 26: the score '101' is not a number from 0 to 100"),
        (CLEAN + "a,b,1,-1\n", "line 26: the score '-1'"),
        (CLEAN + "a,b,1,nan\n", "line 26: the score 'nan'"),
        (CLEAN + "a,b,1\n", "line 26 has no score. Fill it in"),
        (CLEAN + "a,,1,5\n", "line 26 has no system"),
        (CLEAN + "a,b,1,7,5\n", "line 26 has 5 cells, but the table has 4"),
        (HEADER + 'a,"b,1,7\na,b,2,8\n', "line 2 is not CSV"),
        (CLEAN.encode("cp1252"), "line 14: not UTF-8"),
        (appraise(ROWS) + appraise(ROWS, "XYZ"), "line 25: the kind 'XYZ' is unknown"),
        (appraise(ROWS[:1], "TG") + appraise(ROWS), "line 1: the kind 'TG' is unknown"),
        ("a,b,1,TGT,eng,deu,5,1\n", "looks like Appraise's export, but has 8 cells"),
        ("a,b,1,TGT,eng,deu,5,doc,FALSCH,1,2\n", "line 1: isDocScore is 'FALSCH'"),
        (CLEAN + "scripted-0,Good,1,50\n", "Good and good may be one system or two"),
        (appraise(ROWS) + appraise(ROWS, pair="eng,ces"), "language pairs: eng-ces, eng-deu"),
        ("assessor,system,segment,score,simmt_format\na,b,1,5,2\n", "format '2', and this simmt"),
        (HEADER + "a,b,1,5\nc,b,1,5\nc,b,2,5\n", "every assessor is left out: a (one judgement"),
    ],
)
def test_bad_input_is_explained(content, message, saved):
    done = simmt("rank", file := saved(content))
    assert message in done.failure and str(file) in done.failure and not done.out


def test_those_who_are_left_out_are_named(saved):
    careless = [("careless", "good", str(n), str(n)) for n in range(8)]
    odd = [("once", "lone", "1", "5"), ("flat", "good", "1", "9"), ("flat", "bäd", "1", "9")]
    degraded = [(a, s, n, "0") for a, s, n, _ in ROWS if a == "scripted-0"]
    references = [("scripted-0", "human", "1", "100")]
    file = saved(
        appraise(ROWS + careless + odd)
        + appraise(careless + degraded, "BAD")
        + appraise(references, "REF")
    )
    done = simmt("rank", file, "--json")
    assert json.loads(done.out) == ranked(saved(CLEAN, "clean.csv"))
    for remark in (
        "careless is left out: degraded",
        "once is left out: one",
        "flat is left out: a",
    ):
        assert remark in done.err
    assert "originals: scripted-1." in done.err and "are left out: lone." in done.err
    assert "careless" not in simmt("rank", file, "--ignore-controls").err


def test_files_are_ranked_together_and_a_pair_can_be_chosen(saved):
    first = saved(appraise(ROWS[:9]) + appraise(ROWS[:5], pair="eng,ces"), "first.csv")
    second = saved(appraise(ROWS[9:]), "second.csv")
    assert ranked(first, second, "--pair=eng-deu") == ranked(saved(CLEAN))
    assert "Choose among eng-ces, eng-deu" in simmt("rank", first, "--pair=en-de").failure
    assert "is given twice" in simmt("rank", second, second).failure


def in_documents(rows, kind="TGT", mark="", of_document="False", rest="1.5,9.25"):
    return "".join(
        f"{a},{s},{int(n) % 3},{kind},eng,deu,{score},"
        f"story{int(n) // 3}{mark},{of_document},{rest}\n"
        for a, s, n, score in rows
    )


SPANS = '"[{""start_i"":0,""end_i"":4}]",1.5,9.25'


@pytest.mark.parametrize("rest", ["1.5,9.25", SPANS, "1.5,9.25,3,77", f"{SPANS},3,77", ",1.5,9.25"])
def test_appraises_documents_keep_their_segments_apart(rest, saved):
    zeros = [(a, s, n, "0") for a, s, n, _ in ROWS]
    content = (
        in_documents([("scripted-0", "ende-tutorial1", "1", "0")], rest=rest)
        + in_documents(ROWS, rest=rest)
        + in_documents(zeros, of_document="True", rest=rest)
        + in_documents(zeros, mark="#dup", rest=rest)
        + in_documents(zeros, mark="#incomplete", rest=rest)
        + in_documents(zeros, "BAD", "#bad", rest=rest)
    )
    done = simmt("rank", saved(content), "--json")
    assert json.loads(done.out) == ranked(saved(CLEAN, "clean.csv")) and "check" not in done.err


def test_with_error_spans_the_later_of_two_ratings_counts(saved):
    rows = [("scripted-0", "good", "0", "1"), *ROWS]
    assert ranked(saved(in_documents(rows, rest=SPANS))) == ranked(saved(CLEAN, "clean.csv"))


@needs_shared
def test_a_real_export_of_appraise_has_the_right_segments():
    found = ranked(SHARED / "reference/assessment/appraise-wmt22.csv", "--pair=eng-deu")
    assert {name: each["n"] for name, each in found["systems"].items()} == {
        "PROMT": 31,
        "translator-B": 20,
        "Online-B": 11,
        "Online-G": 11,
        "Online-W": 10,
        "translator-A": 10,
    }


def export(campaign, means, assessor="assessor-1", text="Text.", policy=None):
    """Without a policy, it is as 0.2.0 wrote it."""
    rows = [(system, n, mean + n % 5) for system, mean in means.items() for n in range(10)]
    columns, subject = (",split,policy", f",test,{policy}") if policy else ("", "")
    return f"{HEADER[:-1]},item,text,simmt_format{columns}\n" + "".join(
        f"{assessor},{system},{n},{score},{campaign}-{item},{text},1{subject}\n"
        for item, (system, n, score) in enumerate(rows)
    )


@pytest.mark.parametrize(("assessor", "best"), [("assessor-1", "good"), ("scripted-ann", "poor")])
def test_numbered_assessors_of_two_campaigns_are_two_people(assessor, best, saved):
    harsh = saved(export("ca", {"base": 20, "good": 40}, assessor), "a.csv")
    lenient = saved(export("cb", {"base": 90, "poor": 70}, assessor), "b.csv")
    assert next(iter(ranked(harsh, lenient)["systems"])) == best


@pytest.mark.parametrize(
    ("names", "first", "second", "message"),
    [
        (("a", "b"), {"policy": "full"}, {"policy": "wait-1"}, "test.full, test.wait-1"),
        (("test.full", "test.wait-1"), {}, {}, "test.full, test.wait-1"),
        (("a", "b"), {}, {"text": "Another."}, "judged different translations of segment 0"),
    ],
)
def test_judgements_of_different_things_are_never_averaged(names, first, second, message, saved):
    files = [
        saved(export(campaign, {"nmt": 50}, **options), f"{name}.csv")
        for campaign, name, options in zip(("ca", "cb"), names, (first, second), strict=True)
    ]
    assert message in simmt("rank", *files).failure
    assert len(ranked(*files, "--by-campaign")["systems"]) == 2


def test_plain_files_are_told_apart_by_their_names(saved):
    files = [saved(CLEAN, f"test.{policy}.csv") for policy in ("full", "wait-1")]
    assert "several splits or policies" in simmt("rank", *files).failure
    assert "good (test.wait-1)" in ranked(*files, "--by-campaign")["systems"]


def test_a_segments_number_may_have_gained_decimals(saved):
    assert ranked(saved(CLEAN + "scripted-0,good,2.0,50\n"))["systems"]["good"]["n"] == 12
