"""A made-up evaluated workspace, campaigns of it, and scripted assessors.

Every judgement here comes from a script. No person gave any of them.
"""

import json
import sqlite3
import subprocess
import sys
import threading
from contextlib import chdir, closing, contextmanager
from itertools import product
from urllib.parse import urlsplit

from simmt.common.atomic import write_json
from simmt.common.textfiles import write_lines
from simmt.model.text.reader import words_of
from simmt.model.text.recaser import Recaser
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import paths
from simmt.pipeline.tools.assessment.campaign import Campaign
from simmt.pipeline.tools.server.assessment import LIMITS, make_assessment_app
from simmt.pipeline.tools.server.running import guarded_server, listen
from tests.own_corpus import simmt
from tests.serving import Client, eventually, picture_file

NOUNS = {"dog": "Hund", "man": "Mann", "bird": "Vogel", "fox": "Fuchs", "bear": "Bär"}
VERBS = {"runs": "rennt", "sleeps": "schläft", "sings": "singt", "waits": "wartet"}
PLACES = {"in the park": "im Park", "at the lake": "am See", "on grass": "auf Gras"}
SOURCES = [f"A {' '.join(words)}." for words in product(NOUNS, VERBS, PLACES)]
REFERENCES = [
    f"Ein {' '.join(words)}." for words in product(NOUNS.values(), VERBS.values(), PLACES.values())
]
TOKENS = [line.lower().replace(".", " .") for line in REFERENCES]
FIRST_LINE = 3  # the two before it have no picture, and are dropped
# By system, feature set, seed and regions. The outside system equals mmt on every other line.
OUTPUTS = {
    ("nmt", "none", 1, "none"): [line.replace("ein ", "kein ") for line in TOKENS],
    ("nmt", "none", 2, "none"): [line.replace("ein ", "mein ") for line in TOKENS],
    ("nmt-masked", "none", 1, "none"): ["ein ."] * len(TOKENS),
    ("mmt", "f", 1, "gold"): ["gold ."] * len(TOKENS),
    ("mmt", "f", 1, "detected"): TOKENS,
    ("My rival", "none", 1, "none"): [
        line.replace("ein ", "der ") if row % 2 else line for row, line in enumerate(TOKENS)
    ],
}
SYSTEMS = ["mmt-f-1", "My rival-1", "nmt-1"]  # best first


def make_workspace(root, has_pictures=True):
    params = {"version": 1, "langs": ["de"], "seeds": [1, 2]}
    params["corpus"] = {"splits": {name: name for name in ("train", "val", "test")}}
    write_json(root / "params.yaml", params)
    rows = range(FIRST_LINE - 1, len(SOURCES))
    images = [f"scene{row}" if has_pictures else None for row in rows]
    Selection(list(rows), images).save(root / paths.sentences("test"))
    (root / "data/images").mkdir()
    for row in rows if has_pictures else ():
        (root / f"data/images/scene{row}.png").write_bytes(picture_file(row, (20 + row, 40)))

    write_lines(root / paths.raw_text("en", "test"), SOURCES)
    write_lines(root / paths.text("en", "test"), (s.lower().replace(".", " .") for s in SOURCES))
    write_lines(root / paths.text("de", "test"), TOKENS)
    Recaser.learn([], [words_of(line, "de") for line in REFERENCES]).save(
        root / paths.recaser("de")
    )

    folder = root / paths.evaluation("de")
    scores, models = ["system,features,lang,seed,split,policy,regions,metric,value"], {}
    for (system, features, seed, regions), lines in OUTPUTS.items():
        name = paths.model_name(system, None if features == "none" else features, seed)
        write_lines(folder / name / f"test/full.{regions}/translation.txt", lines[rows.start :])
        scores += [
            f"{system},{features},de,{seed},{s},full,{regions},bleu,1" for s in ("val", "test")
        ]
        mask = "colours" if "masked" in system else None
        models[name] = {"system": system, "features": features, "training": {"mask": mask}}
        models[name] |= {"parameters": 1, "network": {}, "provenance": None}
    write_lines(folder / "scores.csv", scores)
    write_json(folder / "about.json", {"signatures": {}, "sentences": {}, "models": models})
    return root


def assess(root, *arguments):
    with chdir(root):
        return simmt("assess", *arguments)


def create(root, *options, assessors=2, file="campaign.sqlite"):
    if isinstance(assessors, int):
        assessors = ",".join(f"scripted-{number}" for number in range(1, assessors + 1))
    done = assess(root, "create", file, "--assessors", assessors, *options)
    assert not done.failure, done.failure
    return root / file


def query(file, sql, *values):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(sql, values).fetchall()


def scripted_score(source, text):
    """It knows the made-up language pair, and sees only what an assessor sees."""
    reference = REFERENCES[row := SOURCES.index(source)]
    if text.partition(" ")[2] != reference.partition(" ")[2]:
        return 5 + row % 5
    return {"Ein": 90, "Der": 60, "Kein": 30}.get(text.split()[0], 10) + row % 5


def judge_all(file, name, score=scripted_score, most=None):
    with Campaign(file) as campaign:
        campaign._database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        judged, total = campaign.counts(name)
        for position in range(judged + 1, (most or total) + 1):
            screen = campaign.screen(name, position)
            campaign.judge(name, position, score(screen.source, screen.text), 2)


@contextmanager
def serving_campaign(file, port=0):
    """Yields a client, and the path of each link by its owner's name."""
    with Campaign(file) as campaign, listen("127.0.0.1", port) as listener:
        links = {each.name: f"/assess/{each.token}" for each in campaign.assessors()}
        links["(organiser)"] = f"/organise/{campaign.organiser_token}"
        server = guarded_server(make_assessment_app(campaign), LIMITS, listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        client = Client(listener.getsockname()[1])
        thread.start()
        try:
            eventually(lambda: server.started)
            yield client, links
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving_process(file):
    """The same through `simmt assess serve`, and its process."""
    command = [sys.executable, "-c", "from simmt.pipeline.cli import main; main()"]
    command += ["assess", "serve", file, "--port=0"]
    [(count,)] = query(file, "SELECT count(*) + 1 FROM assessors")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = [process.stdout.readline().rsplit(maxsplit=1) for _ in range(count)]
            links = {name: urlsplit(link).path for name, link in lines}
            yield Client(urlsplit(lines[0][1]).port), links, process
        finally:
            process.kill()


def ranked(*arguments):
    done = simmt("rank", *arguments, "--json")
    assert not done.failure, done.failure
    return json.loads(done.out)
