"""The routes of a campaign. All judgements here are scripted."""

import json
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException
from threading import Barrier
from types import SimpleNamespace

import pytest

from simmt.pipeline.tools.assessment import database
from simmt.pipeline.tools.server.running import address_of
from tests.campaigns import create, make_workspace, query, serving_campaign, serving_process
from tests.serving import PATIENCE, eventually

SCORES = "SELECT assessor, position, score FROM items WHERE score IS NOT NULL"


@pytest.fixture
def root(tmp_path):
    return make_workspace(tmp_path)


@pytest.fixture
def served(root):
    with serving_campaign(file := create(root, "--segments=6")) as (client, links):
        yield file, client, links


def send(client, link, position, score, **more):
    return client.ask(f"{link}/scores", {"position": position, "score": score, **more})


def work_through(client, link, name, acknowledged):
    state = client.ask(f"{link}/state")[1]
    while due := state["due"]:
        score = (7 * due["position"] + int(name.rpartition("-")[2])) % 101
        status, state = send(client, link, due["position"], score)
        assert status == 200
        acknowledged.append((name, due["position"], score))


def test_twenty_assessors_work_at_once(root):
    file, acknowledged, start = create(root, assessors=20), [], Barrier(21)
    with serving_campaign(file) as (client, links), ThreadPoolExecutor(21) as pool:

        def visit(name):
            start.wait(PATIENCE)
            if name == "(organiser)":
                assert client.ask(links[name])[0] == 200
            else:
                work_through(client, links[name], name, acknowledged)

        list(pool.map(visit, links))
    assert len(acknowledged) == query(file, "SELECT count(*) FROM items")[0][0] > 200
    assert sorted(query(file, SCORES)) == sorted(acknowledged)


def test_acknowledged_judgements_survive_a_kill(root):
    file, acknowledged = create(root, "--times=4", assessors=4), []
    names = [f"scripted-{number}" for number in range(1, 5)]
    with serving_process(file) as (client, links, process), ThreadPoolExecutor(4) as pool:

        def work_until_killed(name):
            with suppress(OSError, HTTPException, json.JSONDecodeError):
                work_through(client, links[name], name, acknowledged)

        working = pool.map(work_until_killed, names)
        eventually(lambda: len(acknowledged) >= 30)
        process.send_signal(signal.SIGKILL)
        list(working)
        assert process.wait() == -signal.SIGKILL

    with serving_campaign(file) as (client, same_links):
        states = [client.ask(f"{links[name]}/state")[1] for name in names]
    stored = query(file, SCORES)
    assert same_links == links and set(acknowledged) <= set(stored)
    assert sum(state["due"]["position"] - 1 for state in states) == len(stored)
    assert query(file, "PRAGMA integrity_check") == [("ok",)]


def test_a_link_opens_nobody_elses_work(served):
    file, client, links = served
    own, other, organiser = (links[n] for n in ("scripted-1", "scripted-2", "(organiser)"))
    before = client.ask(f"{other}/state")
    assert send(client, own, 1, 40)[0] == 200
    assert send(client, own, 2, 40, assessor="scripted-2")[0] == 422
    assert query(file, SCORES) == [("scripted-1", 1, 40)] and client.ask(f"{other}/state") == before

    for wrong in (own[:-1], "/assess/scripted-2", "/assess/%C3%A9", f"/assess/{organiser[10:]}"):
        answers = [client.ask(wrong + path) for path in ("", "/state", "/pictures/1")]
        assert {status for status, _ in [*answers, send(client, wrong, 1, 1)]} == {404}
        assert b"This link is not known" in answers[0][1]
    for path in ("", "/judgements.csv"):
        assert client.ask(own.replace("assess", "organise") + path)[0] == 404
        assert client.ask(organiser + path)[0] == 200
    seen = str([client.ask(path) for path in ("/", own, f"{own}/state")])
    assert not any(word in seen for word in ("scripted-2", other[8:], organiser[10:]))


def test_nothing_that_an_assessor_gets_tells_a_system_or_a_control(served):
    _, client, links = served
    link = links["scripted-1"]
    state = client.ask(f"{link}/state")[1]
    assert client.ask(f"{link}/pictures/2")[0] == 404
    while due := state["due"]:
        assert set(state) == {"judged", "total", "previous", "due"}
        assert set(due) == {"position", "source", "text", "has_picture", "score"}
        assert client.ask(f"{link}/pictures/{due['position']}")[1].startswith(b"\xff\xd8")
        state = send(client, link, due["position"], 1)[1]
    assert state["judged"] == state["total"] > 10


def test_a_score_may_be_sent_again_and_only_the_last_be_corrected(served):
    file, client, links = served
    steps = [
        *((1, 10, False, 200), (1, 10, False, 200), (1, 11, False, 409), (3, 30, False, 409)),
        *((2, 20, False, 200), (2, 21, True, 200), (1, 12, True, 409), (999, 1, False, 409)),
        *((4, 40, True, 409), (3, 30, True, 200)),  # the first try at 3 never arrived
    ]
    for position, score, is_correction, status in steps:
        answer = send(client, links["scripted-1"], position, score, is_correction=is_correction)
        assert answer[0] == status
    assert query(file, SCORES) == [
        ("scripted-1", 1, 10),
        ("scripted-1", 2, 21),
        ("scripted-1", 3, 30),
    ]


def test_what_is_no_score_is_refused(served):
    file, client, links = served
    for score in (-1, 101, 5.5, "5", None, True):
        status, answer = send(client, links["scripted-1"], 1, score)
        assert status == 422 and "The field 'score' is wrong" in answer["detail"]
    assert send(client, links["scripted-1"], 1, 5, note="x" * 2000)[0] == 413
    assert query(file, SCORES) == []


def test_a_score_that_cannot_be_stored_is_not_acknowledged(root, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0)
    with serving_campaign(file := create(root, "--segments=6")) as (client, links):
        with closing(sqlite3.connect(file)) as reader:
            reader.executescript("BEGIN; SELECT count(*) FROM items")  # so the commit fails
            status, answer = send(client, links["scripted-1"], 1, 5)
        assert status == 503 and "Try again" in answer["detail"]
        assert client.ask(links["scripted-1"] + "/state")[1]["judged"] == 0
        assert send(client, links["scripted-1"], 1, 6)[0] == 200
    assert query(file, SCORES) == [("scripted-1", 1, 6)]


@pytest.mark.parametrize(("host", "name"), [("0.0.0.0", socket.gethostname()), ("::1", "[::1]")])
def test_links_name_an_address_that_a_browser_can_open(host, name):
    assert address_of(SimpleNamespace(getsockname=lambda: (host, 80))) == f"http://{name}:80/"
