import gzip
import lzma
import unicodedata
from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import (
    decode,
    read_bytes,
    read_lines,
    read_parallel_lines,
    refuse_lost_lines,
)
from tests.shared import SHARED, needs_shared

LINES = ["Žlutý\tkruh", "", "a\u2028b\x85c"]
TEXT = "\n".join(LINES) + "\n"
FORMS = {
    "plain": TEXT.encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16, big-endian": f"\ufeff{TEXT}".encode("utf-16-be"),
    "utf-16 and crlf in gzip": gzip.compress(TEXT.replace("\n", "\r\n").encode("utf-16")),
    "joined files with boms": b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
    "joined gzip files": b"".join(gzip.compress(f"{line}\n".encode()) for line in LINES),
    "lf and crlf": TEXT.replace("\n", "\r\n", 1).encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "cr, and a final lf": (TEXT[:-1].replace("\n", "\r") + "\n").encode(),
    "cr, and a final crlf": (TEXT.replace("\n", "\r") + "\n").encode(),
    "crlf converted twice": TEXT.replace("\n", "\r\r\n").encode(),
    "no final newline": TEXT[:-1].encode(),
    "trailing blank line": f"{TEXT}\n".encode(),
    "decomposed": unicodedata.normalize("NFD", TEXT).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_lines(tmp_path, form, capsys):
    (tmp_path / "a").write_bytes(FORMS[form])
    assert read_parallel_lines(tmp_path / "a", 3, Path("list")) == LINES
    assert not capsys.readouterr().err


def test_a_file_with_cr_joined_to_one_with_lf_is_named(tmp_path, capsys):
    (tmp_path / "a").write_bytes(b"a\rb\rc\rd\ne\n")
    with pytest.raises(InputError, match="a has 2 lines but list has 5"):
        read_parallel_lines(tmp_path / "a", 5, Path("list"))
    assert "line 1 has a carriage return" in capsys.readouterr().err


def test_a_stray_cr_stays_in_its_sentence_and_is_noticed(tmp_path, capsys):
    (tmp_path / "a").write_bytes(b"a\nb\rc\nd\n")
    assert [line.split() for line in read_lines(tmp_path / "a")] == [["a"], ["b", "c"], ["d"]]
    assert "line 2 has a carriage return" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ok\ngrün".encode("cp1252"), "line 2: not UTF-8"),
        ("ok".encode("utf-16-le"), "NUL"),
        (FORMS["gzip"][:-6], "damaged gzip"),
        (FORMS["gzip"][:-8] + bytes(8), "damaged gzip"),
        (gzip.compress(b"ok", mtime=0)[:12], "damaged gzip"),
        (b"a\r" * 5_000_001 + b"\n", "over 5,000,000 lines"),
        ("ok\nok".encode("utf-16")[:-1], "line 2: not UTF-16"),
        (gzip.compress(b"\n" * 5_000_001), "over 5,000,000 lines"),
        (lzma.compress(b"ok"), "is an archive"),
        (b"ok\n" + b"a" * 10_001, "line 2 is too long"),
        (b"ok\n" + b"a " * 1001, "line 2 is too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_text(tmp_path, content, message):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_lines(tmp_path / "a")


def test_unequal_counts_name_both_files(tmp_path):
    (tmp_path / "a.de").write_bytes(FORMS["plain"])
    with pytest.raises(InputError, match=r"a\.de has 3 lines but list\.txt has 2"):
        read_parallel_lines(tmp_path / "a.de", 2, Path("list.txt"))


def test_an_empty_last_sentence_is_not_a_trailing_blank_line(tmp_path):
    (tmp_path / "a").write_text("\na\n\n\n")
    assert read_parallel_lines(tmp_path / "a", 3, Path("list")) == ["", "a", ""]


def test_the_size_limit_stops_reading(tmp_path):
    (tmp_path / "a").write_bytes(b"a" * 1_000_001)
    with pytest.raises(InputError, match="a holds over 1 MB"):
        read_bytes(tmp_path / "a", 1_000_000)
    # The damage at the end is never reached.
    with pytest.raises(InputError, match=r"a\.gz holds over 1 MB"):
        decode(gzip.compress(b"a" * 5_000_000)[:-9], "a.gz", 1_000_000)


def test_a_blank_last_line_that_makes_up_the_count_is_noticed(tmp_path, capsys):
    (tmp_path / "short").write_text("one\nthree\n\n")
    assert read_parallel_lines(tmp_path / "short", 3, tmp_path / "list") == ["one", "three", ""]
    assert "If a line was lost" in capsys.readouterr().err


@needs_shared
@pytest.mark.parametrize("lang", ["de", "fr", "cs"])
def test_a_lost_line_is_told_from_an_empty_last_sentence(lang):
    source, target = (
        read_lines(SHARED / f"data/multi30k/data/task1/raw/val.{n}.gz") for n in ("en", lang)
    )
    for end in range(1, len(source), 20):
        refuse_lost_lines({"en": source[:end], lang: [*target[: end - 1], ""]})
    with pytest.raises(InputError, match=rf"{lang} seems to have lost a line near line (89|90)\d:"):
        refuse_lost_lines({"en": source, lang: [*target[:899], *target[900:], ""]})
