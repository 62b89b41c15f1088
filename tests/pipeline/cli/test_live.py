"""`simmt translate` on a pipe."""

import gzip
import io
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import arriving_lines
from simmt.model import TextTranslator
from tests.own_corpus import simmt
from tests.stores import BUTD, save_model, save_store

PATIENCE = 120  # seconds, only so that a fault cannot hang the tests
TEXT = "A b, c! D e\n\nf Zoë g.\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(Path("nmt")), save_model(Path("mmt"), BUTD), save_store(Path("store.h5"))


def started(*options):
    command = [sys.executable, "-c", "from simmt.pipeline.cli import main; main()", "translate"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    return subprocess.Popen([*command, "nmt", "--wait-k", "1", *options], **pipes)


def answer(process, sent, expected):
    """Standard input stays open meanwhile."""
    process.stdin.write(sent.encode())
    found = b""
    while len(found) < len(expected.encode()):
        assert select.select([process.stdout], [], [], PATIENCE)[0], f"only {found} came"
        found += (part := os.read(process.stdout.fileno(), 4096))
        assert part
    assert found.decode() == expected


def test_live_prints_words_before_the_line_ends():
    stream = TextTranslator.load("nmt").stream(1)
    with started("--live") as process:
        for fragment in ("A ", "b c", " d\n", "e "):
            expected = "".join(stream.push(fragment))
            assert expected.strip()
            answer(process, fragment, expected)
        assert process.communicate()[0].decode() == "".join(stream.finish()) + "\n"
    assert process.returncode == 0


def test_each_line_is_answered_as_it_arrives():
    first, second = TextTranslator.load("nmt").translate(["A b.", "C d e"], 1)
    with started() as process:
        answer(process, "A b.\nC d", f"{first.text}\n")
        answer(process, " e\n", f"{second.text}\n")
        assert process.communicate()[0] == b""


@pytest.mark.parametrize(
    "command", ["nmt", "nmt --tokens --wait-k 2", "mmt --features store.h5 --images list.txt"]
)
def test_live_prints_what_a_batch_prints(command):
    Path("list.txt").write_text("2.jpg\n0.jpg\n1.jpg\n")
    whole = simmt("translate", *command.split(), stdin=TEXT.encode()).out
    assert whole.count("\n") == 3
    assert simmt("translate", *command.split(), "--live", stdin=TEXT.encode()).out == whole


@pytest.mark.parametrize("options", ["", "--tokens"])
def test_live_reads_tokens_and_refuses_subwords_as_a_batch_does(options):
    command, typed = f"translate nmt --wait-k 2 {options}".split(), b"a &apos;s b @-@ c .\n"
    assert (
        simmt(*command, "--live", stdin=typed).out
        == simmt(*command, "--tokenised", stdin=typed).out
    )
    for live in ([], ["--live"]):
        assert "line 2: " in (said := simmt(*command, *live, stdin=b"a\nb@@ c\n").failure)
        assert "split into subwords" in said


@pytest.mark.parametrize(
    ("command", "stdin", "message"),
    [
        ("nmt --beam 2", b"", "Remove --beam or --live"),
        ("nmt --tokenised", b"", "Remove --tokenised or --live"),
        ("nmt", b"a\n" + b"b" * 10_001, "line 2: A sentence may have 10,000"),
        ("mmt --features store.h5 --images list.txt", b"a\nb\n", "no image for line 2"),
    ],
    ids=["beam", "tokenised", "long", "list"],
)
def test_what_live_cannot_do_is_explained(command, stdin, message):
    Path("list.txt").write_text("2.jpg\n")
    assert message in simmt("translate", *command.split(), "--live", stdin=stdin).failure


class Pipe(io.RawIOBase):
    def __init__(self, parts):
        self.parts = iter(parts)

    def readable(self):
        return True

    def readinto(self, buffer):
        part = next(self.parts, b"")
        buffer[: len(part)] = part
        return len(part)


def arriving(parts):
    return list(arriving_lines(io.BufferedReader(Pipe(parts)), "pipe"))


@pytest.mark.parametrize(
    "data",
    [
        "\ufeffZoe\u0308\r\n\r\nb".encode(),
        "Zoë\r\rb\r".encode(),
        "Zoë\n\nb\n".encode("utf-16"),
        gzip.compress("Zoë\n\nb\n".encode(), mtime=0),
    ],
    ids=["windows", "mac", "utf-16", "gzip"],
)
def test_a_pipe_is_read_as_a_file_is(data):
    batches = arriving(bytes([byte]) for byte in data)
    assert [line for _, lines in batches for line in lines] == ["Zoë", "", "b"]


def test_a_stray_cr_in_a_pipe_adds_no_line():
    assert arriving([b"a\n", b"b\rc\n"]) == [(1, ["a"]), (2, ["b\rc"])]


def test_lines_that_arrive_together_are_one_batch():
    assert arriving([b"a\nb\nc", b"\n"]) == [(1, ["a", "b"]), (3, ["c"])]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([b"a\n", b"b\n\xe9\n"], "line 3: not UTF-8"),
        ([b"a\n", b"b\0"], "holds NUL bytes"),
        (iter(lambda: b"x" * 1000, None), "line 1 is too long"),
    ],
)
def test_a_bad_line_of_a_pipe_is_named(parts, message):
    with pytest.raises(InputError, match=message):
        arriving(parts)
