import gzip
import json
import shutil
import tracemalloc

import pytest

from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus import aligner
from simmt.pipeline.corpus.aligner import align, align_file
from simmt.pipeline.corpus.alignment import boxes_by_image, read_alignments
from simmt.pipeline.corpus.entities import Annotation, Entities, parse_annotation, parse_caption
from simmt.pipeline.corpus.multi30k import Multi30k
from tests.shared import SHARED, needs_shared

COUNTED = ("phrases", "phrases_with_boxes", "boxes", "boxes_by_phrase", "sentences_without_boxes")
COUNTS = {  # then the sentences with exactly one box, and the most boxes
    "train": (99_287, 80_937, 122_197, 126_244, 157, 1_514, 47),
    "val": (3_476, 2_834, 4_293, 4_440, 3, 62, 30),
    "test_2016_flickr": (3_414, 2_836, 4_236, 4_377, 3, 50, 27),
}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    entities = Entities(SHARED / "data/flickr30k-entities.zip")
    dataset = Multi30k(SHARED / "data/multi30k")

    def aligned(stem):
        lines = read_lines(SHARED / f"reference/moses/{stem}.en.gz")
        out = tmp_path_factory.mktemp("aligned") / "a.jsonl"
        return align_file(out, dataset.image_ids(stem), lines, entities, stem), read_alignments(out)

    return aligned


@needs_shared
@pytest.mark.parametrize(
    "stem", [pytest.param(stem, marks=[pytest.mark.long] * (stem == "train")) for stem in COUNTS]
)
def test_every_sentence_matches_with_the_known_counts(real, stem):
    counts, alignments = real(stem)
    sizes = [len(each.boxes) for each in alignments]
    assert counts["unmatched_sentences"] == 0
    assert (*(counts[name] for name in COUNTED), sizes.count(1), max(sizes)) == COUNTS[stem]


@needs_shared
def test_val_equals_the_reference(real):
    with gzip.open(SHARED / "reference/alignments/val.jsonl.gz") as file:
        references = [json.loads(line) for line in file]
    for made, reference in zip(real("val")[1], references, strict=True):
        assert (made.image, made.tokens) == (reference["image"], reference["tokens"])
        for links, boxes in zip(made.links, reference["token_boxes"], strict=True):
            assert boxes is None or sorted(made.boxes[i] for i in links) == sorted(boxes)


def box(names, left):
    tags = "".join(f"<name>{name}</name>" for name in names)
    corners = f"<xmin>{left}</xmin><ymin>1</ymin><xmax>{left + 9}</xmax><ymax>20</ymax>"
    return f"<object>{tags}<bndbox>{corners}</bndbox></object>"


SIZE = "<annotation><size><width>100</width><height>50</height></size>"
XML = (
    f"{SIZE}{box([1], 1)}{box([1, 2], 31)}{box([4], 61)}"
    "<object><name>3</name><nobndbox>0</nobndbox><scene>1</scene></object></annotation>"
)
CAPTIONS = (
    "[/EN#4/animals A dog] .\n"
    "[/EN#1/people Two men] in [/EN#2/clothing/other T-shirts] are n't "
    "at [/EN#3/scene the B & B] , [/EN#0/notvisual it] seems .\n"
)
TOKENS = tokenize("Two men in T-shirts aren't at the B&amp;B, it seems.", "en")


@pytest.fixture(params=["folder", "zip", "folder with the zip"])
def entities(tmp_path, request):
    folder = tmp_path / "all" / "inner"
    for name, text in (("Sentences/7.txt", CAPTIONS), ("Annotations/7.xml", XML)):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    if request.param == "folder":
        return Entities(folder)
    shutil.make_archive(tmp_path / "annotations", "zip", tmp_path / "all")
    return Entities(tmp_path / "annotations.zip" if request.param == "zip" else tmp_path)


def test_phrases_carry_over_to_moses_tokens(entities):
    made = align("7", TOKENS, entities)
    assert made.boxes == [[0, 0, 10, 20], [30, 0, 40, 20]]
    assert made.matrix()[:, :7].tolist() == [
        [0.5, 0.5, 0, 0, 0, 0, 0],
        [0.5, 0.5, 0, 1, 1, 1, 0],
    ]
    assert not made.matrix()[:, 7:].any()
    assert [" ".join(TOKENS[each.start : each.end]) for each in made.phrases] == [
        "two men",
        "t @-@ shirts",
        "the b &amp; amp ; b",
        "it",
    ]
    assert made.phrases[1].types == ["clothing", "other"]


def test_other_sentences_are_named_and_never_guessed(entities, tmp_path, capsys):
    lines = ["a dog", "a dogs", "a dog", " ".join(TOKENS)]
    counts = align_file(tmp_path / "a.jsonl", ["7", "7", "8", "7"], lines, entities, "val")
    made = read_alignments(tmp_path / "a.jsonl")
    assert [len(each.boxes) for each in made] == [1, 0, 0, 2]
    assert counts["unmatched_sentences"] == 2
    assert "line 2 (7), line 3 (8)" in capsys.readouterr().err
    assert [box[0] for box in boxes_by_image(made)["7"]] == [60, 0, 30]
    assert made[3] == align("7", TOKENS, entities)


