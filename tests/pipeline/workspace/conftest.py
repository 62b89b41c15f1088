import time
from types import SimpleNamespace

import pytest
from urllib3.util import retry

from tests.web import serving


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        yield server


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that downloads would have slept."""
    asked = []
    monkeypatch.setattr(retry, "time", SimpleNamespace(time=time.time, sleep=asked.append))
    return asked
