"""What the routes and the stream answer."""

import io
import json
import re
from dataclasses import replace
from urllib.parse import urljoin

import numpy as np
import pytest
from PIL import ExifTags, Image
from websockets.exceptions import ConnectionClosedError

from simmt.features.detectors import open_extractor
from simmt.features.settings import ExtractorSettings
from simmt.model import InputError
from simmt.model.folder import write_model
from simmt.model.fusions import FUSIONS
from simmt.pipeline.tools.server import service
from simmt.pipeline.tools.server.service import load_models
from tests import models as small_models
from tests.serving import CPU, hear, picture_file, running, save_seeing_model, say
from tests.stores import save_model

TEXTS = ["A b, c d.", "", "D e f g! H i j\nk l"]


def expected(model, picture=None, texts=TEXTS, **choices):
    regions = picture and [model.detector.regions(picture)] * len(texts)
    made = model.translator.translate(texts, regions=regions, **choices)
    return [{"text": each.text, "words": each.pieces, "delays": each.delays} for each in made]


@pytest.mark.parametrize("choices", [{}, {"wait_k": 1}, {"policy": "wait-1-to-3-65"}])
def test_a_request_gets_the_librarys_translations(server, models, choices, monkeypatch):
    monkeypatch.setattr(service, "TEXTS_AT_ONCE", 2)
    wanted = {"model": "nmt", "translations": expected(models[1], **choices)}
    assert wanted["translations"][0]["text"]
    assert server.ask("/translate", {"text": TEXTS, **choices}) == (200, wanted)


def test_one_text_or_none_may_be_given(server):
    assert server.ask("/translate", {"text": "A b"}) == server.ask("/translate", {"text": ["A b"]})
    assert server.ask("/translate", {"text": []})[1]["translations"] == []


def test_a_picture_chooses_the_model_that_sees_it(server, models):
    found = []
    for picture in map(picture_file, range(3)):
        request = {"text": TEXTS, "picture": server.ask("/pictures", picture)[1]["id"]}
        found.append(server.ask("/translate", request)[1])
        assert found[-1] == {"model": "mmt", "translations": expected(models[0], picture)}
    assert len(set(map(str, found))) > 1
    blind = server.ask("/translate", request | {"model": "nmt"})[1]
    assert blind["translations"] == expected(models[1])


def test_a_phones_picture_is_described_and_shown_upright(server, models):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture = picture_file(size=(2000, 1000), kind="JPEG", exif=exif)
    _, about = server.ask("/pictures", picture)
    assert (about["width"], about["height"]) == (1000, 2000)
    boxes = models[0].detector.regions(picture).boxes
    np.testing.assert_allclose(about["regions"]["mmt"]["boxes"], boxes, atol=0.06)
    assert Image.open(io.BytesIO(server.ask(f"/pictures/{about['id']}")[1])).size == (480, 960)


