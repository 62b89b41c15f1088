"""Refusals, and clients that stall or vanish."""

import io
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from PIL import Image
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from simmt.model import TextStream
from simmt.pipeline.tools.server import service
from tests.serving import PATIENCE, eventually, hear, picture_file, running, say

REQUEST = {"text": ["a b c"]}


def begin(server, path, length, start=b""):
    """A request whose body has not all been sent."""
    connection = server.connection()
    headers = {"Content-Length": length, "Content-Type": "application/json"}
    connection.request("POST", path, start, headers)
    return connection


@pytest.fixture
def hold(monkeypatch):
    """Makes a function wait, if its arguments suit, until `go` is set. `calls` counts them."""
    go = threading.Event()

    def hold(owner, name, when=lambda *arguments: True):
        real = getattr(owner, name)

        def held(*arguments, **options):
            if when(*arguments):
                hold.calls += 1
                assert go.wait(PATIENCE)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, held)

    hold.go, hold.calls = go, 0
    yield hold
    go.set()


@pytest.mark.parametrize(("path", "most"), [("/translate", 10**6), ("/pictures", 20 * 10**6)])
def test_a_large_body_is_refused_before_it_is_sent(server, path, most):
    response = begin(server, path, most + 1).getresponse()
    assert response.status == 413 and f"{most:,} bytes" in json.load(response)["detail"]


def test_a_body_of_unstated_length_is_counted(server):
    assert server.ask("/translate", iter([b" " * 600_000] * 2))[0] == 413


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a", "a " * 201], "text 2 is over the limit of 200 words"),
        (["a," * 101], "200 words"),
        (["a" * 2001], "2,000 characters"),
        (["a"] * 2001, "2,000 texts"),
        (["a b c d. " * 2001] * 2, "20,000 words"),
    ],
)
def test_too_much_text_is_refused(server, texts, message):
    status, answer = server.ask("/translate", {"text": texts})
    assert status == 413 and message in answer["detail"]


def test_text_at_the_limit_is_translated(server):
    assert server.ask("/translate", {"text": ["a " * 200 + "\n" + "b " * 200]})[0] == 200


@pytest.mark.parametrize("side", [7300, 10_000, 14_000])
def test_a_small_file_of_many_pixels_is_refused(server, side, recwarn):
    Image.new("1", (side, side)).save(file := io.BytesIO(), "PNG")
    status, answer = server.ask("/pictures", file.getvalue())
    assert status == 413 and "52,000,000 pixels" in answer["detail"]
    assert not [each for each in recwarn if each.category is Image.DecompressionBombWarning]


def test_the_picture_that_was_used_longest_ago_makes_room(models):
    with running(models, pictures=2) as server:
        names = [server.ask("/pictures", picture_file(seed))[1]["id"] for seed in (0, 1, 0, 2)]
        assert [server.ask(f"/pictures/{name}")[0] for name in names] == [200, 404, 200, 200]


def test_a_streams_words_are_counted_across_messages(models):
    with running(models, sentence_words=3, words=8) as server:
        with server.stream() as stream:
            assert all("text" in say(stream, letter) for letter in "aa bb cc\nd e f ")
            assert "limit of 3 words" in say(stream, "g")["detail"]
        with server.stream() as stream:
            assert all("text" in say(stream, "a b c", finish=True) for _ in range(2))
            assert "may have 8 words" in say(stream, "a b c")["detail"]
        with server.stream() as stream, pytest.raises(ConnectionClosedError, match="16000 bytes"):
            say(stream, " " * 16_000)


def test_a_stream_too_many_is_refused_until_one_vanishes(models):
    with running(models, streams=1) as server, server.stream() as first:
        say(first, "a ")
        with server.stream() as second:
            assert hear(second) == {
                "status": 503,
                "detail": "The server is at its limit of 1 open streams. Try again shortly.",
            }
        assert server.ask("/translate", REQUEST)[0] == 200
        first.send('{"text": "b c d e f g h "}')
        first.socket.shutdown(socket.SHUT_RDWR)
        eventually(lambda: server.ask("/health")[1]["streams"] == 0)
        with server.stream() as third:
            assert say(third, "a b", finish=True)["text"]


def test_silent_clients_are_sent_away(models):
    with running(models, idle_seconds=0.2) as server, server.stream() as stream:
        assert begin(server, "/translate", 100, b"{").getresponse().status == 408
        assert hear(stream)["status"] == 408
        assert server.ask("/health")[1]["streams"] == 0


def test_a_client_that_stops_reading_loses_its_place(models):
    with running(models, idle_seconds=1) as server, socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        deaf.connect(("127.0.0.1", server.port))
        deaf.sendall(
            b"GET /stream HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\n"
            b"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
        )
        eventually(lambda: server.service.streams.taken)
        deaf.setblocking(False)
        empty_messages, unsent = b"\x81\x82\0\0\0\0{}" * 500, b""

        def is_dropped():
            nonlocal unsent
            unsent = unsent or empty_messages
            with suppress(OSError):
                unsent = unsent[deaf.send(unsent) :]
            return not server.service.streams.taken

        eventually(is_dropped)
        assert server.ask("/translate", REQUEST)[0] == 200


def test_stalled_and_vanished_requests_take_no_place(models):
    with running(models, batches=1, detections=1) as server:
        stalled = [begin(server, path, 100, b"{") for path in ("/translate", "/pictures") * 25]
        assert server.ask("/translate", REQUEST)[0] == 200
        assert server.ask("/pictures", picture_file())[0] == 200
        for connection in stalled:
            connection.close()
        assert server.ask("/health")[0] == 200


def test_slow_work_holds_up_no_stream_and_its_queue_is_bounded(models, hold):
    hold(models[1].translator, "translate")
    hold(service, "look_at")
    hold(TextStream, "push", lambda stream, word: word == "slow ")
    asked = [("/translate", REQUEST), ("/pictures", picture_file())]
    with running(models, batches=1, detections=1) as server, ThreadPoolExecutor() as clients:
        with server.stream() as slow, server.stream() as quick:
            waiting = [clients.submit(server.ask, *each) for each in asked]
            slow.send('{"text": "slow "}')
            eventually(lambda: hold.calls == 3)
            assert say(quick, "a b c", finish=True)["text"]
            assert [server.ask(*each)[0] for each in asked] == [503, 503]
            hold.go.set()
            assert hear(slow)["read"] == ["slow"]
        assert [each.result()[0] for each in waiting] == [200, 200]


def test_the_rest_of_a_vanished_clients_request_is_not_translated(server, models, hold):
    hold(models[1].translator, "translate")
    body = json.dumps({"text": ["a"] * 1000}).encode()
    connection = begin(server, "/translate", len(body), body)
    eventually(lambda: hold.calls)
    connection.close()
    server.ask("/health")
    hold.go.set()
    eventually(lambda: not server.service.batches.taken)
    assert hold.calls == 1


def test_other_sites_pages_and_names_are_refused(models):
    """The names are only headers: every request goes to the test's own server."""
    with running(models, allowed_names=["Proxy.test"]) as server:
        own = server.url.rstrip("/")
        for headers, status in [
            ({"Origin": own}, 200),
            ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
            ({"Host": "proxy.test"}, 200),
            ({"Origin": "https://proxy.test"}, 200),
            ({"Origin": "https://other.test"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "other.test", "Origin": "http://other.test"}, 403),
        ]:
            assert server.ask("/translate", REQUEST, **headers)[0] == status, headers
        with pytest.raises(InvalidStatus, match="403"), server.stream("https://other.test"):
            pass
