import pytest

from simmt.pipeline.workspace import download
from tests.web import serving


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        yield server


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that downloads would have slept."""
    monkeypatch.setattr(download, "sleep", (asked := []).append)
    return asked
