"""Corpora that are published as JSON lines, TSV or CSV."""

import gzip
import json
import subprocess
import sys

import pandas as pd
import pytest

from simmt.common.errors import InputError
from simmt.pipeline.corpus.dataset import open_corpus
from simmt.pipeline.stages import text
from tests.plans import machine_of, plan_of

EN = ['"Stop", he says; twice.', "null", "", "A 5' pole | a \\ sign"]
DE = ["Zwölf Männer", "NA", "007", "1.50"]
IMAGES = ["007", "8", "9", "10"]
ROWS = pd.DataFrame({"id": IMAGES, "english": EN, "de": DE})
COLUMNS = {"en": "english", "de": "de", "image": "id"}
PLAIN_TSV = "".join("\t".join(row) + "\n" for row in ROWS.to_numpy())


def corpus(root, files, **table):
    (folder := root / "data/multi30k").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    splits = {"train": "train", "val": "val"}
    blocks = {"corpus": {"splits": splits, "table": {"columns": COLUMNS} | table}, "langs": ["de"]}
    return plan_of(root, **blocks)


def read(plan, stem="val"):
    dataset = open_corpus(plan)
    return dataset.text(stem, "en"), dataset.text(stem, "de"), dataset.image_ids(stem)


CSV, LINES = ROWS.to_csv(index=False), ROWS.to_json(orient="records", lines=True)
LAYOUTS = {
    "csv": ("val.csv", CSV, {}),
    "index": ("val.csv", ROWS.to_csv(), {}),
    "excel": ("val.csv", f"\n{CSV},,\n\n".replace("\n", "\r\n").encode("utf-8-sig"), {}),
    "cr": ("val.csv", CSV.replace("\n", "\r"), {}),
    "semicolons": ("val.csv", ROWS.to_csv(sep=";"), {"separator": ";"}),
    "joined": ("val.csv", ROWS[:2].to_csv() + ROWS[2:].to_csv(), {}),
    "line break": ("val.csv", CSV.replace("he says", "he\nsays"), {}),
    "jsonl": ("val.jsonl", LINES, {}),
    "numbers": ("val.jsonl", LINES.replace('"8"', "8").replace('"1.50"', "1.50"), {}),
    "gzip": ("val.jsonl.gz", gzip.compress(LINES.encode(), mtime=0), {}),
    "tsv": ("val.tsv", "id\tenglish\tde\n" + PLAIN_TSV, {}),
    "quoted": ("val.tsv", ROWS.to_csv(sep="\t").encode("utf-16"), {"quoted": True}),
    "no header": ("val.txt", PLAIN_TSV, {"format": "tsv", "suffix": ".txt", "header": [*ROWS]}),
}


@pytest.mark.parametrize(("name", "content", "table"), LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_sentences(tmp_path, name, content, table):
    plan = corpus(tmp_path, {name: content}, **{"format": name.split(".")[1]} | table)
    assert read(plan) == (EN, DE, IMAGES)


def test_nested_keys_have_dotted_names(tmp_path):
    record = json.dumps({"translation": {"en": "A cafe\u0301", "de": "Ein Café"}})
    columns = {lang: f"translation.{lang}" for lang in ("en", "de")}
    plan = corpus(tmp_path, {"val.jsonl": record}, format="jsonl", columns=columns)
    assert read(plan) == (["A café"], ["Ein Café"], [""])
    assert not open_corpus(plan).has_list("val")


def test_files_of_lines_supply_what_no_table_has(tmp_path):
    results = 'image_name| comment_number| comment\n7.jpg| 0| " Hi " , he says .\n7.jpg| 1| A dog\n'
    files = {"val.csv": results, "val.de": "Eins\nZwei\n", "train.en": "a\n", "train.de": "b\n"}
    columns = {"en": "comment", "image": "image_name"}
    plan = corpus(tmp_path, files, format="csv", separator="|", columns=columns)
    assert read(plan) == (['" Hi " , he says .', "A dog"], ["Eins", "Zwei"], ["7", "7"])
    assert read(plan, "train") == (["a"], ["b"], [""])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("val.csv", "id,english,de\n\n1,a, b,c\n", r"val\.csv is not a table.*line 3"),
        ("val.csv", "id,english,de\n1,a,b,c\n2,a,b,c\n", "is not a table.*line 2"),
        ("val.csv", '\nid,english,de\n1,"a\nb",c\n\n2,a\n', "line 6 has no text for de"),
        ("val.csv", 'id,english,de\n1,"Stop" he says,b\n', "is not a table"),
        ("val.csv", 'id,english,de\n1,"a,b\n2,c,d\n', "is not a table"),
        ("val.csv", "id;english;de\n1;a;b\n", "its columns are 'id;english;de'"),
        ("val.csv", "id,english,english,de\n1,a,b,c\n", "needs one column called english"),
        ("val.csv", "id,english,de\n,a,b\n2,a,b\n", r"column id of .*val\.csv, line 1 is empty"),
        ("val.csv", "id,english,de\n1,a,\n", "nothing in the column de"),
        ("val.csv", "id,english,de\n", "no rows"),
        ("val.csv", ",,\n", "no rows"),
        ("val.csv", "\n", "is empty"),
        ("val.tsv", ROWS.to_csv(sep="\t"), "line 2: english is in quotation marks"),
        ("val.tsv", PLAIN_TSV, "give header"),
        ("val.jsonl", LINES + "\n{", "line 6 is not a JSON object"),
        ("val.jsonl", "[" * 100_000, "line 1 is not a JSON object"),
        ("val.jsonl", LINES.replace('"null"', "null"), "line 2 has no text for english"),
        ("val.jsonl", LINES.replace('"null"', '["a"]'), "line 2 has no text for english"),
        ("val.jsonl", LINES.replace("null", r"\ud800"), "line 2"),
        ("val.jsonl", LINES.replace("null", "a " * 1001), "english of .*, line 2 is too long"),
        ("dev.jsonl", LINES, r"There is no .*val\.jsonl"),
    ],
    ids=lambda each: each[:30],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(corpus(tmp_path, {name: content}, format=name.split(".")[1]))


def test_the_stage_tokenises_the_columns(tmp_path, monkeypatch):
    plan = corpus(tmp_path, {"train.csv": CSV, "val.csv": CSV}, format="csv")
    monkeypatch.chdir(tmp_path)
    text.main(plan, machine_of())
    assert plan.splits["val"].text("de").read_text() == "zwölf männer\nna\n007\n1.50\n"


def test_files_of_lines_need_no_pandas():
    script = "import sys, simmt.pipeline.corpus.dataset; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
