import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from benchmarks import serving
from simmt.pipeline.tools.server.running import listen
from tests.own_corpus import simmt
from tests.serving import PATIENCE, Client, picture_file, save_seeing_model, say
from tests.stores import save_model


def test_it_serves_on_loopback_and_stops_with_a_stream_open(tmp_path):
    (tmp_path / "scene.png").write_bytes(picture_file())
    command = [sys.executable, "-c", "from simmt.pipeline.cli import main; main()", "serve"]
    command += [save_model(tmp_path / "nmt"), "--port=0", "--max-streams=3", "--samples", tmp_path]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            address = urlsplit(run.stdout.readline())
            server = Client(address.port)
            assert address.hostname == "127.0.0.1"
            assert server.ask("/samples/0") == (200, picture_file())
            assert server.ask("/about")[1]["limits"]["streams"] == 3
            with server.stream(wait_k=1) as stream:
                assert say(stream, "A b ")["text"]
                run.terminate()
                assert run.wait(PATIENCE) > 128
        finally:
            run.kill()
        assert "Traceback" not in run.stderr.read()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere --port 0", "nowhere is not a model"),
        ("nmt --port 0 --samples nmt", "nmt holds no pictures"),
        ("nmt --port {taken}", "(Address already in use). Give another --port"),
    ],
)
def test_what_stops_it_from_starting_is_explained(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(tmp_path / "nmt")
    with listen("127.0.0.1", 0) as ours:
        done = simmt("serve", *arguments.format(taken=ours.getsockname()[1]).split())
    assert message in done.failure and not done.out


def test_the_benchmark_times_every_word(tmp_path):
    options = serving.parse_options(["--streams=3", "--pace=50", "--seconds=0.2", "--attention"])
    found = serving.measure(save_seeing_model(tmp_path / "mmt"), False, ["A b c d e."], options)
    source, target = found["source_words"], found["target_words"]
    assert source["count"] == 30 and target["count"] > 0
    assert 0 < source["median_ms"] <= source["p95_ms"] <= source["longest_ms"]
