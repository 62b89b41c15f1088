import gzip

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.common import paths
from simmt.pipeline.common.textfiles import write_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.evaluation.outside import outside_outputs


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(paths.text("de", "val"), ["ein hund .", "ja .", "nein .", "grün ."])
    Selection([0, 1, 3], [None] * 3).save(paths.sentences("val"))

    def read(files):
        for name, data in files.items():
            path = paths.OUTSIDE_TRANSLATIONS / "de" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        return list(outside_outputs("de", ["val"], ["nmt"]))

    return read


def test_a_translation_from_another_computer(outputs):
    data = gzip.compress("der\xa0hund  .\r\n\r\nnein .\r\ngru\u0308n .\r\n\r\n".encode("utf-16"))
    (output,) = outputs({"x/val.wait-2.3.txt.gz": data, "x/Thumbs.db": b"", "x/._val": b""})
    assert (output.condition.policy, output.seed) == ("wait-2", 3)
    assert output.lines == ["der hund .", "", "grün ."]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("x/val.full.txt", b"a\nb\nc\n", r"val\.full\.txt has 3 lines but .*val\.txt has 4"),
        ("x/val.full.txt", b"Ein Hund.\n\n\nJa.\n", "looks like raw text"),
        ("x/test.full.txt", b"", "Cannot tell what"),
        ("nmt/val.full.txt", b"", "needs another name"),
    ],
)
def test_refusals(outputs, name, data, message):
    with pytest.raises(InputError, match=message):
        outputs({name: data})
