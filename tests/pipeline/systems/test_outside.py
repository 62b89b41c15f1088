import gzip
import json

import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import write_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.checks import check
from simmt.pipeline.systems.decoder import split_inputs
from simmt.pipeline.systems.files import Files
from simmt.pipeline.systems.reranker import list_file, lists_from_file
from tests.plans import TINY, plan_of


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(paths.text("de", "val"), ["ein hund .", "ja .", "nein .", "grün ."])
    write_lines(paths.text("en", "val"), "abcd")
    Selection([0, 1, 3], [None] * 3).save(paths.sentences("val"))

    def read(files, **evaluate):
        for name, data in files.items():
            path = paths.OUTSIDE_TRANSLATIONS / "de" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        plan = check(plan_of(**TINY | {"evaluate": TINY.get("evaluate", {}) | evaluate}))
        (given,) = split_inputs(plan.splits["val"], None, aligned=False)
        runs = [run for run in plan.scored_runs("de") if isinstance(run.system, Files)]
        decoders = [run.system.decoder(plan, run) for run in runs]
        return [each.translate(given, p) for each in decoders for p in each.policies(given.split)]

    return read


def test_a_translation_from_another_computer(outputs):
    data = gzip.compress("der\xa0hund  .\r\n\r\nnein .\r\ngru\u0308n .\r\n\r\n".encode("utf-16"))
    (output,) = outputs({"x/val.wait-2.3.txt.gz": data, "x/Thumbs.db": b"", "x/._val": b""})
    assert (output.condition, output.seed) == (("x", "none", "de", "val", "wait-2", "none"), 3)
    assert output.lines == ["der hund .", "", "grün ."]


def log(source_length):
    rows = enumerate(["Ein Hund .", "ja", "nein", "grün ."])
    common = {"source_length": source_length}
    return "\n".join(
        json.dumps({"index": n, "prediction": s, "delays": [1] * len(s.split()), **common})
        for n, s in rows
    ).encode()


def test_simulevals_log_brings_its_delays(outputs):
    (output,) = outputs({"x/val.wait-1.log": log(1)})
    assert output.lines == ["ein hund .", "ja", "grün ."]
    assert output.delays == [[1, 1, 1], [1], [1, 1]]


def test_delays_in_other_source_words_are_left_out(outputs, capsys):
    (output,) = outputs({"x/val.wait-1.txt": log(2)})
    assert output.delays is None and "latency is left out" in capsys.readouterr().err


def test_fairseqs_output_is_put_in_order(outputs):
    (output,) = outputs({"x/val.full.out": b"H-3\t-1\td\nH-0\t-1\ta\nH-2\t-1\tc\nH-1\t-1\tb\n"})
    assert output.lines == ["a", "b", "d"]


def test_another_order_is_refused_unless_the_system_is_listed(outputs):
    files = {"x y/val.full.txt": "ja .\nnein .\ngrün .\nein hund .\n".encode()}
    with pytest.raises(InputError, match=r"another order.*evaluate\.unchecked"):
        outputs(files)
    assert outputs(files, unchecked=["x y"])[0].lines == ["ja .", "nein .", "ein hund ."]


def test_lists_must_have_every_sentence_that_is_used(outputs):
    val = plan_of(**TINY).splits["val"]
    lines = [f"{number} ||| ein tier . ||| F0= -1 ||| -1" for number in (0, 1, 3)]
    write_lines(list_file("x", val, "de"), lines)
    assert lists_from_file("x", val, "de").texts() == ["ein tier ."] * 3
    write_lines(list_file("x", val, "de"), lines[:2])
    with pytest.raises(InputError, match=r"val\.txt has no candidates for 1 of its 4"):
        lists_from_file("x", val, "de")
    assert lists_from_file("x", val, "de", is_checked=False).texts()[2] == ""


def test_a_name_may_have_spaces_and_each_seed_is_its_own_decoder(outputs):
    found = outputs({f"Rival 2/val.full.{seed}.txt": b"a\nb\nc\nd\n" for seed in (1, 2)})
    assert [(each.condition.system, each.seed) for each in found] == [
        ("Rival 2", 1),
        ("Rival 2", 2),
    ]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("x/val.full.txt", b"a\nb\nc\n", r"val\.full\.txt has 3 lines but .*val\.txt has 4"),
        ("x/val.full.txt", b"Ein Hund.\n\n\nJa.\n", "looks like raw text"),
        ("x/val.full.txt", b"-1\ta\n" * 4, "several columns"),
        ("x/test.full.txt", b"", "Cannot tell what"),
        ("x/val.txt", b"", "Cannot tell what"),
        ("nmt/val.full.txt", b"", "two systems are called nmt"),
    ],
)
def test_refusals(outputs, name, data, message):
    with pytest.raises(InputError, match=message):
        outputs({name: data})