def test_regions_have_their_detectors_labels(small_checkpoint, tmp_path, monkeypatch):
    extractor = open_extractor(ExtractorSettings(weights=str(small_checkpoint)), CPU)
    found = extractor.detect(extractor.encode(np.array(Image.open(io.BytesIO(picture_file())))))
    monkeypatch.setattr(small_models, "FEATURE_WIDTH", found.features.shape[1])
    folder = save_model(tmp_path / "butd", extractor.provenance() | {"dtype": "float16"})
    with running(load_models([folder], CPU, None, False)) as server:
        labels = server.ask("/pictures", picture_file())[1]["regions"]["butd"]["labels"]
    assert labels and labels == [extractor.object_labels[each] for each in found.object_ids]


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/translate", {}, 422, "'text' is wrong. Field required"),
        ("/translate", {"text": [1]}, 422, "'text.0' is wrong"),
        ("/translate", {"text": ["\ud800"]}, 422, "'text.0' is wrong"),
        ("/translate", {"text": ["a"], "waitk": 1}, 422, "'waitk' is wrong"),
        ("/translate", {"text": ["a"], "wait_k": 0}, 422, "'wait_k' is wrong"),
        ("/translate", {"text": ["a"], "wait_k": 10**30}, 422, "'wait_k' is wrong"),
        ("/translate", {"text": ["a"], "policy": "soon"}, 422, "'soon' is not a policy"),
        ("/translate", {"text": ["a"], "policy": "full", "wait_k": 1}, 422, "Choose one"),
        ("/translate", {"text": ["a"], "model": "x"}, 404, "Choose among mmt, nmt"),
        ("/translate", {"text": ["a"], "model": "mmt"}, 422, "mmt translates with a picture"),
        ("/translate", {"text": ["a"], "picture": "x"}, 404, "Send it again"),
        ("/translate", b"A dog runs.", 422, "Content-Type: application/json"),
        ("/pictures", b"", 422, "The picture is not an image"),
        ("/pictures", picture_file()[:-200], 422, "Cannot read the picture"),
        ("/samples/0", None, 404, "There is no sample 0"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_bad_requests_are_explained(server, path, body, status, message):
    found, answer = server.ask(path, body)
    assert found == status and message in answer["detail"]


def test_broken_json_is_explained(server):
    _, answer = server.ask("/translate", b'{"text" []}', **{"Content-Type": "application/json"})
    assert "Expecting ':' delimiter" in answer["detail"]


def test_a_picture_in_a_form_or_for_text_models_is_explained(server, models):
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert "--data-binary" in server.ask("/pictures", b"--x--", **form)[1]["detail"]
    with running(models[1:]) as blind:
        assert "only text-only models" in blind.ask("/pictures", picture_file())[1]["detail"]


def test_an_unknown_picture_is_refused_even_where_it_would_not_be_used(server, models):
    asked = {"text": "A b.", "model": "nmt", "picture": "0" * 32}
    assert server.ask("/translate", asked)[0] == 404
    known = server.ask("/pictures", picture_file())[1]["id"]
    assert server.ask("/translate", asked | {"picture": known})[0] == 200
    with running(models[1:]) as blind:
        status, answer = blind.ask("/translate", asked)
        assert status == 404 and "only text-only models" in answer["detail"]
        with blind.stream(picture=known) as stream:
            assert json.loads(stream.recv())["status"] == 404


def test_every_script_that_the_page_imports_is_served(server):
    names = ["page.js"]
    for name in names:  # which grows
        status, script = server.ask(f"/web/{name}")
        assert status == 200, name
        names += {*re.findall(r'from "\./(.+)"', script.decode())}.difference(names)
    assert "dom.js" in names


def test_the_docs_stay_under_the_path_of_a_proxy(server):
    page, base = server.ask("/docs")[1].decode(), "http://proxy.invalid/mt/"
    named = re.findall(r"""(?:href=|src=|url: )["']([^"']+)""", page)
    (api,) = server.ask("/openapi.json")[1]["servers"]
    assert len(named) == 4 and urljoin(f"{base}openapi.json", api["url"]) == base
    for address in (urljoin(f"{base}docs", name) for name in named):
        assert address.startswith(base) and server.ask(f"/{address.removeprefix(base)}")[0] == 200


def test_a_stream_releases_words_before_the_sentence_ends(server):
    with server.stream(wait_k=2) as stream:
        answers = [say(stream, fragment) for fragment in ("A", " b", " ", "c ")]
    assert [each["read"] for each in answers] == [[], ["A"], [" b"], [" c"]]
    assert [each["delays"] for each in answers] == [[], [], [2], [3]]


@pytest.mark.parametrize("size", [1, 4, 100])
def test_a_stream_in_any_fragments_equals_a_request(server, models, size):
    text, picture = TEXTS[2], picture_file()
    name = server.ask("/pictures", picture)[1]["id"]
    with server.stream(wait_k=1, picture=name, attention=True) as stream:
        answers = [say(stream, text[start : start + size]) for start in range(0, len(text), size)]
        answers.append(say(stream, finish=True))
    (wanted,) = expected(models[0], picture, [text], wait_k=1)
    assert "".join(each["text"] for each in answers) == wanted["text"]
    assert [delay for each in answers for delay in each["delays"]] == wanted["delays"]
    (last,) = models[0].translator.attention(["k l"], [models[0].detector.regions(picture)])
    rows = [row for each in answers for row in each["attention"]]
    assert len(rows) == sum(len(each["read"]) for each in answers) == 10
    np.testing.assert_allclose(rows[-2:], last, atol=1e-5)


def test_a_stream_with_no_policy_uses_the_learnt_one(other_models):
    learnt = other_models[0].translator.tokenised.simultaneous_policy
    assert learnt.startswith("wait-learnt-")
    with running(other_models) as server:
        for model, policy in zip(other_models, [learnt, "full", "full"], strict=True):
            with server.stream(model=model.name) as stream:
                answer = say(stream, TEXTS[0], finish=True)
            (wanted,) = expected(model, texts=TEXTS[:1], policy=policy)
            assert (answer["text"], answer["delays"]) == (wanted["text"], wanted["delays"])


def test_input_is_checked_as_in_batch_mode(server):
    tokens, subwords = "a &apos;s b @-@ c .", "a b@@ c d"
    with server.stream(wait_k=1) as stream:
        answer = say(stream, tokens, finish=True)
        assert [word.strip() for word in answer["read"]] == ["a", "'s", "b", "-", "c", "."]
        refusal = say(stream, subwords)
    (whole,) = server.ask("/translate", {"text": tokens, "wait_k": 1})[1]["translations"]
    assert whole["text"] == answer["text"]
    status, same = server.ask("/translate", {"text": subwords})
    assert status == refusal["status"] == 422
    assert "subwords" in refusal["detail"] and "subwords" in same["detail"]


def test_streams_side_by_side_do_not_mix(server, models):
    texts = [" ".join(np.random.default_rng(n).choice(list("abcdef"), 9)) for n in range(8)]
    streams = [server.stream(wait_k=2).__enter__() for _ in texts]
    for stream, text in zip(streams, texts, strict=True):
        stream.send(f'{{"text": "{text}", "finish": true}}')
    found = [hear(stream)["text"] for stream in streams]
    for stream in streams:
        stream.close()
    assert found == [each["text"] for each in expected(models[1], texts=texts, wait_k=2)]


@pytest.mark.parametrize(
    ("query", "sent", "message"),
    [
        ({"wait_k": "x"}, None, "'wait_k' is wrong"),
        ({"policy": "soon"}, None, "'soon' is not a policy"),
        ({"model": "mmt"}, None, "translates with a picture"),
        ({"model": "ü" * 200}, None, "There is no model"),
        ({}, "A dog", "not a JSON object"),
        ({}, b"\xff", "not a JSON object"),
        ({}, '{"txt": "A"}', "'txt' is wrong"),
    ],
)
def test_a_bad_stream_is_told_why_it_closes(server, query, sent, message):
    with server.stream(**query) as stream:
        if sent:
            stream.send(sent)
        assert message in hear(stream)["detail"]
        with pytest.raises(ConnectionClosedError, match=message):
            hear(stream)


def test_the_server_describes_itself(server):
    assert server.ask("/health")[0] == 200
    about = server.ask("/about")[1]
    assert [(m["name"], m["needs_picture"], m["has_attention"]) for m in about["models"]] == [
        ("mmt", True, True),
        ("nmt", False, False),
    ]
    docs = server.ask("/openapi.json")[1]
    (example,) = docs["components"]["schemas"]["Batch"]["examples"]
    assert server.ask("/translate", example)[0] == 200 and "/pictures" in docs["paths"]


@pytest.mark.parametrize(
    "model",
    [
        *(small_models.new_model(name) for name in FUSIONS),
        small_models.new_model(bidirectional=True),
    ],
    ids=[*FUSIONS, "bidirectional"],
)
def test_every_kind_of_model_streams(model, models, tmp_path):
    features = models[0].translator.features if model.features else None
    write_model(replace(model, features=features), tmp_path)
    with running(load_models([tmp_path], CPU, None, False)) as server:
        (about,) = server.ask("/about")[1]["models"]
        choices = {"wait_k": 1} if about["is_simultaneous"] else {}
        if about["needs_picture"]:
            choices["picture"] = server.ask("/pictures", picture_file())[1]["id"]
        with server.stream(attention=True, **choices) as stream:
            answer = say(stream, "A b c", finish=True)
        (wanted,) = server.ask("/translate", {"text": "A b c", **choices})[1]["translations"]
    assert answer["text"] == wanted["text"] and bool(answer["attention"]) == about["has_attention"]


def test_models_get_distinct_names_and_share_their_detector(tmp_path):
    folders = [save_seeing_model(tmp_path / lang / "mmt-1") for lang in ("de", "fr")]
    german, french = load_models(folders, CPU, None, False)
    assert (german.name, french.name) == ("de/mmt-1", "fr/mmt-1")
    assert german.detector is french.detector is not None
    with pytest.raises(InputError, match="fr/mmt-1 is named twice"):
        load_models([*folders, folders[1]], CPU, None, False)


def test_a_description_stands_for_the_picture(models, reading_model):
    text, made = "D e f g", {}
    with running([*models, reading_model]) as server:
        for said in ("A wet dog.", "Snow, everywhere!"):
            regions = reading_model.detector.regions(description=said)
            made[said] = reading_model.translator.translate([text], 1, [regions])[0].text
            _, answer = server.ask("/translate", {"text": text, "wait_k": 1, "description": said})
            assert (answer["model"], answer["translations"][0]["text"]) == ("words", made[said])
        with server.stream(wait_k=1, description=said, attention=True) as stream:
            answer = say(stream, text, finish=True)
        assert answer["text"] == made[said] != made["A wet dog."]
        assert answer["labels"] == ["Snow", "everywhere"] and len(answer["attention"][0]) == 2
        assert server.ask("/pictures", picture_file())[1]["regions"].keys() == {"mmt"}
        for body, said in [
            ({"model": "words"}, "`description`"),
            ({"description": "a " * 99}, "99"),
        ]:
            status, answer = server.ask("/translate", {"text": text} | body)
            assert status == 422 and said in answer["detail"]
