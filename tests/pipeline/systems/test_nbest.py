"""N-best lists, and their files as several decoders write them."""

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.systems.nbest import Candidate, NBestLists, read_nbest

DOG, CAT = Candidate("ein hund", (-1.5, -1, -2), -0.5), Candidate("eine katze", (-3, 0, -1), -0.75)
LISTS = NBestLists(("LM0", "TM0[0]", "TM0[1]"), [[DOG, CAT], [CAT]])
LINE = "0 ||| ein hund ||| LM0= -1.5 TM0= -1 -2 ||| -0.5"
SINGLE = ("F0", "F1", "F2")


@pytest.fixture
def read(tmp_path):
    def read_lines(*lines, sentences=1, optional=()):
        (tmp_path / "list").write_text("\n".join(lines), encoding="utf-8")
        return read_nbest(tmp_path / "list", sentences, optional)

    return read_lines


def test_reranking_takes_the_highest_sum_and_the_first_of_equals():
    assert LISTS.rerank([0, 1, 0]) == ["eine katze", "eine katze"]
    assert LISTS.rerank([1, 0, 0]) == LISTS.rerank([0, 0, 0]) == LISTS.texts()
    assert LISTS.texts() == ["ein hund", "eine katze"]


def test_a_further_feature_can_decide():
    lists = LISTS.with_feature("nmt", [[-9, -1], [-2]])
    assert lists.feature_names[-1] == "nmt" and lists.rerank([1, 0, 0, 1])[0] == "eine katze"
    for name, scores, message in (
        ("nmt", [[-9], [-1, -2]], "Score each candidate"),
        ("nmt", [[-9, -1], [float("-inf")]], "Sentence 2 needs"),
        ("LM0", [[-9, -1], [-2]], "Two features are called LM0"),
    ):
        with pytest.raises(InputError, match=message):
            LISTS.with_feature(name, scores)


def test_merging_adds_only_what_is_new():
    other = NBestLists(LISTS.feature_names, [[CAT._replace(total=9)], [DOG]])
    assert LISTS.merged(other).candidates == [[DOG, CAT], [CAT, DOG]]
    with pytest.raises(InputError, match="differ in their sentences or features"):
        LISTS.merged(NBestLists(SINGLE, other.candidates))


def test_cider_weighs_ngrams_by_the_split_and_not_by_the_lists():
    cider, reference = open_metric("cider", "de"), ["ein hund bellt", "eine katze"]
    expected = cider.statistics(LISTS.texts(), reference)
    assert LISTS.statistics(cider, reference)[:, 0].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("line", "names"),
    [
        (LINE, LISTS.feature_names),
        (f"{LINE} ||| 0=0 1=1 ||| 0-0 1-1", LISTS.feature_names),
        (f"{LINE} ||| ", LISTS.feature_names),
        ("0 ||| ein |0-0| hund |1-2|  |||  LM0= -1.5 TM0= -1 -2 ||| -5e-1", LISTS.feature_names),
        (
            LINE.replace("hund", "hund |0-1,wa=0-0 1-1 ,total=-0.5, LM0= -1.5 TM0= -1 -2| "),
            LISTS.feature_names,
        ),
        ("0 ||| ein hund ||| 0.9,0.1 5e-05,1 ||| F0= -1.5 F1= -1 F2= -2 ||| -0.5", SINGLE),
        ("0 ||| ein hund ||| 1 1 ||| WordScores= -1 ||| F0= -1.5 F1= -1 F2= -2 ||| -0.5", SINGLE),
        ("0 ||| ein hund ||| -1.5 -1 -2 ||| -0.5 ||| 0=0", ("Score[0]", "Score[1]", "Score[2]")),
        ("0|||ein hund|||lm: -1.5 tm: -1 -2|||-.5", ("lm", "tm[0]", "tm[1]")),
        ("0 ||| ein hund ||| lm: -1.5 lm: -1 w: -2 ||| -0.5", ("lm[0]", "lm[1]", "w")),
        ("0 ||| ein hund ||| 0-0 1-1 ||| F0= -1.5 F1= -1 F2= -2 ||| -0.5", SINGLE),
        ("0 ||| ein hund ||| WordScores= -1 -2 ||| F0= -1.5 F1= -1 F2= -2 ||| -0.5", SINGLE),
        ("0 ||| ein hund ||| F0=-1.5 F1=-1 F2=-2 ||| -0.5", SINGLE),
        ("0 ||| ein hund ||| -1.5 -1 -2 ||| -0.5", ("Score[0]", "Score[1]", "Score[2]")),
    ],
)
def test_the_dialects(read, capsys, line, names):
    assert read(line) == NBestLists(names, [[DOG]])
    assert not capsys.readouterr().err


def test_without_a_total_the_scores_are_added(read):
    assert read("0 ||| a ||| -1 -2").candidates == [[Candidate("a", (-1, -2), -3)]]


def test_only_optional_sentences_may_be_missing(read, capsys):
    lines = "2 ||| b ||| f= 1 g= 2 ||| 3", "", "0 |||  ||| g= 4 ||| 4"
    with pytest.raises(InputError, match="no candidates for 2 of its 4 sentences: 1, 3, counting"):
        read(*lines, sentences=4)
    lists = read(*lines, sentences=4, optional={1, 3})
    assert lists.texts() == ["", "", "b", ""]
    assert lists.features()[:, 0].tolist() == [[0, 4], [0, 0], [1, 2], [0, 0]]
    assert "count as 0 there: f." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ein hund", "does not have a sentence's number"),
        ("-1 ||| a ||| LM0= 1 ||| 1", "does not have a sentence's number"),
        ("2 ||| a ||| LM0= 1 ||| 1", "is for sentence 2, but the split has 2"),
        (LINE, "goes back to sentence 0"),
        ("1 ||| a ||| LM0= -1,5 ||| 1", "has '-1,5' where a score belongs"),
        ("1 ||| a ||| LM0= -inf ||| 1", "has '-inf'"),
        ("1 ||| a ||| LM0= 1 ||| 1e999", "has '1e999'"),
        ("1 ||| a ||| b ||| LM0= 1 ||| 1", "has 'b'"),
        ("1 ||| a ||| TM0= 1 ||| 1", "has 1 scores for TM0, but earlier lines have 2"),
        ("1 ||| a ||| LM0= ||| 1", "has no score after the label LM0"),
        ("1 ||| a |||  ||| 1", "has no feature scores"),
        ("1 ||| a ||| LM0= -1", "lacks a total score"),
        (f"1 ||| {'a ' * 1001} ||| LM0= -1 ||| 1", "is too long"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_file_and_line(read, line, message):
    with pytest.raises(InputError, match=f"list, line 3 {message}"):
        read(LINE, "1" + LINE[1:], line, sentences=2)


def test_an_empty_file_is_refused(read):
    with pytest.raises(InputError, match="list has no candidates"):
        read("", "")
