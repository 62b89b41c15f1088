"""simmt's own server on loopback, with small untrained models."""

import io
import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlencode

import numpy as np
import torch
from PIL import Image
from websockets.sync.client import connect

from simmt.features.detectors import open_extractor
from simmt.features.settings import ExtractorSettings
from simmt.pipeline.tools.server.app import make_app
from simmt.pipeline.tools.server.limits import Limits
from simmt.pipeline.tools.server.running import guarded_server, listen
from simmt.pipeline.tools.server.service import Service
from tests.models import FEATURE_WIDTH
from tests.stores import save_model

CPU = torch.device("cpu")
PATIENCE = 30  # seconds, after which a test has hung


def save_seeing_model(folder):
    settings = ExtractorSettings(detector="noise", width=FEATURE_WIDTH, regions=3)
    return save_model(folder, open_extractor(settings, CPU).provenance() | {"dtype": "float32"})


def picture_file(seed=0, size=(60, 40), kind="PNG", **options):
    pixels = np.random.default_rng(seed).integers(0, 255, (*size[::-1], 3), np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def say(stream, text="", **more):
    stream.send(json.dumps({"text": text, **more}))
    return hear(stream)


def hear(stream):
    return json.loads(stream.recv(PATIENCE))


@dataclass
class Client:
    port: int
    service: Service | None = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def connection(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def ask(self, path, body=None, **headers):
        """The status and the answer. With a body it is a POST, and a dict is sent as JSON."""
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        connection = self.connection()
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            is_json = response.headers["Content-Type"] == "application/json"
            answer = json.load(response) if is_json else response.read()
        connection.close()
        return response.status, answer

    def stream(self, origin=None, **query):
        address = f"ws://127.0.0.1:{self.port}/stream?{urlencode(query)}"
        return connect(address, origin=origin, proxy=None, close_timeout=1)


@contextmanager
def running(models, samples=(), allowed_names=(), port=0, **limits):
    service = Service(models, Limits(**limits))
    with listen("127.0.0.1", port) as listener:
        server = guarded_server(make_app(service, samples), service.limits, listener, allowed_names)
        thread = threading.Thread(target=server.run, args=([listener],))
        client = Client(listener.getsockname()[1], service)
        thread.start()
        try:
            eventually(lambda: server.started)
            yield client
        finally:
            server.should_exit = True
            thread.join()
