import logging

import pytest

from simmt.pipeline.tools.server.service import load_models
from tests.serving import CPU, running, save_seeing_model
from tests.stores import save_model


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    folders = [save_seeing_model(folder / "mmt"), save_model(folder / "nmt")]
    return load_models(folders, CPU, None, False)


@pytest.fixture(scope="module")
def server(models):
    with running(models) as client:
        yield client


@pytest.fixture(autouse=True)
def no_tracebacks(monkeypatch):
    """Whatever a client does, the server logs no error."""
    errors = []
    monkeypatch.setattr(
        logging.getLogger("uvicorn.error"), "error", lambda *a, **k: errors.append(k)
    )
    yield
    assert not errors
