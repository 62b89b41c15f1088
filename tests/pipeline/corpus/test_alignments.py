import gzip
import json
import shutil

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.common.textfiles import read_lines
from simmt.pipeline.corpus.aligner import align, align_all, coverage
from simmt.pipeline.corpus.alignment import boxes_by_image, read_alignments, write_alignments
from simmt.pipeline.corpus.entities import Entities, parse_annotation, parse_caption
from simmt.pipeline.corpus.moses import tokenize
from simmt.pipeline.corpus.multi30k import Multi30k
from tests.shared import SHARED, needs_shared

COUNTED = ("phrases", "phrases_with_boxes", "boxes", "boxes_by_phrase", "sentences_without_boxes")
COUNTS = {  # then the sentences with exactly one box, and the most boxes
    "train": (99_287, 80_937, 122_197, 126_244, 157, 1_514, 47),
    "val": (3_476, 2_834, 4_293, 4_440, 3, 62, 30),
    "test_2016_flickr": (3_414, 2_836, 4_236, 4_377, 3, 50, 27),
}


@pytest.fixture(scope="module")
def real():
    entities = Entities(SHARED / "data/flickr30k-entities.zip")
    dataset = Multi30k(SHARED / "data/multi30k")

    def aligned(stem):
        lines = read_lines(SHARED / f"reference/moses/{stem}.en.gz")
        return align_all(dataset.image_ids(stem), [s.split() for s in lines], entities, stem)

    return aligned


@needs_shared
@pytest.mark.parametrize("stem", COUNTS)
def test_every_sentence_matches_with_the_known_counts(real, stem):
    alignments = real(stem)
    counts, sizes = coverage(alignments), [len(each.boxes) for each in alignments]
    assert counts["unmatched_sentences"] == 0
    assert (*(counts[name] for name in COUNTED), sizes.count(1), max(sizes)) == COUNTS[stem]


@needs_shared
def test_val_equals_the_reference(real):
    with gzip.open(SHARED / "reference/alignments/val.jsonl.gz") as file:
        references = [json.loads(line) for line in file]
    for made, reference in zip(real("val"), references, strict=True):
        assert (made.image, made.tokens) == (reference["image"], reference["tokens"])
        for links, boxes in zip(made.links, reference["token_boxes"], strict=True):
            assert boxes is None or sorted(made.boxes[i] for i in links) == sorted(boxes)


def box(names, left):
    tags = "".join(f"<name>{name}</name>" for name in names)
    corners = f"<xmin>{left}</xmin><ymin>1</ymin><xmax>{left + 9}</xmax><ymax>20</ymax>"
    return f"<object>{tags}<bndbox>{corners}</bndbox></object>"


XML = (
    "<annotation><size><width>100</width><height>50</height></size>"
    f"{box([1], 1)}{box([1, 2], 31)}{box([4], 61)}"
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
    sentences = [["a", "dog"], ["a", "dogs"], ["a", "dog"], TOKENS]
    made = align_all(["7", "7", "8", "7"], sentences, entities, "val")
    assert [len(each.boxes) for each in made] == [1, 0, 0, 2]
    assert coverage(made)["unmatched_sentences"] == 2
    assert "line 2 (7), line 3 (8)" in capsys.readouterr().err
    assert [box[0] for box in boxes_by_image(made)["7"]] == [60, 0, 30]
    write_alignments(tmp_path / "a.jsonl", made)
    assert read_alignments(tmp_path / "a.jsonl") == made


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (XML[:-5], "not valid XML"),
        ('<!DOCTYPE a [<!ENTITY e "1">]>' + XML, "not valid XML"),
        (XML.replace(">31<", ">nan<"), "<xmin> is 'nan'"),
        (XML.replace(">100<", ">0<"), "size is 0x50"),
        (XML.replace(">4<", ">dog<"), "chain numbers"),
    ],
)
def test_bad_annotations(xml, message):
    with pytest.raises(InputError, match=f"7.xml.*{message}"):
        parse_annotation(xml.encode(), "7.xml")


def test_a_broken_phrase_and_a_wrong_path(tmp_path):
    with pytest.raises(InputError, match="line 2: a phrase is broken"):
        parse_caption("[/EN#1/people A man walks", "line 2")
    with pytest.raises(InputError, match="not Flickr30k Entities"):
        Entities(tmp_path)
