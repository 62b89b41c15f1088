"""Damaged files give a sound result or a message. FUZZ_EXAMPLES=20000 searches for longer."""

import gzip
import io
import os
import zipfile
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from simmt.common.errors import InputError
from simmt.common.moses import tokenize
from simmt.common.textfiles import read_lines
from simmt.features.images import load_image
from simmt.pipeline.corpus.aligner import align
from simmt.pipeline.corpus.entities import Entities, Span, parse_annotation, parse_caption
from simmt.pipeline.corpus.image_files import read_image_list
from simmt.pipeline.extraction.own_images import read_box_file
from tests.own_corpus import paint

fuzzed = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)))

CAPTION = b"[/EN#1/people Two men] in [/EN#2/clothing/other T-shirts] at a B &amp; B .\n"
XML = (
    b'<?xml version="1.0" encoding="utf-8"?><annotation><size><width>60</width><height>40</height>'
    b"</size><object><name>1</name><name>2</name><bndbox><xmin>2</xmin><ymin>3</ymin>"
    b"<xmax>20</xmax><ymax>30</ymax></bndbox></object></annotation>"
)
FRAGMENTS = [
    *(bytes([byte]) for byte in b'[]{}<>/\\#&;:,."- \t\r\n\0\xff019'),
    *(b"[/EN#", b"&#", b"&amp;", b"1e999", b"NaN", b"null", b"9" * 4400, b"[" * 3000, b"\\ud800"),
    *(text.encode() for text in ("\u2028", "\ufeff", "\u0301", "İ", "Σ", "²", "\u0663")),
]


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 4))):
        start, cut = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 1, 1, 2, 9]))
        filling = draw(st.sampled_from(FRAGMENTS) | st.binary(min_size=min(cut, 2), max_size=2))
        data = data[:start] + filling + data[start + cut :]
    return data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    for name, data in (("Sentences/7.txt", CAPTION), ("Annotations/7.xml", XML)):
        (folder / name).parent.mkdir()
        (folder / name).write_bytes(data)
    paint(folder / "a.png")
    return folder


def saved(path, data):
    path.write_bytes(data)
    return path


WORDS = st.text(st.characters(exclude_characters="[]"), max_size=8)
TYPES = st.lists(st.sampled_from(["people", "other"]), max_size=2).map(tuple)


@fuzzed
@given(st.lists(st.tuples(st.builds(Span, WORDS, st.integers(0, 10**9), TYPES), WORDS)))
def test_a_written_caption_reads_back(parts):
    line = "".join(f"[{'/'.join((f'/EN#{p.chain}', *p.types))} {p.text}]{s}" for p, s in parts)
    pieces = [piece for phrase, text in parts for piece in (phrase, Span(text))]
    assert parse_caption(line, "here") == [Span(""), *pieces]


@fuzzed
@given(data=damaged(CAPTION))
@example(data=b"[/EN#1/people &amp;&#" + b"9" * 4400 + b";] a")
def test_captions(folder, data):
    path = saved(folder / "Sentences/7.txt", data)
    with suppress(InputError):
        for line in read_lines(path):
            tokens = tokenize("".join(piece.text for piece in parse_caption(line, "")), "en")
            made = align("7", tokens, Entities(folder))
            assert made.matrix().shape == (len(made.boxes), len(tokens))
            assert all(0 <= each.start <= each.end <= len(tokens) for each in made.phrases)


@fuzzed
@given(damaged(XML))
def test_annotations(data):
    with suppress(InputError):
        made = parse_annotation(data, "7.xml")
        for left, top, right, bottom in (box for boxes in made.boxes.values() for box in boxes):
            assert 0 <= left < right <= made.size[0] and 0 <= top < bottom <= made.size[1]


def zipped():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in (("Sentences/7.txt", CAPTION), ("Annotations/7.xml", XML)):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


@fuzzed
@given(data=damaged(zipped()))
def test_archives(folder, data):
    with suppress(InputError):
        entities = Entities(saved(folder / "a.zip", data))
        assert entities.annotation("7") == parse_annotation(XML, "")
        assert entities.captions("7") in ([], [parse_caption(CAPTION.decode().rstrip(), "")])


@fuzzed
@given(data=damaged(b'{"a": [[1, 2, 30.5, 40], [0, 0, 6, 6]], "b.jpg": []}'))
@example(data=b'{"a": [[1, 2, 3, ' + b"9" * 4400 + b"]]}")
@example(data=b'{"a": ' + b"[" * 100_000)
def test_box_files(folder, data):
    with suppress(InputError):
        boxes = read_box_file(saved(folder / "boxes.json", data), {"a": folder / "a.png"})[
            "a"
        ].boxes
        assert (boxes >= 0).all() and (boxes <= [60, 40] * 2).all()
        assert (boxes[:, :2] <= boxes[:, 2:]).all()


@fuzzed
@given(data=damaged(b"1.jpg\nsub/COCO_2.jpg#77\n3\n") | damaged(gzip.compress(b"1\n2\n", mtime=0)))
def test_image_lists(folder, data):
    with suppress(InputError):
        ids = read_image_list(path := saved(folder / "list.txt", data))
        assert len(ids) == sum(bool(line.strip()) for line in read_lines(path))
        assert all(name and "/" not in name for name in ids)


def picture(kind):
    Image.linear_gradient("L").resize((8, 6)).convert("RGB").save(data := io.BytesIO(), kind)
    return data.getvalue()


@fuzzed
@given(data=st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF"]).map(picture).flatmap(damaged))
def test_images(folder, data):
    with suppress(InputError):
        pixels = load_image(saved(folder / "damaged.jpg", data))
        assert (pixels.ndim, pixels.shape[2], pixels.dtype) == (3, 3, "uint8")
