import gzip
import unicodedata
from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.common.textfiles import read_lines, read_parallel_lines

LINES = ["Žlutý\tkruh", "", "a\u2028b\x85c"]
TEXT = "\n".join(LINES) + "\n"
FORMS = {
    "plain": TEXT.encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no final newline": TEXT[:-1].encode(),
    "trailing blank line": f"{TEXT}\n".encode(),
    "decomposed": unicodedata.normalize("NFD", TEXT).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_lines(tmp_path, form):
    (tmp_path / "a").write_bytes(FORMS[form])
    assert read_parallel_lines(tmp_path / "a", 3, Path("list")) == LINES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ok\ngrün".encode("cp1252"), "line 2: not UTF-8"),
        ("ok".encode("utf-16-le"), "NUL"),
        (FORMS["gzip"][:-6], "damaged gzip"),
    ],
)
def test_unreadable_text(tmp_path, content, message):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_lines(tmp_path / "a")


def test_unequal_counts_name_both_files(tmp_path):
    (tmp_path / "a.de").write_bytes(FORMS["plain"])
    with pytest.raises(InputError, match=r"a\.de has 3 lines but list\.txt has 2"):
        read_parallel_lines(tmp_path / "a.de", 2, Path("list.txt"))