def test_aligning_holds_one_sentence_and_reading_shares_what_repeats(tmp_path):
    for name, text in (("Sentences/7.txt", CAPTIONS), ("Annotations/7.xml", XML)):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    given = tmp_path / "a.jsonl", ["7"] * 500, [" ".join(TOKENS)] * 500, Entities(tmp_path), "val"
    align_file(*given)  # imports, which are not to be counted
    tracemalloc.start()
    try:
        align_file(*given)
        writing = tracemalloc.get_traced_memory()[1]
        made = read_alignments(tmp_path / "a.jsonl")
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert writing < 600_000
    assert held / len(made) < 2000


def corners(*values):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), values, strict=True)
    inner = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
    return f"{SIZE}<object><name>1</name><bndbox>{inner}</bndbox></object></annotation>"


@pytest.mark.parametrize(
    ("given", "box"),
    [
        ((30, 20, 11, 6), (10, 5, 30, 20)),
        ((-5, 0, 130, 51), (0, 0, 100, 50)),
        ((7, 7, 7, 7), (6, 6, 7, 7)),
        (("11.0", " 6 ", 30.5, 20), (10, 5, 30.5, 20)),
    ],
    ids=["swapped", "partly outside", "one pixel", "decimals"],
)
def test_odd_boxes(given, box):
    assert parse_annotation(corners(*given).encode(), "7.xml").boxes == {1: [box]}


def test_an_image_may_have_no_boxes():
    bare = f"{SIZE}</annotation>"
    assert parse_annotation(bare.encode(), "7.xml") == Annotation((100, 50), {})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_xml_saved_in_another_encoding_than_it_declares(encoding):
    saved = f'\r\n<?xml version="1.0" encoding="UTF-8"?>\r\n{XML}'.encode(encoding)
    assert parse_annotation(saved, "7.xml") == parse_annotation(XML.encode(), "7.xml")


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (XML[:-5], "not valid XML"),
        ('<!DOCTYPE a [<!ENTITY e "1">]>' + XML, "not valid XML"),
        (XML.replace(">31<", ">nan<"), "<xmin> is 'nan'"),
        (XML.replace(">100<", ">0<"), "size is 0x50"),
        (XML.replace(">4<", ">dog<"), "chain numbers"),
        (XML.replace("<name>4</name>", ""), "chain numbers"),
        pytest.param(XML.replace(">4<", f">{'4' * 5000}<"), "chain numbers", id="long name"),
        (corners(101, 1, 120, 9), "outside the 100x50 image"),
        (corners(0, 0, 0, 0), "outside the 100x50 image"),
    ],
)
def test_bad_annotations(xml, message):
    with pytest.raises(InputError, match=f"7.xml.*{message}"):
        parse_annotation(xml.encode(), "7.xml")


def test_workers_give_the_same_file_and_the_same_errors(tmp_path, monkeypatch):
    for name, text in {"7.txt": CAPTIONS, "8.txt": CAPTIONS, "7.xml": XML, "8.xml": "<"}.items():
        folder = tmp_path / ("Sentences" if name.endswith("txt") else "Annotations")
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    monkeypatch.setattr(aligner, "SENTENCES_A_WORKER", 1)
    monkeypatch.setattr(aligner, "SENTENCES_A_CHUNK", 1)
    lines, made = [" ".join(TOKENS), "no caption", "a dog ."], []
    for workers in "12":
        monkeypatch.setenv("SIMMT_WORKERS", workers)
        counts = align_file(out := tmp_path / "out", ["7"] * 3, lines, Entities(tmp_path), "x")
        made.append((counts, out.read_bytes()))
        with pytest.raises(InputError, match=r"8\.xml is not valid XML"):
            align_file(out, ["7", "7", "8"], lines, Entities(tmp_path), "x")
    assert made[0] == made[1] and counts["unmatched_sentences"] == 1


def test_entities_are_refused_in_utf16_without_a_mark_too():
    with pytest.raises(InputError, match="EntitiesForbidden"):
        parse_annotation(('<!DOCTYPE a [<!ENTITY e "1">]>' + XML).encode("utf-16-le"), "7.xml")


def test_a_broken_phrase_and_a_wrong_path(tmp_path):
    with pytest.raises(InputError, match="line 2: a phrase is broken"):
        parse_caption("[/EN#1/people A man walks", "line 2")
    with pytest.raises(InputError, match="not Flickr30k Entities"):
        Entities(tmp_path)


def test_numbered_phrases_are_the_same_phrases():
    plain = "[/EN#2/clothing 帽子]の[/EN#1/people 少年]が 10:30 に走る"
    numbered = plain.replace("[/EN#2", "2:[/EN#2").replace("[/EN#1", "11:[/EN#1")
    assert parse_caption(numbered, "7.txt") == parse_caption(plain, "7.txt")


@pytest.mark.parametrize(("image", "cause"), [("7", "a caption of its"), ("8", "Sentences/8.txt")])
def test_matching_nothing_fails_and_keeps_the_last_output(entities, tmp_path, image, cause):
    (out := tmp_path / "a.jsonl").write_text("before")
    with pytest.raises(InputError, match=f"No sentence of val matches.*{cause}"):
        align_file(out, [image], ["ein hund"], entities, "val")
    assert out.read_text() == "before"
